"""The version guards that `prune` had to leave, each with the scan's own reason."""

import re
from collections.abc import Sequence

from workbench.branches.findings import Chore
from workbench.branches.floors import LITERAL, Floor
from workbench.branches.project import SourceProject
from workbench.branches.prune import chores_of, current_checks
from workbench.branches.scan import examine
from workbench.branches.verdicts import Arm, VersionGuard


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
