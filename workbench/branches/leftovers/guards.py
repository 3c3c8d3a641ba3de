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
            self.checks |= {(path, line) for line in current_checks(project, findings)}
            starts = {
                arms[0].line for arms in findings.conditionals() if not _is_foreign(project, arms, floors)
            }
            chores = chores_of(project, findings, simplify=False)
            self.chores += (chore for chore in chores if chore.line in starts)
            for guard in findings.guards():
                self.reasons[path, guard.line] = f"{guard.verdict}: {guard.why}"
                if guard.verdict in ("unknown", "suspicious") and _may_be_dropped(project, guard, floors):
                    self.chores.append(
                        Chore(path, guard.line, f"`{guard.condition[:80]}` is {guard.verdict}: {guard.why}")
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
