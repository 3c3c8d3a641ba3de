"""Verdicts on the arms of one conditional, in any language."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from workbench.branches.configurations import TITLES
from workbench.branches.logic import Condition, Logic, Unknown
from workbench.branches.project import SourceProject

GuardVerdict = Literal["live", "always-true", "always-false", "simplifiable", "unknown", "suspicious"]


class VersionGuard(msgspec.Struct, frozen=True, kw_only=True):
    file: str
    line: int
    verdict: GuardVerdict
    why: str
    condition: str
    lines: int
    """How many lines its arm holds."""
    end_line: int


class Assessment(NamedTuple):
    """A condition's truth, with the reasons to doubt it."""

    truth: Condition
    suspicion: str | None = None
    problem: str | None = None
    gaps: tuple[tuple[Condition, str], ...] = ()
    """When it uses a version whose value is not known, and what would supply the value."""


@dataclass
class Arm:
    line: int
    body: range
    condition: str = ""
    test: Assessment | None = None
    """None for an `else`, written or not."""
    is_guard: bool = False
    # What `GuardJudge.weigh` finds:
    reached: Condition = 0
    taken: Condition = 0
    takers: int = 0
    """The configurations, supported or not, that may take it."""
    legacy: bool = False
    """Some configuration takes it, but no supported one."""


class GuardJudge:
    """Judges the conditionals of one file."""

    def __init__(self, logic: Logic, project: SourceProject, path: str) -> None:
        self.logic = logic
        self.compiled_in = project.compiled_in(path)
        self.supported = project.universe.supported & self.compiled_in
        self._project = project
        self._universe = project.universe
        self._path = path

    def weigh(self, arms: list[Arm], reached: Condition) -> None:
        """The last arm is the `else`. `reached` says when the conditional itself is."""
        logic = self.logic
        sound = logic.possible(reached) & self.supported and not any(
            arm.test and arm.test.suspicion for arm in arms
        )
        left: Condition = logic.true
        for arm in arms:
            holds = arm.test.truth if arm.test else logic.true
            alone = logic.both(left, holds)
            arm.reached, arm.taken = logic.both(reached, left), logic.both(reached, alone)
            arm.takers = logic.possible(arm.taken) & self.compiled_in
            # An arm that nothing ever takes is no legacy: it may be a mistake, in the code or in the facts.
            takers = arm.takers or logic.possible(alone) & self.compiled_in
            arm.legacy = bool(sound and takers and not takers & self.supported)
            left = logic.without(left, holds)

    def guard(self, arm: Arm, simpler: str | None = None) -> VersionGuard:
        verdict, why = self._verdict(arm)
        if verdict == "live" and simpler:
            verdict, why = "simplifiable", f"every supported configuration reads it as `{simpler}`; {why}"
        return VersionGuard(
            file=self._path,
            line=arm.line,
            verdict=verdict,
            why=why,
            condition=" ".join(arm.condition.split())[:400],
            lines=len(arm.body),
            end_line=max(arm.line, arm.body.stop - 1),
        )

    def _verdict(self, arm: Arm) -> tuple[GuardVerdict, str]:
        logic, test = self.logic, arm.test or Assessment(self.logic.true)
        if test.suspicion:
            return "suspicious", test.suspicion
        if not logic.possible(arm.reached) & self.supported:
            return "always-false", "no supported configuration reaches it"
        if test.problem:
            return "unknown", test.problem
        skipped = logic.without(arm.reached, test.truth)
        takers, skippers = (logic.possible(side) & self.supported for side in (arm.taken, skipped))
        if not takers:
            return "always-false", self._history(arm.takers, "takes", "took")
        if not skippers:
            return "always-true", self._history(
                logic.possible(skipped) & self.compiled_in, "skips", "skipped"
            )
        for when, remedy in test.gaps:
            if logic.possible(logic.both(when, arm.reached)) & self.supported & self._universe.promised:
                return "unknown", remedy
        for side in (arm.taken, skipped):
            if doubt := self._doubt(side):
                return "unknown", doubt
        return "live", self._witnesses(arm, skipped)

    def _history(self, others: int, present: str, past: str) -> str:
        why = f"no supported configuration {present} it"
        listed = [toolkit for toolkit in self._universe.toolkits if toolkit.listed and toolkit.mask & others]
        if not others:
            return f"{why}, nor does any other"
        if not listed:
            return why
        same = [toolkit for toolkit in listed if toolkit.platform == listed[0].platform]
        return f"{why}; {same[-1].label} {past} it"

    def _doubt(self, side: Condition) -> str | None:
        """What the tree does not show, if only that keeps this side of a guard alive."""
        logic, universe = self.logic, self._universe
        if logic.possible_if(side, _has_remedy) & self.supported & universe.promised:
            return None
        mask = logic.possible(side) & self.supported
        if mask & universe.promised:
            unknowns = [unknown for unknown in logic.unknowns(side) if unknown.remedy]
            care = self.supported & universe.promised
            enough = [unknown for unknown in unknowns if not logic.possible_if(side, unknown.__eq__) & care]
            return "; ".join(unknown.remedy or "" for unknown in enough[:1] or unknowns)
        return self._project.ask_about(mask, self._path)

    def _witnesses(self, arm: Arm, skipped: Condition) -> str:
        universe = self._universe
        care = self.supported & universe.promised
        sure = [self.logic.possible_if(side, _has_remedy) & care for side in (arm.taken, skipped)]
        takers, skippers = sure[0] & ~sure[1] or sure[0], sure[1] & ~sure[0] or sure[1]
        taker, skipper = universe.example(takers), universe.example(skippers)
        if taker == skipper:
            return f"{taker} may take it or not, depending on other macros or on its exact version"
        why = f"{taker} takes it; {skipper} does not"
        for platform, mask in universe.platforms.items():
            # Undefined is 0, so a bare comparison has a fixed answer on the other platforms.
            settled = bool(sure[0] & mask) != bool(sure[1] & mask)
            tested = self.logic.possible_if(arm.taken, _has_remedy) & mask not in (0, mask)
            if settled and tested and "defined" not in arm.condition:
                return (
                    f"{why}. If only {TITLES[platform]} compiles this file, say so with `only` in [branches]"
                )
        return why


def _has_remedy(unknown: Unknown) -> bool:
    return unknown.remedy is not None


def survivors(arms: list[Arm]) -> list[Arm] | None:
    """The arms that stay, of which the last needs no condition; none if nothing goes."""
    kept = [arm for arm in arms if not arm.legacy]
    return kept if len(kept) < len(arms) else None
