"""From the changes in every suite to one verdict."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from workbench.gate.changes import Comparison, is_benchmark
from workbench.gate.rule import FEWEST_LAUNCHES
from workbench.globs import case_pattern
from workbench.results.gate import WHOLE_SUITE, CaseChange, ComponentDifference, GateOutcome, Verdict
from workbench.words import counted

_BAD = ("broken", "slower")
_OPEN = ("undecided", "missing")


@dataclass(frozen=True)
class Waiver:
    """The user accepts whatever became of these cases."""

    globs: Sequence[str] = ()
    reason: str = ""


def conclude(
    sides: tuple[str, str], comparisons: Sequence[Comparison], tolerance: float, waiver: Waiver
) -> GateOutcome:
    cases = tuple(_all_cases(comparisons, waiver))
    verdict, reasons = _verdict(cases)
    if verdict == "pass":
        reasons = tuple(
            reason for comparison in comparisons if (reason := _lack_of_evidence(comparison, waiver))
        )
        verdict = "inconclusive" if reasons else "pass"
    devices = dict.fromkeys(
        comparison.candidate.device for comparison in comparisons if comparison.candidate.cases
    )
    return GateOutcome(
        verdict=verdict,
        reasons=reasons,
        baseline=sides[0],
        candidate=sides[1],
        device=", ".join(filter(None, devices)) or None,
        tolerance=tolerance,
        differences=tuple(
            dict.fromkeys(found for comparison in comparisons for found in _differences(comparison))
        ),
        new_warnings=tuple(
            dict.fromkeys(line for comparison in comparisons for line in _new_warnings(comparison))
        ),
        cases=cases,
    )


def _all_cases(comparisons: Sequence[Comparison], waiver: Waiver) -> Iterator[CaseChange]:
    waived = case_pattern(waiver.globs)
    for comparison in comparisons:
        prefix = f"{comparison.candidate.id}: " if len(comparisons) > 1 else ""
        for case in comparison.cases:
            named = case.name != WHOLE_SUITE and any(map(waived.match, (case.name, prefix + case.name)))
            reason = waiver.reason if named and case.verdict in _BAD + _OPEN else case.waiver
            yield replace(case, name=prefix + case.name, waiver=reason)


def _verdict(cases: Sequence[CaseChange]) -> tuple[Verdict, tuple[str, ...]]:
    blocking = {
        verdict: found
        for verdict in _BAD + _OPEN
        if (found := [case for case in cases if case.verdict == verdict and not case.waiver])
    }
    reasons = tuple(reason for verdict, found in blocking.items() for reason in _reasons(verdict, found))
    if blocking.keys() & _BAD:
        return "fail", reasons
    return "inconclusive" if reasons else "pass", reasons


def _lack_of_evidence(comparison: Comparison, waiver: Waiver) -> str | None:
    """Each suite must earn its own pass: nothing blocking is not enough."""
    cell = comparison.candidate
    compared = {case.name for case in comparison.cases if all(case.works) and case.verdict != "missing"}
    if not compared:
        return f"{cell.id}: no case works on both sides, so nothing was compared."
    benchmarks = {case.name for case in (*comparison.baseline.cases, *cell.cases) if is_benchmark(case)}
    waived = case_pattern(waiver.globs)
    unwaived = [name for name in benchmarks if not (waived.match(name) or waived.match(f"{cell.id}: {name}"))]
    if unwaived and benchmarks.isdisjoint(compared):
        return f"{cell.id}: no benchmark gives a time on both sides, so its speed is unknown."
    return None


def _reasons(verdict: str, cases: Sequence[CaseChange]) -> Iterator[str]:
    yield from (case.note or verdict for case in cases if case.name.endswith(WHOLE_SUITE))
    if single := [case for case in cases if not case.name.endswith(WHOLE_SUITE)]:
        yield _reason(verdict, single)


def _reason(verdict: str, cases: Sequence[CaseChange]) -> str:
    notes = {case.note for case in cases}
    reason = f"{counted(len(cases), 'case')} {verdict}"
    if verdict != "broken" and len(notes) == 1 and cases[0].note:
        return f"{reason}: {cases[0].note}"
    if verdict != "undecided":
        return f"{reason}."
    if needed := [case.launches_needed for case in cases if case.launches_needed]:
        return (
            f"{reason}: the noise is too high. It would take about {max(needed):,} launches a side, "
            "a quieter device or a larger --tolerance."
        )
    return (
        f"{reason}: samples from one process do not show the noise between processes. Give each side "
        f"{FEWEST_LAUNCHES} launches or more (15 is better) as a folder of runs or files, "
        "or use `workbench gate`."
    )


def _differences(comparison: Comparison) -> Iterator[ComponentDifference]:
    old, new = (
        {"runtime": cell.runtime, "device": cell.device, **cell.versions}
        for cell in (comparison.baseline, comparison.candidate)
    )
    if comparison.baseline.cases and comparison.candidate.cases:
        yield from (
            ComponentDifference(key, old.get(key), new.get(key))
            for key in old | new
            if old.get(key) != new.get(key)
        )


def _new_warnings(comparison: Comparison) -> list[str]:
    known = set(map(_wherever, comparison.baseline.warnings))
    return [line for line in comparison.candidate.warnings if _wherever(line) not in known]


def _wherever(warning: str) -> str:
    """Each toolchain has its headers in another folder, with the same text on other lines."""
    return re.sub(r"(?<!\S)\S*/|(:\d+)+(?=:)|\(\d+\)(?=:)", "", warning)
