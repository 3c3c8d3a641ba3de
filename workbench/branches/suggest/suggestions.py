"""The facts that would change what is known of some guard, each with the guards that it settles."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

from workbench.branches.c_findings import CFindings
from workbench.branches.configurations import Mask
from workbench.branches.derived_macros import DerivedMacros
from workbench.branches.logic import TooHard
from workbench.branches.project import SourceProject, matches
from workbench.branches.source import IDENTIFIER
from workbench.branches.suggest.build_macros import BuildMacros
from workbench.branches.suggest.cmake_projects import CMakeProjects
from workbench.branches.suggest.facts import Fact, with_facts
from workbench.branches.suggest.file_platforms import FilePlatforms
from workbench.branches.suggest.one_build import from_compile_commands
from workbench.branches.suggest.other_builds import OtherBuilds
from workbench.branches.suggest.sure_includes import SureIncludes
from workbench.branches.translation_unit import ProjectAnalysis
from workbench.branches.verdicts import GuardVerdict
from workbench.branches.version_macros import NAMES


class SettledGuard(msgspec.Struct, frozen=True):
    file: str
    line: int
    before: GuardVerdict
    after: GuardVerdict


class Suggestion(msgspec.Struct, frozen=True, kw_only=True):
    lines: list[str]
    """As they would stand under `[branches]`."""
    proven: bool
    evidence: str
    doubt: str | None
    settles: list[SettledGuard]
    """Those that would have another verdict without it, given all proven facts."""
    narrows: int
    """How many guards fewer configurations can take or skip. A higher floor may settle them."""


class Suggestions(NamedTuple):
    found: list[Suggestion]
    proven: list[Fact]
    problems: list[str]


class _Guard(NamedTuple):
    verdict: GuardVerdict
    takers: tuple[Mask, ...]
    """For each arm of its conditional."""


class _Survey:
    """The guards of some C-family files under one set of facts."""

    def __init__(self, project: SourceProject, paths: Collection[str] | None = None) -> None:
        analysis = ProjectAnalysis(project)
        self.derived: DerivedMacros = analysis.derived
        universe = project.universe
        self._kept = sum(mask for mask in universe.platforms.values() if mask & universe.supported)
        """What is known of a platform that is wholly dropped can settle nothing."""
        self.guards: dict[tuple[str, int], _Guard] = {}
        self.depending: dict[str, set[str]] = {}
        """For each word in an unknown, the files whose guards depend on that unknown."""
        for path in project.tree.of_language("c", paths):
            is_concerned = not self.derived.names.isdisjoint(project.tree.summaries[path].tested)
            if is_concerned and project.is_selected(path) and (source := project.tree.source(path)):
                self._add(analysis, CFindings(analysis, path, source))

    def _add(self, analysis: ProjectAnalysis, findings: CFindings) -> None:
        verdicts = {guard.line: guard.verdict for guard in findings.guards()}
        for arms in findings.conditionals():
            for arm in arms:
                if arm.is_guard:
                    takers = tuple(other.takers & self._kept for other in arms)
                    self.guards[findings.path, arm.line] = _Guard(verdicts[arm.line], takers)
                for unknown in analysis.logic.unknowns(arm.taken):
                    for word in IDENTIFIER.findall(unknown.text):
                        self.depending.setdefault(word, set()).add(findings.path)


def suggest(project: SourceProject) -> Suggestions:
    # A macro that the build fills with a vendor's version makes guards of its tests.
    cmake, others = CMakeProjects(project), OtherBuilds(project.tree)
    copies = _copied_versions(project, cmake, others)
    start = _Survey(_with(project, copies))
    problems = list(cmake.problems)
    try:
        facts = [*copies, *_candidates(project, cmake, others, start, {fact.subject for fact in copies})]
    except TooHard as problem:
        return Suggestions([], [], [*problems, f"the CMake files were not followed: {problem}"])
    proven = [fact for fact in facts if not fact.doubt]
    known = _Survey(_with(project, proven))
    found = []
    for fact in reversed(facts):
        paths = _affected(fact, start, known)
        if fact.doubt:
            without, having = known, _Survey(_with(project, [*proven, fact]), paths)
        else:
            without, having = (
                _Survey(_with(project, [one for one in proven if one is not fact]), paths),
                known,
            )
        if suggestion := _suggestion(fact, without, having, paths):
            found.append(suggestion)
        elif not fact.doubt:
            proven.remove(fact)
    found.reverse()
    return Suggestions(sorted(found, key=lambda suggestion: not suggestion.proven), proven, problems)


def _with(project: SourceProject, facts: list[Fact]) -> SourceProject:
    return project.with_facts(with_facts(project.facts, facts))


def _copied_versions(project: SourceProject, cmake: CMakeProjects, others: OtherBuilds) -> list[Fact]:
    tested = project.tree.tested
    names = {name for name in tested - NAMES if "VER" in name.upper() or "MAJOR" in name or "MINOR" in name}
    facts = []
    for name in sorted(names):
        testing = [path for path, summary in project.tree.summaries.items() if name in summary.tested]
        fact = BuildMacros(project, cmake, others, testing).fact(name)
        if fact and any(value in NAMES for _, value in fact.lines):
            facts.append(fact)
    return facts


def _candidates(
    project: SourceProject, cmake: CMakeProjects, others: OtherBuilds, start: _Survey, done: set[str]
) -> list[Fact]:
    guarded = sorted({path for path, _ in start.guards})
    sure = SureIncludes(project)
    imitating = {path for name in NAMES for path in project.tree.definers.get(name, ())}
    facts = list(FilePlatforms(project, cmake, others, sure).facts({*guarded, *imitating}))
    macros = BuildMacros(project, cmake, others, guarded)
    for name in sorted(start.depending.keys() & project.tree.tested - done):
        if fact := macros.fact(name) or from_compile_commands(project, name):
            facts.append(fact)
    return facts + [fact for path in guarded for fact in sure.preludes(path, start.derived)]


def _affected(fact: Fact, start: _Survey, known: _Survey) -> set[str]:
    guarded = {path for path, _ in (*start.guards, *known.guards)}
    if fact.is_about_a_macro:
        return start.depending.get(fact.subject) or guarded
    # A file that imitates a vendor's macro affects those that it does not match.
    return {path for path in guarded if matches(fact.subject, path)} or guarded


def _suggestion(fact: Fact, without: _Survey, having: _Survey, paths: set[str]) -> Suggestion | None:
    settles, narrows = [], 0
    for (path, line), guard in having.guards.items():
        earlier = without.guards.get((path, line), _Guard("unknown", ()))
        if path in paths and guard.verdict not in (earlier.verdict, "unknown"):
            settles.append(SettledGuard(path, line, earlier.verdict, guard.verdict))
        elif path in paths and earlier != guard:
            narrows += 1
    if not settles and not narrows:
        return None
    return Suggestion(
        lines=fact.as_toml(),
        proven=not fact.doubt,
        evidence=fact.evidence,
        doubt=fact.doubt,
        settles=settles,
        narrows=narrows,
    )
