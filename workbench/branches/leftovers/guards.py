"""The version guards that `prune` had to leave, each with the scan's own reason."""

import re
from collections.abc import Iterator, Sequence

from workbench.branches.findings import Chore
from workbench.branches.floors import LITERAL, Floor
from workbench.branches.project import SourceProject
from workbench.branches.prune import chores_of, current_checks
from workbench.branches.scan import examine
from workbench.branches.source import Directive
from workbench.branches.verdicts import Arm, VersionGuard
from workbench.branches.version_macros import NAMES


class LeftGuards:
    def __init__(self, project: SourceProject, floors: Sequence[Floor]) -> None:
        self.chores: list[Chore] = []
        self.reasons: dict[tuple[str, int], str] = {}
        """Why each guard stays, by its place."""
        self.checks: set[tuple[str, int]] = set()
        """The places of the checks that enforce the new minimum, as they should."""
        for findings in examine(project):
            path = findings.path
            current = current_checks(project, findings)
            to_finish = set()
            for arms in findings.conditionals():
                if arms[0].line in current or _checks_a_library(arms, floors):
                    self.checks |= {(path, arm.line) for arm in arms}
                elif not _is_foreign(project, arms, floors):
                    to_finish.add(arms[0].line)
            self.chores += (chore for chore in chores_of(project, findings, False) if chore.line in to_finish)
            settled = {arms[0].line for arms in findings.conditionals() if _is_settled(project, arms, floors)}
            for guard in findings.guards():
                place = (path, guard.line)
                self.reasons[place] = f"{guard.verdict}: {guard.why}"
                is_in_doubt = guard.verdict in ("unknown", "suspicious") and _may_be_dropped(
                    project, guard, floors
                )
                if (is_in_doubt or guard.line in settled) and place not in self.checks:
                    what = f"`{guard.condition[:80]}` is {guard.verdict}: {guard.why}"
                    self.chores.append(Chore(*place, what))


def _is_settled(project: SourceProject, arms: list[Arm], floors: Sequence[Floor]) -> bool:
    """Whether it has an arm that, on a raised platform, only dropped releases take."""
    universe = project.universe
    raised = [universe.platforms[floor.name] for floor in floors if floor.name in universe.platforms]
    return any(
        arm.takers & mask and not arm.takers & mask & universe.supported for arm in arms for mask in raised
    )


def _may_be_dropped(project: SourceProject, guard: VersionGuard, floors: Sequence[Floor]) -> bool:
    """Whether it tests a raised toolkit, and not just for releases that are still supported."""
    if not project.scripts.switches.keys().isdisjoint(re.findall(r"\w+", guard.condition)):
        return True
    literals = re.findall(rf"(?<![\w.])(?:{LITERAL})", guard.condition)
    for floor in floors:
        if re.search(rf"(?i)({floor.words})(?!_arch)", guard.condition) and literals:
            releases = [release for release in map(floor.read, literals) if release]
            if not releases or any(release.numbers <= floor.numbers for release in releases):
                return True
    return False


def _is_foreign(project: SourceProject, arms: list[Arm], floors: Sequence[Floor]) -> bool:
    """Whether its dead arms have nothing to do with these minimums."""
    if any(re.search(f"(?i){floor.words}", arm.condition) for floor in floors for arm in arms):
        return False
    raised = project.universe.on([floor.name for floor in floors])
    return not any(arm.legacy and arm.takers & raised for arm in arms)


def _checks_a_library(arms: list[Arm], floors: Sequence[Floor]) -> bool:
    """At its new minimum. Its unsupported versions are one configuration, so only the number shows that."""
    condition = arms[0].condition
    numbers = (floor.in_library_macro(condition) for floor in floors)
    is_at_the_minimum = any(str(number) in re.findall(r"\d+", condition) for number in numbers)
    return is_at_the_minimum and any(arm.legacy for arm in arms)


def tests_of_its_switches(project: SourceProject, path: str, line: int) -> Iterator[Chore]:
    """If a guard that is left begins on this line, the tests of the macros that it defines go with it."""
    tree = project.tree
    source = tree.source(path) if path in tree.summaries else None
    for name, directives in source.macros.items() if source else ():
        if name in NAMES or not any(_is_under(directive, line) for directive in directives):
            continue
        for user, summary in tree.summaries.items():
            other = tree.source(user) if name in summary.tested and project.is_selected(user) else None
            for test in other.directives if other else ():
                if test.condition and name in test.names:
                    yield Chore(user, test.line, f"it tests {name}, which the guard at {path}:{line} sets")


def _is_under(directive: Directive, line: int) -> bool:
    return directive.within is not None and directive.within.chain[0].line == line
