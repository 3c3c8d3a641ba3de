"""The values that CMake's `-D` switches have in each release, as CMake itself decides their conditions."""

from collections.abc import Mapping
from functools import cached_property

from workbench.branches.configurations import Mask, Toolkit
from workbench.branches.project import SourceProject
from workbench.branches.proof.cmake_answers import Answers, answers_in
from workbench.branches.proof.cmake_decider import CMakeTest
from workbench.branches.proof.script_samples import samples
from workbench.branches.scripts.cmake_switches import SwitchSite
from workbench.branches.scripts.cmake_variables import VARIABLES
from workbench.branches.version_macros import NAMES

Values = frozenset[str | None]
"""What a macro may be defined as. None is undefined."""


class BuildSwitches:
    """Those of the base. They hold for the head too, or else a hunk of a CMake file is not equivalent."""

    def __init__(self, base: SourceProject) -> None:
        self._project = base
        self._values: dict[str, dict[Values, Mask]] = {}

    @cached_property
    def sites(self) -> Mapping[str, list[SwitchSite]]:
        project = self._project
        explained = {*NAMES, *project.definitions, *project.facts.options}
        return {name: sites for name, sites in project.scripts.switches.items() if name not in explained}

    def values(self, name: str) -> dict[Values, Mask]:
        """Empty if CMake does not set this macro by version."""
        if name not in self._values:
            self._values[name] = self._find_values(self.sites[name]) if name in self.sites else {}
        return self._values[name]

    def _find_values(self, sites: list[SwitchSite]) -> dict[Values, Mask]:
        tests = [
            [CMakeTest(condition.text, condition.versions, VARIABLES) for condition in site.conditions]
            for site in sites
        ]
        comparisons = {comparison for own in tests for test in own for comparison in test.comparisons}
        text = "\n".join(condition.text for site in sites for condition in site.conditions)
        tried = list(samples(self._project, sites[0].path, text))
        found: dict[Toolkit, Values] = {}
        for sample, answers in answers_in(tried, comparisons):
            found[sample.toolkit] = found.get(sample.toolkit, frozenset()) | _possible(sites, tests, answers)
        anything = frozenset({None, *(site.value for site in sites)})
        return self._project.universe.partition(lambda toolkit: found.get(toolkit, anything))


def _possible(sites: list[SwitchSite], tests: list[list[CMakeTest]], answers: Answers) -> Values:
    values: set[str | None] = {None}
    for site, own in zip(sites, tests, strict=True):
        outcomes = [
            (test.left_by(answers), wanted.holds) for test, wanted in zip(own, site.conditions, strict=True)
        ]
        if any(isinstance(outcome, bool) and outcome != holds for outcome, holds in outcomes):
            continue
        # Which of two definitions comes last on a command line is not known.
        if site.is_sure and all(isinstance(outcome, bool) for outcome, _ in outcomes):
            values.discard(None)
        values.add(site.value)
    if None in values and sites[0].is_like_a_librarys:
        values.update(site.value for site in sites)
    return frozenset(values)
