"""What became of each case between two cells' results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from workbench.gate.builds import BuildComparison
from workbench.results.crashes import ended_abruptly
from workbench.results.gate import WHOLE_SUITE, CaseChange, CaseVerdict
from workbench.results.inner_tests import InnerTests
from workbench.results.model import CaseResult, CellResult, status_of
from workbench.words import counted

Timer = Callable[[Sequence[str]], list[CaseChange]]
"""Judges the speed of these cases."""

_WORKING = ("pass", "xpass")
_FAILING = ("fail", "error")
_Judgement = tuple[CaseVerdict, str | None]
"""A verdict, with a note that explains it."""


@dataclass(frozen=True)
class Comparison:
    """One suite on both sides."""

    baseline: CellResult
    candidate: CellResult
    cases: Sequence[CaseChange]
    builds: BuildComparison | None = None
    is_compile_only: bool = False
    """Neither side was meant to run."""
    not_compared: str | None = None
    """Cases that one side cannot have, in words for the verdict."""


def compare_cells(baseline: CellResult, candidate: CellResult, timer: Timer) -> Comparison:
    """Cases that work and are measured on both sides go to `timer`."""
    whole_suite = _whole_suite(baseline, candidate)
    if whole_suite and not (baseline.cases and candidate.cases):
        return Comparison(baseline, candidate, whole_suite)
    old = {case.name: case for case in baseline.cases}
    new = {case.name: case for case in candidate.cases}
    changes = {name: _change(name, old.get(name), new.get(name)) for name in old | new}
    if to_time := [name for name, change in changes.items() if change.verdict == "undecided"]:
        for speed in timer(to_time):
            changes[speed.name] = _with_costs(speed, old[speed.name], new[speed.name])
    cases = [replace(changes[name], provider=case.provider) for name, case in (old | new).items()]
    return Comparison(baseline, candidate, [*whole_suite, *cases])


def compare_compiled(baseline: CellResult, candidate: CellResult) -> Comparison:
    """Two cells that were not meant to run have no cases to compare, only whether they built."""
    return Comparison(baseline, candidate, _whole_suite(baseline, candidate), is_compile_only=True)


def is_stopped(cell: CellResult) -> bool:
    """Whether something went wrong with the cell as a whole, which is in none of its cases."""
    unexplained = cell.status != status_of(cell.cases)
    return not cell.cases or unexplained or (cell.status in _FAILING and cell.cause is not None)


def _whole_suite(baseline: CellResult, candidate: CellResult) -> list[CaseChange]:
    """One entry if a side stopped. It is the candidate's fault only if the baseline did not."""
    stopped = next((cell for cell in (baseline, candidate) if is_stopped(cell)), None)
    if stopped is None:
        return []
    note = f"{stopped.id}: {stopped.cause or 'it has no result'}"
    if not is_stopped(baseline) and candidate.status == "error":
        return [CaseChange(name=WHOLE_SUITE, verdict="broken", works=(True, False), note=note)]
    return [CaseChange(name=WHOLE_SUITE, verdict="missing", works=(False, False), note=note)]


def _change(name: str, old: CaseResult | None, new: CaseResult | None) -> CaseChange:
    if old and new and old.status != "missing" and new.status != "missing":
        verdict, note = _between_results(old, new)
    else:
        verdict, note = _with_a_result_lacking(old, new)
    return CaseChange(
        name=name,
        verdict=verdict,
        note=note,
        works=(_works(old), _works(new)),
        known_faults=(old.known_fault if old else None, new.known_fault if new else None),
    )


def _with_a_result_lacking(old: CaseResult | None, new: CaseResult | None) -> _Judgement:
    if old is None and new and _works(new) and new.seconds is None:
        return "fixed", "only the candidate has this test"
    side, case = ("baseline", old) if old is None or old.status == "missing" else ("candidate", new)
    cause = f": {case.cause}" if case and case.cause else ""
    return "missing", f"the {side} has no result{cause}"


def _between_results(old: CaseResult, new: CaseResult) -> _Judgement:
    if new.status in _FAILING and (_works(old) or old.status == "unsupported"):
        return "broken", _describe(new)
    for side, case in (("baseline", old), ("candidate", new)):
        if case.status == "built":
            return "missing", f"the {side} was compiled, not run"
    if (_works(new) or not _works(old)) and (lost := _lost_inside(old, new)):
        return lost
    if _works(old) and _works(new):
        return _between_working_results(old, new)
    if _works(old):
        # An expectation explains a loss; it does not make the upgrade harmless.
        return "broken", _describe(new)
    # A benchmark that fails leaves its speed unknown, unless an expectation says that it has none there.
    if is_benchmark(old) or is_benchmark(new):
        for side, case in (("baseline", old), ("candidate", new)):
            if case.status in _FAILING:
                return "missing", f"the {side} gave no time ({_describe(case)})"
    if _works(new):
        return "fixed", f"was {_describe(old)}"
    if new.passes < old.passes:
        return "broken", f"{old.passes} of its reports passed, and now {new.passes} do ({_describe(new)})"
    if not new.executed and (new.status in _FAILING or (new.status == "xfail" and old.executed)):
        return "missing", f"it never ran on the candidate ({_describe(new)})"
    if old.status in _FAILING and not old.executed:
        return "missing", f"it never ran on the baseline ({_describe(old)})"
    if _fails_anew(old, new):
        return "broken", f"{_describe(new)}; was {_describe(old)}"
    return "same", None if new.status == "unsupported" else _describe(new)


def _lost_inside(old: CaseResult, new: CaseResult) -> _Judgement | None:
    """A CTest test has one status, whatever becomes of the tests inside it."""
    if old.inner is None:
        return None
    before, after = old.inner, new.inner or InnerTests(0)
    if after.passed < before.passed:
        return "broken", f"{before.passed} of the tests inside it passed, and now {after.passed} do"
    if after.passed_names and (lost := sorted(set(before.passed_names) - set(after.passed_names))):
        return (
            "broken",
            f"{counted(len(lost), 'test')} inside it passed before and not now, such as {lost[0]}",
        )
    if before.failed and new.inner is None and new.status != "unsupported":
        return (
            "missing",
            "the tests inside it ran on the baseline, and nothing shows that they did on the candidate",
        )
    if _works(new):
        return None
    anew = sorted(set(after.failed_names) - set(before.failed_names)) if before.failed_names else []
    if anew or after.failed > before.failed:
        return "broken", f"{anew[0] if anew else 'another test'} inside it fails only on the candidate"
    return None


def _fails_anew(old: CaseResult, new: CaseResult) -> bool:
    """A failure that was expected does not excuse another one, and no failure excuses a crash."""
    crashes_anew = ended_abruptly(new.cause) and not ended_abruptly(old.cause)
    if new.status in _FAILING and old.status in _FAILING and crashes_anew:
        return True
    if old.status != "xfail" or new.status not in _FAILING:
        return False
    return not (new.cause and (old.cause or "").endswith(new.cause))


def _between_working_results(old: CaseResult, new: CaseResult) -> _Judgement:
    """`undecided` asks for the case to be timed."""
    if new.passes < old.passes:
        return "broken", f"{old.passes} of its reports or inner tests passed, and now fewer do"
    if old.input != new.input:
        return "missing", "the two sides ran it on different inputs"
    if old.seconds is None and new.seconds is None:
        return "same", None
    if old.seconds is None or new.seconds is None:
        return "missing", f"the {'baseline' if old.seconds is None else 'candidate'} has no time"
    if old.statistic != new.statistic:
        reported = [case.statistic or "median" for case in (old, new)]
        return "missing", f"the baseline reports its {reported[0]} and the candidate its {reported[1]}"
    return "undecided", None


def is_benchmark(case: CaseResult) -> bool:
    return case.benchmark or case.seconds is not None


def _works(case: CaseResult | None) -> bool:
    return case is not None and case.status in _WORKING


def _describe(case: CaseResult) -> str:
    if case.known_fault:
        return f"known fault: {case.cause}"
    return f"{case.status}: {case.cause}" if case.cause else case.status


def _with_costs(speed: CaseChange, old: CaseResult, new: CaseResult) -> CaseChange:
    if old.analysis_seconds is not None and new.analysis_seconds is not None:
        speed = replace(speed, analysis_seconds=(old.analysis_seconds, new.analysis_seconds))
    if old.workspace_bytes is not None and new.workspace_bytes is not None:
        speed = replace(speed, workspace_bytes=(old.workspace_bytes, new.workspace_bytes))
    if speed.verdict in ("slower", "undecided"):
        speed = replace(speed, waiver=new.slower_waiver)
    return speed
