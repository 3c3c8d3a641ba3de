"""From launch times to `same`, `slower`, `faster` or `undecided`."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from workbench.gate import intervals
from workbench.results.gate import CaseChange, CaseVerdict

Times = Mapping[str, Sequence[float]]
"""For each case, one time in seconds from each launch."""

FEWEST_LAUNCHES = 3
HARMLESS = 0.4
"""A slowdown under this share of the tolerance is not worth failing for."""
RESOLUTION = 0.1
"""As a share of the tolerance. Timer steps and code layout bias every launch alike, and never average out."""


@dataclass(frozen=True)
class Rule:
    tolerance: float
    """A fraction: 0.05."""
    false_pass: float = 0.04
    """The most often that a case at the tolerance is called `same`."""
    false_alarm: float = 0.01
    """The most often that a whole comparison fails when nothing is slower."""

    def for_one_of(self, *, suites: int = 1, looks: int = 1) -> "Rule":
        """A pass needs every case to pass, so more suites add false alarms but no false passes."""
        return Rule(self.tolerance, self.false_pass / looks, self.false_alarm / (suites * looks))

    def judge(
        self, baseline: Times, candidate: Times, settled: Sequence[CaseChange] = ()
    ) -> list[CaseChange]:
        """One change for each case of `baseline`. `settled` are the cases that earlier looks decided."""
        limit = math.log1p(self.tolerance)
        logs = {
            name: (np.log(baseline[name]), np.log(candidate[name]))
            for name in baseline
            if min(len(baseline[name]), len(candidate[name])) >= FEWEST_LAUNCHES
        }
        step = RESOLUTION * limit
        found = {name: intervals.interval(*sides, self.false_pass, step) for name, sides in logs.items()}
        rises = {name: intervals.chance_of_rise(*logs[name], step) for name in logs if found[name].low > 0}
        falls = {
            name: intervals.chance_of_rise(*logs[name][::-1], step) for name in logs if found[name].high < 0
        }
        level = self.false_alarm / max(len(logs) + len(settled), 1)
        rose = _discoveries(rises, level, sum(case.verdict == "slower" for case in settled))
        fell = _discoveries(falls, level, sum(case.verdict == "faster" for case in settled))
        changes = {name: _measured(name, baseline[name], candidate[name]) for name in baseline}
        for name, interval in found.items():
            verdict = _verdict(interval, limit, name in rose, name in fell)
            changes[name] = _with_interval(changes[name], interval, verdict, limit)
        return list(changes.values())


def _discoveries(chances: Mapping[str, float], level: float, earlier: int) -> set[str]:
    """Benjamini and Hochberg's procedure. When nothing changed, it bounds the chance of any alarm."""
    ordered = enumerate(sorted(chances.values()), earlier + 1)
    bar = max((chance for place, chance in ordered if chance <= place * level), default=-1.0)
    return {name for name, chance in chances.items() if chance <= bar}


def _verdict(found: intervals.Interval, limit: float, rose: bool, fell: bool) -> CaseVerdict:
    if found.high < limit:
        return "faster" if fell and found.high < -HARMLESS * limit and found.low <= -limit else "same"
    return "slower" if rose and found.low > HARMLESS * limit else "undecided"


def _measured(name: str, baseline: Sequence[float], candidate: Sequence[float]) -> CaseChange:
    old, new = statistics.median(baseline), statistics.median(candidate)
    launches = (len(baseline), len(candidate))
    return CaseChange(name=name, verdict="undecided", ratio=new / old, launches=launches, seconds=(old, new))


def _with_interval(
    change: CaseChange, found: intervals.Interval, verdict: CaseVerdict, limit: float
) -> CaseChange:
    ratio, low, high = np.exp(np.clip((found.estimate, found.low, found.high), -99, 99)).tolist()
    needed = _needed(found, limit, min(change.launches or [0])) if verdict == "undecided" else None
    return replace(change, verdict=verdict, ratio=ratio, interval=(low, high), launches_needed=needed)


def _needed(found: intervals.Interval, limit: float, launches: int) -> int:
    """The interval narrows with the root of the launches; it has to clear one end of the grey zone."""
    room = max(limit - found.estimate, found.estimate - HARMLESS * limit)
    margin = (found.high - found.low) / 2
    return math.ceil(launches * max(1.5, 2 * (margin / room) ** 2))
