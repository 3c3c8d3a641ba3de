"""A gate's or a bisection's outcome, for a terminal or a pull request."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from workbench.reports.diagnostics import annotation, annotations, describe_errors, describe_warnings
from workbench.reports.document import Block, Code, Heading, Table, Text, Tone
from workbench.reports.grid import KNOWN_FAULT, figure
from workbench.reports.kernels import describe_kernels, describe_shipping
from workbench.reports.known_faults import in_one_line, known_faults_of_gate
from workbench.results.bisection import Bisection
from workbench.results.gate import WHOLE_SUITE, CaseChange, CaseVerdict, GateOutcome
from workbench.results.provider import TITLES, Provider, by_provider, of
from workbench.results.sources import TestedSources
from workbench.words import counted

MOST_ROWS = 20
_TONES: dict[str, Tone] = {
    **dict.fromkeys(("pass", "faster", "fixed"), "good"),
    **dict.fromkeys(("fail", "broken", "slower"), "bad"),
    **dict.fromkeys(("inconclusive", "undecided", "missing"), "warning"),
}
_ORDER: tuple[CaseVerdict, ...] = ("broken", "slower", "missing", "undecided", "fixed", "faster", "same")
FAILING, UNSUPPORTED = "failing on both sides", "unsupported"
CHANGE_TONES: Mapping[str, Tone] = {
    **dict.fromkeys(("broken", "slower", "worse"), "bad"),
    **dict.fromkeys(("missing", "undecided", "removed", "unread"), "warning"),
    **dict.fromkeys((f"{verdict}, waived" for verdict in _ORDER[:-1]), "muted"),
    **dict.fromkeys(("changed", "added"), "plain"),
    **dict.fromkeys(("fixed", "faster", "better"), "good"),
    "waived": "muted",
    FAILING: "muted",
    KNOWN_FAULT: "warning",
    "same": "plain",
    UNSUPPORTED: "muted",
}
"""Every word that the page has for a case or a kernel, the one that most needs attention first."""
# Analysis is timed once on each side, so only a gross change means anything.
_ANALYSIS_FACTOR, _ANALYSIS_SECONDS = 2, 0.001


def describe_outcome(outcome: GateOutcome) -> Iterator[Block]:
    yield headline(outcome)
    yield from describe_basis(outcome)
    yield from map(Text, outcome.reasons)
    yield from describe_scope(outcome.sources, outcome.selection)
    yield from describe_evidence(outcome)
    yield from known_faults_of_gate(outcome)


def headline(outcome: GateOutcome) -> Text:
    device = f" on {outcome.device}" if outcome.device else ""
    text = f"{outcome.verdict.upper()}: {outcome.baseline} → {outcome.candidate}{device}"
    return Text(text, _TONES[outcome.verdict])


def describe_basis(outcome: GateOutcome) -> Iterator[Text]:
    """A verdict on builds must not be read as one on results or speed."""
    if outcome.evidence == "compiled":
        yield Text("A compile-only gate: nothing ran, so no test or benchmark was checked.", "muted")
    elif outcome.only_compiled:
        yield Text(f"Compiled only, so that nothing of it ran: {', '.join(outcome.only_compiled)}.", "muted")
    if outcome.host_code_only:
        yield Text(f"Run with no GPU, so that no kernel ran: {', '.join(outcome.host_code_only)}.", "muted")
    yield from (Text(text, "warning") for text in outcome.not_compared)


def gate_annotations(outcome: GateOutcome, prefix: str) -> Iterator[str]:
    new = [found for found in outcome.deprecations if found.side == "candidate"]
    yield from annotations([*outcome.errors, *outcome.baseline_errors, *new, *outcome.warnings], prefix)
    if outcome.kernels:
        count = next(describe_kernels(outcome.kernels))
        assert isinstance(count, Text)
        level = "warning" if count.tone == "warning" else "notice"
        yield annotation(level, None, None, count.text, f"{outcome.baseline} to {outcome.candidate}")


def describe_scope(sources: TestedSources | None, selection: Sequence[str]) -> Iterator[Text]:
    """What a verdict is about, and what it leaves out."""
    if selection:
        yield Text(f"Only a selection was run: {' '.join(selection)}", "warning")
    if sources:
        commit = f"commit {sources.commit[:12]}, " if sources.commit else ""
        digests = ", ".join(f"{part} {value[:8]}" for part, value in sorted(sources.digests.items()))
        yield Text(f"Sources: {commit}{digests}.", "muted")


def describe_evidence(outcome: GateOutcome) -> Iterator[Block]:
    """Everything below the verdict, one kind of evidence after another."""
    for describe in (describe_build_errors, _case_changes, describe_kernel_changes, describe_builds):
        yield from describe(outcome)


def describe_builds(outcome: GateOutcome) -> Iterator[Block]:
    """What follows the cases and the kernels in every format."""
    yield from describe_shipping(outcome.shipping)
    yield from _warnings(outcome)
    yield from _surroundings(outcome)


def describe_build_errors(outcome: GateOutcome) -> Iterator[Block]:
    yield from describe_errors(outcome.baseline_errors, f"Errors of the baseline, {outcome.baseline}")
    yield from describe_errors(outcome.errors, f"Errors of {outcome.candidate}")


def single_cases(outcome: GateOutcome) -> dict[Provider | None, list[CaseChange]]:
    """What stopped a whole suite is among the reasons already."""
    return by_provider(case for case in outcome.cases if not case.name.endswith(WHOLE_SUITE))


def _case_changes(outcome: GateOutcome) -> Iterator[Block]:
    for provider, group in single_cases(outcome).items():
        yield Text(_tally(group, outcome.tolerance), "muted")
        yield from _changes_of(provider, group)


def _changes_of(provider: Provider | None, cases: Sequence[CaseChange]) -> Iterator[Block]:
    whose = f": {TITLES[provider]}" if provider else ""
    for verdict in _ORDER[:-1]:
        found = [case for case in cases if case.verdict == verdict and not case.waiver]
        yield from _cases(verdict.capitalize() + whose, found)
    yield from _cases(f"Waived{whose}", [case for case in cases if case.waiver])
    failing = [case for case in cases if kind_of_change(case) == FAILING]
    yield from _cases(f"Failing on both sides, which does not block{whose}", failing)
    yield from describe_growth(provider, cases)


def describe_growth(provider: Provider | None, cases: Sequence[CaseChange]) -> Iterator[Block]:
    title = f"Growth: {TITLES[provider]}" if provider else "Growth"
    yield from _table(title, ("case", "what", "baseline", "candidate"), list(_growth(cases)))


def describe_kernel_changes(outcome: GateOutcome) -> Iterator[Block]:
    rests_on_builds = outcome.evidence == "compiled" and outcome.verdict == "pass"
    if outcome.kernels or (rests_on_builds and not outcome.not_compared):
        yield Heading("Kernels")
        yield from describe_kernels(outcome.kernels)


def _warnings(outcome: GateOutcome) -> Iterator[Block]:
    yield from describe_warnings("Deprecations", outcome.deprecations)
    yield from describe_warnings("New warnings", outcome.warnings)
    if outcome.new_warnings and not (outcome.deprecations or outcome.warnings):
        yield Heading(f"New compiler warnings and deprecations: {len(outcome.new_warnings)}")
        yield Code("\n".join(outcome.new_warnings[:MOST_ROWS]))


def _surroundings(outcome: GateOutcome) -> Iterator[Block]:
    differences = [
        (difference.component, difference.baseline or "–", difference.candidate or "–")
        for difference in outcome.differences
    ]
    yield from _table("What differs", ("component", "baseline", "candidate"), differences)
    if outcome.left_behind:
        yield Heading(f"Left behind by {outcome.candidate}")
        yield from map(Text, outcome.left_behind)


def describe_bisection(bisection: Bisection) -> Iterator[Block]:
    groups = defaultdict(list)
    for found in bisection.cases:
        when = (found.last_unchanged, found.first_changed, tuple(found.untested.items()))
        groups[found.kind, found.provider, found.change, when].append(found)
    for (kind, provider, change, (last, first, untested)), located in groups.items():
        what = "The build is" if kind == "build" else counted(len(located), kind) + of(provider)
        if untested:
            yield Text(f"{what} {change} after {last}, and by {first}.", _TONES.get(change, "plain"))
        else:
            yield Text(
                f"{what} {change} in {first}; {last} is the last without the change.",
                _TONES.get(change, "plain"),
            )
        yield from (Text(f"Not tested: {label}. {why}", "warning") for label, why in untested)
        if kind != "build":
            rows = [
                (
                    _brief(found.name),
                    f"{found.ratio:.3f}×" if found.ratio else _brief(found.note),
                )
                for found in located
            ]
            yield from _table(None, (kind, "change"), rows)
        for fault in dict.fromkeys(found.known_fault for found in located if found.known_fault):
            yield Code(in_one_line(fault))
    yield from describe_errors(bisection.errors)
    if not groups:
        yield Text("No case is known to differ between the two ends.", "warning")
    yield from _table("No verdict at the ends", ("case",), [(name,) for name in bisection.undecided])


def _tally(cases: Sequence[CaseChange], tolerance: float) -> str:
    counts = Counter(map(kind_of_change, cases))
    kinds = (*_ORDER, FAILING, KNOWN_FAULT, UNSUPPORTED)
    parts = ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind])
    total = counted(len(cases), "case") + of(cases[0].provider)
    return f"{total}: {parts}. {describe_timing(cases, tolerance)}"


def describe_timing(cases: Sequence[CaseChange], tolerance: float) -> str:
    launches = [count for case in cases if case.launches for count in case.launches]
    if not launches:
        return "None was timed."
    span = " to ".join(map(str, sorted({min(launches), max(launches)})))
    return f"{len(launches) // 2:,} timed, with a tolerance of {tolerance * 100:g}%. Launches a side: {span}."


def kind_of_change(case: CaseChange) -> str:
    """Its verdict, except that `same` is kept for a case that works."""
    if case.verdict != "same" or any(case.works):
        return case.verdict
    if case.known_faults[1]:
        return KNOWN_FAULT
    return FAILING if case.note else UNSUPPORTED


def _cases(title: str, cases: Sequence[CaseChange]) -> Iterator[Block]:
    """The largest changes first, and only the columns that say something."""
    ordered = sorted(cases, key=lambda case: -max(case.ratio or 1, 1 / (case.ratio or 1)))
    columns = {
        "case": [case.name for case in ordered],
        "verdict": [case.verdict if case.waiver else "" for case in ordered],
        "baseline": [figure(case.seconds[0], "seconds") if case.seconds else "" for case in ordered],
        "ratio": [f"{case.ratio:.3f}" if case.ratio else "" for case in ordered],
        "interval": ["{:.3f} to {:.3f}".format(*case.interval) if case.interval else "" for case in ordered],
        "why": [_brief(case.waiver or case.note) for case in ordered],
    }
    used = {header: column for header, column in columns.items() if any(column)}
    yield from _table(title, list(used), list(zip(*used.values(), strict=True)))


def _table(title: str | None, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[Block]:
    if not rows:
        return
    if title:
        yield Heading(title)
    yield Table(headers, rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        yield Text(f"And {len(rows) - MOST_ROWS:,} more; --format json has them all.", "muted")


def _growth(cases: Sequence[CaseChange]) -> Iterator[tuple[str, ...]]:
    for case in cases:
        if case.workspace_bytes and case.workspace_bytes[1] > case.workspace_bytes[0]:
            yield case.name, "workspace", *(f"{size:,} bytes" for size in case.workspace_bytes)
    for case in cases:
        old, new = case.analysis_seconds or (0, 0)
        if new > max(_ANALYSIS_FACTOR * old, old + _ANALYSIS_SECONDS):
            yield case.name, "analysis, timed once", figure(old, "seconds"), figure(new, "seconds")


def _brief(note: str | None) -> str:
    line = (note or "").strip().partition("\n")[0]
    return line if len(line) <= 200 else f"{line[:199]}…"
