"""Every version guard in a project, and what raising each floor would free."""

from collections.abc import Collection, Iterator
from itertools import groupby

import msgspec

from workbench.branches.c_findings import CFindings
from workbench.branches.configurations import TITLES, Universe
from workbench.branches.findings import FileFindings
from workbench.branches.project import SourceProject
from workbench.branches.scripts import cmake_conditions, python_conditions
from workbench.branches.scripts.script_findings import CMakeFindings, PythonFindings
from workbench.branches.source import Unbalanced
from workbench.branches.translation_unit import ProjectAnalysis
from workbench.branches.verdicts import VersionGuard
from workbench.vendors import VENDORS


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


def examine(project: SourceProject, only: Collection[str] | None = None) -> Iterator[FileFindings]:
    """The files that may hold a version guard."""
    tree, analysis = project.tree, ProjectAnalysis(project)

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
    for language, kind, markers, pattern in (
        ("python", PythonFindings, python_conditions.MARKERS, python_conditions.MENTIONS_A_VERSION),
        ("cmake", CMakeFindings, ("_VERSION",), cmake_conditions.COMPARES_A_VERSION),
    ):
        for path in tree.of_language(language, only):
            text = tree.text(path)
            if any(marker in text for marker in markers) and pattern.search(text) and wanted(path):
                try:
                    yield kind(project, analysis.evaluator, path, text)
                except Unbalanced as problem:
                    tree.unreadable[path] = (problem.line, str(problem))


def scan(project: SourceProject) -> Scan:
    universe = project.universe
    guards: list[VersionGuard] = []
    holders: dict[str, list[tuple[int, range]]] = {}
    dead: dict[str, set[int]] = {}
    for findings in examine(project):
        guards += findings.guards()
        for arms in findings.conditionals():
            if not any(arm.test and arm.test.suspicion for arm in arms):
                holders.setdefault(findings.path, []).extend((arm.takers, arm.body) for arm in arms)
            if lines := {line for arm in arms if arm.legacy for line in arm.body}:
                dead.setdefault(findings.path, set()).update(lines)
    guards += [
        VersionGuard(
            file=path,
            line=line,
            end_line=line,
            verdict="unknown",
            condition="",
            lines=0,
            why=f"not read: {why}",
        )
        for path, (line, why) in project.tree.unreadable.items()
        if project.is_selected(path)
    ]
    guards.sort(key=lambda guard: (guard.file, guard.line))
    return Scan(guards, sum(map(len, dead.values())), len(dead), list(_savings(universe, holders)))


def _savings(universe: Universe, holders: dict[str, list[tuple[int, range]]]) -> Iterator[Saving]:
    for vendor in VENDORS:
        promised = [
            toolkit
            for toolkit in universe.toolkits
            if toolkit.platform == vendor and toolkit.mask & universe.promised
        ]
        left, freed, dropped = universe.supported, 0, list[str]()
        for (major, minor), group in groupby(promised, lambda toolkit: toolkit.versions.first[:2]):
            toolkits = list(group)
            if dropped and toolkits[0].listed:
                lines = [_freed(arms, universe.supported, left) for arms in holders.values()]
                if sum(lines) > freed:
                    freed = sum(lines)
                    span = dropped[0] if len(dropped) == 1 else f"{dropped[0]} to {dropped[-1]}"
                    drops = f"{TITLES[vendor]} {span}"
                    yield Saving(f"{vendor}>={major}.{minor}", drops, freed, sum(map(bool, lines)))
            left &= ~sum(toolkit.mask for toolkit in toolkits)
            dropped += [f"{major}.{minor}"] * toolkits[0].listed


def _freed(arms: list[tuple[int, range]], before: int, after: int) -> int:
    lost = {line for takers, body in arms if takers & before and not takers & after for line in body}
    return len(lost.difference(*(body for takers, body in arms if lost and not takers & before)))
