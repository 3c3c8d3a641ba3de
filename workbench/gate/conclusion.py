"""From each kind of evidence in every suite to one verdict."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from workbench.gate.builds import BuildComparison, Waiver, judge_builds, why_kernels_vanished, why_unproved
from workbench.gate.changes import Comparison, is_benchmark
from workbench.gate.rule import FEWEST_LAUNCHES
from workbench.globs import case_pattern
from workbench.results.diagnostics import Diagnostic
from workbench.results.gate import WHOLE_SUITE, CaseChange, ComponentDifference, GateOutcome, Verdict
from workbench.results.kernels import KernelChange, KernelPolicy, ShippingChange
from workbench.results.provider import by_provider, of
from workbench.words import counted

_Item = TypeVar("_Item", bound=Hashable)
_BAD = ("broken", "slower")
_OPEN = ("undecided", "missing")
_VERDICTS_WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_KERNELS_WORST_FIRST = ("worse", "removed", "unread", "changed", "added", "better", "identical")


def conclude(
    sides: tuple[str, str],
    comparisons: Sequence[Comparison],
    tolerance: float,
    waiver: Waiver,
    policy: KernelPolicy = "report",
) -> GateOutcome:
    cases = tuple(_all_cases(comparisons, waiver))
    judgements = [
        _judge_cases(cases),
        *(judge_builds(comparison.builds, policy) for comparison in comparisons),
    ]
    if judgements[0][0] == "pass":
        lacking = [reason for comparison in comparisons if (reason := _lack_of_evidence(comparison, waiver))]
        judgements.append(("inconclusive" if lacking else "pass", lacking))
    builds = [comparison.builds for comparison in comparisons if comparison.builds]
    devices = [comparison.candidate.device for comparison in comparisons if comparison.candidate.cases]
    return GateOutcome(
        verdict=min((verdict for verdict, _ in judgements), key=_VERDICTS_WORST_FIRST.index),
        reasons=_distinct(reason for _, reasons in judgements for reason in reasons),
        evidence="compiled" if all(comparison.is_compile_only for comparison in comparisons) else "ran",
        only_compiled=tuple(
            comparison.candidate.id for comparison in comparisons if comparison.is_compile_only
        ),
        baseline=sides[0],
        candidate=sides[1],
        device=", ".join(_distinct(filter(None, devices))) or None,
        tolerance=tolerance,
        kernel_policy=policy,
        not_compared=_distinct(filter(None, (comparison.not_compared for comparison in comparisons))),
        differences=_distinct(found for comparison in comparisons for found in _differences(comparison)),
        errors=_by_cause(error for build in builds for error in build.errors),
        baseline_errors=_by_cause(error for build in builds for error in build.baseline_errors),
        warnings=_by_cause(warning for build in builds for warning in build.new_warnings),
        deprecations=_by_cause(found for build in builds for found in build.deprecations),
        new_warnings=_distinct(line for comparison in comparisons for line in _new_warnings(comparison)),
        shipping=tuple(_all_shipping(comparisons)),
        kernels=_all_kernels(builds),
        cases=cases,
    )


def _distinct(items: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(items))


def _by_cause(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Several architectures or compilers mostly say the same things."""
    first: dict[object, Diagnostic] = {}
    for diagnostic in diagnostics:
        first.setdefault((diagnostic.cause, diagnostic.file), diagnostic)
    return tuple(first.values())


def _all_kernels(builds: Sequence[BuildComparison]) -> tuple[KernelChange, ...]:
    """Where several suites have a kernel of one name and architecture, the worst news stands."""
    changes = [change for build in builds for change in build.kernels or ()]
    kept = {(change.name, change.arch): change for change in changes}
    if len(kept) < len(changes):
        for change in sorted(changes, key=lambda change: -_KERNELS_WORST_FIRST.index(change.change)):
            kept[change.name, change.arch] = change
    return tuple(kept.values())


def _all_shipping(comparisons: Sequence[Comparison]) -> Iterator[ShippingChange]:
    for comparison in comparisons:
        for change in comparison.builds.shipping if comparison.builds else ():
            yield replace(change, what=_prefix(comparison, comparisons) + change.what)


def _prefix(comparison: Comparison, comparisons: Sequence[Comparison]) -> str:
    return f"{comparison.candidate.id}: " if len(comparisons) > 1 else ""


def _all_cases(comparisons: Sequence[Comparison], waiver: Waiver) -> Iterator[CaseChange]:
    waived = case_pattern(waiver.globs)
    for comparison in comparisons:
        for case in comparison.cases:
            name = _prefix(comparison, comparisons) + case.name
            is_named = case.name != WHOLE_SUITE and (waived.match(case.name) or waived.match(name))
            reason = waiver.reason if is_named and case.verdict in _BAD + _OPEN else case.waiver
            yield replace(case, name=name, waiver=reason)


def _judge_cases(cases: Sequence[CaseChange]) -> tuple[Verdict, Sequence[str]]:
    verdict: Verdict = "pass"
    reasons: list[str] = []
    for kind in (*_BAD, *_OPEN):
        blocking = [case for case in cases if case.verdict == kind and not case.waiver]
        if blocking and verdict == "pass":
            verdict = "fail" if kind in _BAD else "inconclusive"
        reasons += [case.note or kind for case in blocking if case.name.endswith(WHOLE_SUITE)]
        single = [case for case in blocking if not case.name.endswith(WHOLE_SUITE)]
        reasons += [_reason(kind, group) for group in by_provider(single).values()]
    return verdict, reasons


def _lack_of_evidence(comparison: Comparison, waiver: Waiver) -> str | None:
    """Each suite must earn its own pass: nothing blocking is not enough."""
    if comparison.is_compile_only and comparison.builds:
        return why_unproved(comparison.builds) or why_kernels_vanished(comparison.builds)
    if comparison.builds and (reason := why_kernels_vanished(comparison.builds)):
        return reason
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


def _reason(verdict: str, cases: Sequence[CaseChange]) -> str:
    notes = {case.note for case in cases}
    reason = f"{counted(len(cases), 'case')}{of(cases[0].provider)} {verdict}"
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
    """What the two sides were built with and, if both got that far, what they ran on."""
    old: dict[str, str | None] = {}
    new: dict[str, str | None] = {}
    if comparison.builds and comparison.builds.baseline.versions and comparison.builds.candidate.versions:
        old |= comparison.builds.baseline.versions
        new |= comparison.builds.candidate.versions
    if comparison.baseline.cases and comparison.candidate.cases:
        for known, cell in ((old, comparison.baseline), (new, comparison.candidate)):
            known |= {"runtime": cell.runtime, "device": cell.device, **cell.versions}
    for component in old | new:
        if old.get(component) != new.get(component):
            yield ComponentDifference(component, old.get(component), new.get(component))


def _new_warnings(comparison: Comparison) -> list[str]:
    """As the compiler printed them. They are all that a run without `build.json` has."""
    known = set(map(_wherever, comparison.baseline.warnings))
    return [line for line in comparison.candidate.warnings if _wherever(line) not in known]


def _wherever(warning: str) -> str:
    """Each toolchain has its headers in another folder, with the same text on other lines."""
    return re.sub(r"(?<!\S)\S*/|(:\d+)+(?=:)|\(\d+\)(?=:)", "", warning)
