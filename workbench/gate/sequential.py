"""Launch both sides in turn, and stop timing each case as soon as it is decided."""

import random
import statistics
from collections.abc import Callable, Mapping, Sequence

from workbench.gate.rule import Rule
from workbench.results.gate import CaseChange

Launcher = Callable[[Sequence[str]], Mapping[str, Sequence[float]]]
"""Times these cases in one fresh process, and gives each one's samples in seconds."""

FIRST_LOOK = 5
_FEWEST_TO_GIVE_UP, _OUT_OF_REACH = 30, 5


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
) -> list[CaseChange]:
    """One change for each name, from `most` launches a side at most. The baseline comes first."""
    chance, schedule = random.Random(seed), looks(most)
    rule = rule.for_one_of(looks=len(schedule))
    times: tuple[dict[str, list[float]], ...] = tuple({name: [] for name in names} for _ in launchers)
    settled: list[CaseChange] = []
    for launch in range(1, most + 1):
        if not (pending := list(times[0])):
            break
        notify(f"launch {launch} of at most {most}: {len(pending)} of {len(names)} cases undecided")
        # A coin picks who goes first, so that no drift or warm cache favours a side.
        for side in chance.sample((0, 1), 2):
            samples = launchers[side](pending)
            for name in filter(samples.get, pending):
                times[side][name].append(statistics.median(samples[name]))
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
