"""Launch both sides in turn, and stop timing each case as soon as it is decided."""

import math
import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from workbench.gate.journal import Round
from workbench.gate.rule import Rule
from workbench.results.gate import CaseChange

Launcher = Callable[[Sequence[str]], Mapping[str, Sequence[float]]]
"""Times these cases in one fresh process, and gives each one's samples in seconds."""

FIRST_LOOK = 5
_FEWEST_TO_GIVE_UP, _OUT_OF_REACH = 30, 5


class Disturbed(Exception):
    """The device is no longer fit for timing. What was measured before still counts."""


class Spoiled(Exception):
    """Other work overlapped this launch, and has ended since."""


class _Rounds:
    def __init__(self, launchers: tuple[Launcher, Launcher], chance: random.Random) -> None:
        self._launchers = launchers
        self._chance = chance
        self._last_seconds: float | None = None

    def next(self, names: Sequence[str]) -> Round:
        """If one side's launch is spoiled, both are made again, so that they stay close in time."""
        while True:
            with suppress(Spoiled):
                return self._launch_both(names)

    def time_left(self, launch: int, schedule: Sequence[int]) -> str:
        if self._last_seconds is None:
            return ""
        next_look = min(look for look in schedule if look >= launch)
        soonest, latest = ((last - launch + 1) * self._last_seconds for last in (next_look, schedule[-1]))
        return f"; {_duration(soonest)} to the next verdicts, {_duration(latest)} left at most"

    def _launch_both(self, names: Sequence[str]) -> Round:
        start = time.monotonic()
        medians: tuple[dict[str, float], dict[str, float]] = ({}, {})
        # A coin picks who goes first, so that no drift or warm cache favours a side.
        for side in self._chance.sample((0, 1), 2):
            samples = self._launchers[side](names)
            for name in filter(samples.get, names):
                medians[side][name] = float(statistics.median(samples[name]))
        self._last_seconds = time.monotonic() - start
        return medians


def looks(most: int) -> list[int]:
    """The numbers of launches after which the data is judged. Each look costs power, so they are few."""
    counts = [most]
    while counts[-1] * 0.6 >= FIRST_LOOK - 0.5:
        counts.append(round(counts[-1] * 0.6))
    return counts[::-1]


def measure(
    launchers: tuple[Launcher, Launcher],
    names: Sequence[str],
    rule: Rule,
    most: int,
    notify: Callable[[str], None] = lambda _: None,
    seed: int | None = None,
    earlier: Sequence[Round] = (),
    keep: Callable[[Round], None] = lambda _: None,
) -> list[CaseChange]:
    """One change for each name, from `most` launches a side at most. The baseline comes first.

    The `earlier` rounds of an interrupted call go through the same looks again. `keep` gets each new one.
    """
    rounds, schedule = _Rounds(launchers, random.Random(seed)), looks(most)
    rule = rule.for_one_of(looks=len(schedule))
    times: tuple[dict[str, list[float]], ...] = tuple({name: [] for name in names} for _ in launchers)
    settled: list[CaseChange] = []
    for launch in range(1, most + 1):
        if not (pending := list(times[0])):
            break
        if launch <= len(earlier):
            medians = earlier[launch - 1]
        else:
            undecided = f"{len(pending)} of {len(names)} cases undecided"
            notify(f"launch {launch} of at most {most}: {undecided}{rounds.time_left(launch, schedule)}")
            try:
                medians = rounds.next(pending)
            except Disturbed as reason:
                settled += [CaseChange(name=name, verdict="undecided", note=str(reason)) for name in pending]
                break
            keep(medians)
        for side, found in zip(times, medians, strict=True):
            for name in side.keys() & found.keys():
                side[name].append(found[name])
        decided = [
            _lost(name, len(times[0][name]) == launch) for name in pending if _is_short(times, name, launch)
        ]
        _drop(times, decided)
        if launch in schedule:
            judged = rule.judge(times[0], times[1], settled)
            decided += [case for case in judged if _is_done(case, launch, most)]
            _drop(times, decided)
        settled += decided
    by_name = {case.name: case for case in settled}
    return [by_name[name] for name in names]


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 100 else f"{round(seconds / 60)} min"


def _is_done(case: CaseChange, launches: int, most: int) -> bool:
    """Giving up on a case that is far too noisy saves time, and can only lower the error rates."""
    hopeless = launches >= _FEWEST_TO_GIVE_UP and (case.launches_needed or 0) > _OUT_OF_REACH * most
    return case.verdict != "undecided" or launches == most or hopeless


def _is_short(times: Sequence[Mapping[str, Sequence[float]]], name: str, launches: int) -> bool:
    return any(len(side[name]) < launches for side in times)


def _lost(name: str, by_candidate: bool) -> CaseChange:
    side = "candidate" if by_candidate else "baseline"
    return CaseChange(name=name, verdict="missing", note=f"a launch of the {side} gave no time for it")


def _drop(times: Sequence[dict[str, list[float]]], cases: Sequence[CaseChange]) -> None:
    for side in times:
        for case in cases:
            side.pop(case.name, None)
