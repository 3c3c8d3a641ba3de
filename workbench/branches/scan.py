"""Every version guard in a project, and what raising each floor would free."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from workbench.branches.c_findings import CFindings
from workbench.branches.configurations import TITLES, Mask, Universe
from workbench.branches.findings import FileFindings
from workbench.branches.leftovers.leftover import Leftover
from workbench.branches.plain_guards import plain_guards
from workbench.branches.project import SourceProject
from workbench.branches.scripts import cmake_variables, python_conditions
from workbench.branches.scripts.cmake_findings import CMakeFindings
from workbench.branches.scripts.python_findings import PythonFindings
from workbench.branches.scripts.version_variables import version_variables
from workbench.branches.source import Unbalanced
from workbench.branches.translation_unit import ProjectAnalysis
from workbench.branches.uses.misplaced_guards import misplaced_guards
from workbench.branches.verdicts import VersionGuard
from workbench.vendors import VENDORS

_CONTINUED_LINE = re.compile(r"(?<=[(\[,\\])\s*\n")


class Saving(msgspec.Struct, frozen=True):
    support: str
    """The option that raises the floor."""
    drops: str
    lines: int
    """Beyond those that are dead already."""
    files: int


class Scan(msgspec.Struct, frozen=True):
    guards: list[VersionGuard]
    dead_lines: int
    dead_files: int
    savings: list[Saving]
    mentions: list[Leftover] = []
    """Other places that test or name a dropped release. Only the command looks for them."""


def examine(project: SourceProject, only: Collection[str] | None = None) -> Iterator[FileFindings]:
    """The files that may hold a version guard."""
    return _examine(ProjectAnalysis(project), only)


def _examine(analysis: ProjectAnalysis, only: Collection[str] | None) -> Iterator[FileFindings]:
    project, tree = analysis.project, analysis.project.tree
    analysis.misplaced = misplaced_guards(project, analysis.derived)

    def wanted(path: str) -> bool:
        return (
            (only is None or path in only)
            and project.is_selected(path)
            and not (tree.root / path).is_symlink()
        )

    for path in tree.of_language("c", only):
        concerned = not analysis.derived.names.isdisjoint(tree.summaries[path].tested)
        if concerned and wanted(path) and (source := tree.source(path)):
            yield CFindings(analysis, path, source)
    for language, kind, may_hold_a_guard in (
        ("python", PythonFindings, _python_may_hold_a_guard),
        ("cmake", CMakeFindings, _cmake_may_hold_a_guard),
    ):
        for path in tree.of_language(language, only):
            text = tree.text(path)
            if may_hold_a_guard(text) and wanted(path):
                try:
                    yield kind(project, analysis.evaluator, path, text)
                except Unbalanced as problem:
                    tree.unreadable[path] = (problem.line, str(problem))


def _python_may_hold_a_guard(text: str) -> bool:
    if not any(marker in text for marker in python_conditions.MARKERS):
        return False
    if python_conditions.MENTIONS_A_VERSION.search(text):
        return True
    # Many scripts name a compiler, and parsing each one would take a fifth of the scan.
    statements = _CONTINUED_LINE.sub(" ", text).split("\n")
    return bool(version_variables(statements, python_conditions.COMPILERS))


def _cmake_may_hold_a_guard(text: str) -> bool:
    has_a_relation = any(word in text for word in ("LESS", "GREATER", "EQUAL"))
    return has_a_relation and cmake_variables.COMPARES.search(text) is not None


class _Lines(NamedTuple):
    """The lines of one arm, and the configurations that may take it."""

    takers: Mask
    numbers: range


def scan(project: SourceProject) -> Scan:
    guards: list[VersionGuard] = []
    prunable: dict[str, list[_Lines]] = {}
    dead: dict[str, set[int]] = {}
    analysis = ProjectAnalysis(project)
    for findings in _examine(analysis, None):
        guards += findings.guards()
        for arms in findings.conditionals():
            if not any(arm.test and arm.test.suspicion for arm in arms):
                prunable.setdefault(findings.path, []).extend(_Lines(arm.takers, arm.body) for arm in arms)
            if lines := {line for arm in arms if arm.legacy for line in arm.body}:
                dead.setdefault(findings.path, set()).update(lines)
    guards += plain_guards(analysis)
    for path, (line, why) in project.tree.unreadable.items():
        if project.is_selected(path):
            guards.append(_unread(path, line, why))
    guards.sort(key=lambda guard: (guard.file, guard.line))
    savings = [saving for vendor in VENDORS for saving in _savings(project.universe, vendor, prunable)]
    return Scan(guards, sum(map(len, dead.values())), len(dead), savings)


def _unread(path: str, line: int, why: str) -> VersionGuard:
    return VersionGuard(
        file=path, line=line, end_line=line, verdict="unknown", condition="", lines=0, why=f"not read: {why}"
    )


def _savings(universe: Universe, vendor: str, prunable: dict[str, list[_Lines]]) -> Iterator[Saving]:
    """Raises the vendor's minimum one release at a time, and tells of each step that frees more lines."""
    promised = universe.promised & universe.platforms[vendor]
    toolkits = [toolkit for toolkit in universe.toolkits if toolkit.mask & promised]
    still_supported = universe.supported
    most_freed = 0
    dropped: list[str] = []
    for (major, minor), group in groupby(toolkits, lambda toolkit: toolkit.versions.first[:2]):
        patches = list(group)
        if dropped and patches[0].listed:
            per_file = [_freed(arms, universe.supported, still_supported) for arms in prunable.values()]
            if sum(per_file) > most_freed:
                most_freed = sum(per_file)
                span = dropped[0] if len(dropped) == 1 else f"{dropped[0]} to {dropped[-1]}"
                files = len(per_file) - per_file.count(0)
                yield Saving(f"{vendor}>={major}.{minor}", f"{TITLES[vendor]} {span}", most_freed, files)
        still_supported &= ~sum(patch.mask for patch in patches)
        if patches[0].listed:
            dropped.append(f"{major}.{minor}")


def _freed(arms: list[_Lines], before: Mask, after: Mask) -> int:
    """How many of a file's lines die if only `after` is supported, of those that live under `before`."""
    dead_after: set[int] = set()
    dead_before: set[int] = set()
    for arm in arms:
        if not arm.takers & before:
            dead_before.update(arm.numbers)
        elif not arm.takers & after:
            dead_after.update(arm.numbers)
    return len(dead_after - dead_before)
