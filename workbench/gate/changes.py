"""What became of each case between two cells' results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from workbench.results.gate import CaseChange
from workbench.results.model import CaseResult, CellResult, status_of

Timer = Callable[[Sequence[str]], list[CaseChange]]
"""Judges the speed of these cases."""

WHOLE_SUITE = "(whole suite)"
_WORKING = ("pass", "xpass")


@dataclass(frozen=True)
class Comparison:
    """One suite on both sides."""

    baseline: CellResult
    candidate: CellResult
    cases: Sequence[CaseChange]


def compare_cells(baseline: CellResult, candidate: CellResult, timer: Timer) -> Comparison:
    """Cases that work and are measured on both sides go to `timer`."""
    stopped = _stopped(baseline, candidate)
    if stopped and not (baseline.cases and candidate.cases):
        return Comparison(baseline, candidate, [stopped])
    old, new = ({case.name: case for case in cell.cases} for cell in (baseline, candidate))
    changes = {name: _change(name, old.get(name), new.get(name)) for name in old | new}
    timed = [name for name, change in changes.items() if change.verdict == "undecided"]
    for speed in timer(timed) if timed else ():
        changes[speed.name] = _with_costs(speed, old[speed.name], new[speed.name])
    return Comparison(baseline, candidate, [*([stopped] if stopped else []), *changes.values()])


def is_stopped(cell: CellResult) -> bool:
    """Whether something went wrong with the cell as a whole, which is in none of its cases."""
    unexplained = cell.status != status_of(cell.cases)
    return not cell.cases or unexplained or (cell.status in ("fail", "error") and cell.cause is not None)


def _stopped(baseline: CellResult, candidate: CellResult) -> CaseChange | None:
    whole = partial(CaseChange, name=WHOLE_SUITE)
    for side, cell in (("baseline", baseline), ("candidate", candidate)):
        if is_stopped(cell):
            note = f"{cell.id}: {cell.cause or 'it has no result'}"
            if side == "candidate" and cell.status == "error":
                return whole(verdict="broken", works=(True, False), note=note)
            return whole(verdict="missing", works=(False, False), note=note)
    return None


def _change(name: str, old: CaseResult | None, new: CaseResult | None) -> CaseChange:
    worked, works = (case is not None and case.status in _WORKING for case in (old, new))
    change = partial(CaseChange, name=name, works=(worked, works))
    before, after = (case.status if case else "missing" for case in (old, new))
    if after in ("fail", "error") and before in (*_WORKING, "unsupported"):
        return change(verdict="broken", note=_status(new))
    if old is None and works and new and new.seconds is None:
        return change(verdict="fixed", note="only the candidate has this test")
    for side, case in (("baseline", old), ("candidate", new)):
        if case is None or case.status == "missing":
            cause = f": {case.cause}" if case and case.cause else ""
            return change(verdict="missing", note=f"the {side} has no result{cause}")
        if case.status == "built":
            return change(verdict="missing", note=f"the {side} was compiled, not run")
    if worked and not works:
        # An expectation explains a loss; it does not make the upgrade harmless.
        return change(verdict="broken", note=_status(new))
    if works and not worked:
        return change(verdict="fixed", note=f"was {_status(old)}")
    if not works:
        return change(verdict="same", note=None if after == "unsupported" else _status(new))
    if old and new and old.input != new.input:
        return change(verdict="missing", note="the two sides ran it on different inputs")
    measured = [case.seconds is not None for case in (old, new) if case]
    if any(measured) and not all(measured):
        return change(verdict="missing", note=f"the {'candidate' if measured[0] else 'baseline'} has no time")
    return change(verdict="undecided" if any(measured) else "same")


def _status(case: CaseResult | None) -> str:
    return ": ".join(filter(None, (case.status, case.cause))) if case else "missing"


def _with_costs(speed: CaseChange, old: CaseResult, new: CaseResult) -> CaseChange:
    if old.analysis_seconds is not None and new.analysis_seconds is not None:
        speed = replace(speed, analysis_seconds=(old.analysis_seconds, new.analysis_seconds))
    if old.workspace_bytes is not None and new.workspace_bytes is not None:
        speed = replace(speed, workspace_bytes=(old.workspace_bytes, new.workspace_bytes))
    return replace(speed, waiver=new.slower_waiver) if speed.verdict in ("slower", "undecided") else speed
