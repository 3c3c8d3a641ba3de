"""For each operation and value type: the library call that each toolchain made, and how it went."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec

from workbench.reports.document import Block, Heading, Table, Text
from workbench.reports.grid import TONES
from workbench.results.model import SCHEMA, Run

_TYPE = re.compile(r"/((?:b?f|c|i)\d+[^/]*)(?:/|$)")


class Call(msgspec.Struct, frozen=True):
    cell: str
    call: str | None
    """None when no library function ran."""
    statuses: dict[str, int]
    """How many cases had each status."""


class OperationParity(msgspec.Struct, frozen=True):
    operation: str
    type: str
    calls: list[Call]


class Parity(msgspec.Struct, frozen=True):
    schema: int
    cells: list[str]
    operations: list[OperationParity]


def parity(run: Run) -> Parity:
    """Only suites that name their calls or inputs have cases that mean the same on every vendor."""
    suites = {_suite(cell.id) for cell in run.cells if any(case.call or case.input for case in cell.cases)}
    cells = [cell for cell in run.cells if _suite(cell.id) in suites | {"sparse"}]
    counts: dict[tuple[str, str], dict[tuple[str, str | None], Counter[str]]]
    counts = defaultdict(lambda: defaultdict(Counter))
    for cell in cells:
        for case in cell.cases:
            found = _TYPE.search(case.name)
            row = case.name.partition("/")[0], found[1] if found else "-"
            counts[row][cell.id, case.call][case.status] += 1
    operations = [
        OperationParity(*row, [Call(cell, call, dict(statuses)) for (cell, call), statuses in calls.items()])
        for row, calls in sorted(counts.items())
    ]
    return Parity(SCHEMA, [cell.id for cell in cells], operations)


def parity_document(view: Parity) -> list[Block]:
    if not view.operations:
        return [Text("No cell of the sparse suites has a case to compare.", "warning")]
    rows: list[list[str | Text]] = []
    for operation in view.operations:
        entries = [_entry([call for call in operation.calls if call.cell == cell]) for cell in view.cells]
        rows.append([operation.operation, operation.type, *entries])
    return [Heading("Parity"), Table(["operation", "type", *view.cells], rows, keys=2)]


def _suite(cell_id: str) -> str:
    return cell_id.rpartition("/")[2]


def _entry(calls: Sequence[Call]) -> Text:
    if not calls:
        return Text("-", "muted")
    # That some variants have no call on this vendor would drown out the calls.
    calls = [call for call in calls if call.call or set(call.statuses) != {"unsupported"}] or calls
    lines = []
    for call in sorted(calls, key=lambda call: (call.call is None, call.call)):
        outcome = ", ".join(
            f"{call.statuses[status]} {status}" for status in TONES if status in call.statuses
        )
        lines.append(f"{call.call}: {outcome}" if call.call else outcome)
    worst = next(status for status in TONES if any(status in call.statuses for call in calls))
    return Text("\n".join(lines), TONES[worst])
