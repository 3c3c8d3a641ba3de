"""Verdicts on the arms of one conditional, in any language."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from workbench.branches.configurations import TITLES, Mask
from workbench.branches.logic import Condition, Logic, TooHard, Unknown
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
    only_overridden: bool = False
    """Each of those is a `-D` in place of what the sources define."""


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
    """When its condition is evaluated."""
    taken: Condition = 0
    takers: Mask = 0
    """The configurations, supported or not, that may take it."""
    legacy: bool = False
    """Some configuration takes it, but no supported one."""


class GuardJudge:
    """Judges the conditionals of one file."""

    def __init__(self, logic: Logic, project: SourceProject, path: str) -> None:
        self.logic = logic
        self.compiled_in = project.compiled_in(path)
        self.supported = project.universe.supported & self.compiled_in
        self._promised = self.supported & project.universe.promised
        self._project = project
        self._universe = project.universe
        self._path = path

    def weigh(self, arms: list[Arm], reached: Condition) -> None:
        """The last arm is the `else`. `reached` says when the conditional itself is."""
        logic = self.logic
        is_suspicious = any(arm.test and arm.test.suspicion for arm in arms)
        # A conditional that no supported configuration reaches goes with the arm around it, or not at all.
        may_prune = bool(logic.possible(reached) & self.supported) and not is_suspicious
        untaken: Condition = logic.true
        for arm in arms:
            holds = arm.test.truth if arm.test else logic.true
            taken_if_reached = logic.both(untaken, holds)
            arm.reached = logic.both(reached, untaken)
            arm.taken = logic.both(reached, taken_if_reached)
            arm.takers = logic.possible(arm.taken) & self.compiled_in
            # An arm that nothing ever takes is no legacy: it may be a mistake, in the code or in the facts.
            takers = arm.takers or (logic.possible(taken_if_reached) & self.compiled_in)
            arm.legacy = may_prune and bool(takers) and not takers & self.supported
            untaken = logic.without(untaken, holds)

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
            # No line of config says what the headers of the project's own platform define.
            if (
                logic.possible(logic.both(when, arm.reached))
                & self._promised
                & ~self._universe.platforms["other"]
            ):
                if witnesses := self._witnesses_despite(test, arm.taken, skipped):
                    return "live", witnesses
                return "unknown", remedy
        for side in (arm.taken, skipped):
            if doubt := self._doubt(side):
                return "unknown", doubt
        return "live", self._witnesses(arm, skipped)

    def _witnesses_despite(self, test: Assessment, taken: Condition, skipped: Condition) -> str | None:
        """Why it is live even so: it goes both ways with no unknown version in play.

        That must be on one platform, unless the macro is sure to be defined where its sources define it.
        """
        logic = self.logic
        try:
            for when, _ in test.gaps:
                taken, skipped = logic.without(taken, when), logic.without(skipped, when)
            if test.only_overridden and self._surely(taken) and self._surely(skipped):
                return self._contrast(self._surely(taken), self._surely(skipped))
            for platform in self._universe.platforms.values():
                releases = platform & self._promised
                differ = logic.both(logic.somewhere(taken, releases), logic.somewhere(skipped, releases))
                takers, skippers = (
                    self._surely(logic.both(differ, side)) & releases for side in (taken, skipped)
                )
                if takers:
                    return self._contrast(takers, skippers)
        except (TooHard, RecursionError):
            pass
        return None

    def _history(self, others: Mask, present: str, past: str) -> str:
        why = f"no supported configuration {present} it"
        if others and not others & ~self._universe.outdated:
            return f"{why}; a library outside its range {past} it"
        others &= ~self._universe.outdated
        listed = [toolkit for toolkit in self._universe.toolkits if toolkit.listed and toolkit.mask & others]
        if not others:
            return f"{why}, nor does any other"
        if not listed:
            return why
        same = [toolkit for toolkit in listed if toolkit.platform == listed[0].platform]
        return f"{why}; {same[-1].label} {past} it"

    def _doubt(self, side: Condition) -> str | None:
        """What the tree does not show, if only that keeps this side of a guard alive."""
        logic = self.logic
        if self._surely(side):
            return None
        possible = logic.possible(side) & self.supported
        if not possible & self._promised:
            return self._project.ask_about(possible, self._path)
        curable = [unknown for unknown in logic.unknowns(side) if unknown.remedy]
        for unknown in curable:
            # If one line of config is enough, ask for no more.
            if not logic.possible_if(side, unknown.__eq__) & self._promised:
                return unknown.remedy
        return "; ".join(unknown.remedy or "" for unknown in curable)

    def _surely(self, side: Condition) -> Mask:
        """The promised configurations that may go this way, even with every missing fact supplied."""
        return self.logic.possible_if(side, _has_remedy) & self._promised

    def _contrast(self, takers: Mask, skippers: Mask) -> str:
        # The best examples are those that go only one way.
        taker = self._universe.example((takers & ~skippers) or takers)
        skipper = self._universe.example((skippers & ~takers) or skippers)
        if taker == skipper:
            return f"{taker} may take it or not, depending on other macros or on its exact version"
        return f"{taker} takes it; {skipper} does not"

    def _witnesses(self, arm: Arm, skipped: Condition) -> str:
        """Why a guard is live: a configuration that takes it, and one that does not."""
        universe = self._universe
        takers, skippers = self._surely(arm.taken), self._surely(skipped)
        why = self._contrast(takers, skippers)
        if takers == skippers:
            return why
        takers_of_any_age = self.logic.possible_if(arm.taken, _has_remedy)
        for platform, releases in universe.platforms.items():
            # Undefined is 0, so a bare comparison has a fixed answer on the other platforms.
            is_settled = bool(takers & releases) != bool(skippers & releases)
            tests_this_platform = (takers_of_any_age & releases) not in (0, releases)
            if is_settled and tests_this_platform and "defined" not in arm.condition:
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
