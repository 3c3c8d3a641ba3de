"""The project before and after a change, with what is known of the two together."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property

import msgspec

from workbench.branches.derived_macros import DerivedMacros
from workbench.branches.project import SourceProject
from workbench.branches.proof.build_switches import BuildSwitches
from workbench.branches.proof.gone_macros import GoneMacros


class Sides:
    def __init__(self, project: SourceProject, base_texts: Mapping[str, str]) -> None:
        """`base_texts` has each changed source as it was. A file that one version lacks is empty there."""
        tree = project.tree
        head = tree.changed({path: tree.text(path) for path in base_texts})
        head.unreadable.update(tree.unreadable)
        # Index the head first, so that the base inherits the index of every file that has not changed.
        _ = head.summaries
        self.base = dataclasses.replace(project, tree=head.changed(base_texts))
        self.head = _with_formulas_of(self.base, dataclasses.replace(project, tree=head))
        self._base_texts = base_texts
        self.switches = BuildSwitches(self.base)

    @property
    def projects(self) -> tuple[SourceProject, SourceProject]:
        return self.base, self.head

    @cached_property
    def derived(self) -> DerivedMacros:
        return DerivedMacros(self.base)

    @cached_property
    def gone(self) -> GoneMacros:
        return GoneMacros(self.base, self.head, list(self._base_texts))

    def with_base(self, path: str, text: str) -> "Sides":
        return Sides(self.head, {**self._base_texts, path: text})


def _with_formulas_of(base: SourceProject, head: SourceProject) -> SourceProject:
    """Both versions are tried with the head's definitions, which lack a formula that it has stopped using."""
    formulas = base.library_versions.formulas()
    unused = {name: body for name, body in formulas.items() if name.partition("(")[0] not in head.tree.tested}
    facts = msgspec.structs.replace(head.facts, define=unused | head.facts.define)
    return dataclasses.replace(head, facts=facts)
