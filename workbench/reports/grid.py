"""The one table model: for each suite, cells against operations."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Literal

from workbench.reports.document import Text, Tone
from workbench.results.model import CaseResult, CellResult, Run

MOST_OPERATIONS = 16
TONES: Mapping[str, Tone] = {
    "fail": "bad",
    "xpass": "bad",
    "error": "bad",
    "missing": "warning",
    "pass": "good",
    "xfail": "muted",
    "built": "muted",
    "unsupported": "muted",
}
"""Every status, the one that most needs attention first."""
EXCUSED = ("xfail", "unsupported")
Metric = Literal["gflops", "gbps", "seconds"]
UNITS: Mapping[Metric, str] = {"gflops": "GFLOP/s", "gbps": "GB/s", "seconds": "time"}


@dataclass(frozen=True)
class Throughput:
    """Geometric means of one operation, by cell id."""

    metric: Metric
    values: Mapping[str, float]
    comparable: bool
    """Every mean is over the same cases."""


@dataclass(frozen=True)
class Grid:
    suite: str
    cells: Sequence[CellResult]
    operations: Mapping[str, Mapping[str, Sequence[CaseResult]]]
    """Cases by operation, then by cell id."""

    def throughputs(self) -> dict[str, Throughput]:
        found = {name: _throughput(cases) for name, cases in self.operations.items()}
        return {name: other for name, other in found.items() if other}


def grids(run: Run) -> list[Grid]:
    by_suite = defaultdict(list)
    for cell in run.cells:
        by_suite[cell.id.rpartition("/")[2]].append(cell)
    return [Grid(suite, cells, _operations(cells)) for suite, cells in by_suite.items()]


def label(cell: CellResult) -> str:
    return cell.id.rpartition("/")[0] or cell.id


def tally(cases: Iterable[CaseResult]) -> Text:
    """`40 pass`, or the worst news: `2/40 fail`. Excused cases count only where there is no other."""
    counts: Counter[str] = Counter(case.status for case in cases)
    if not counts:
        return Text("-", "muted")
    status = next(status for status in TONES if status in counts)
    judged = sum(count for other, count in counts.items() if other not in EXCUSED)
    share = f"/{judged}" if status not in EXCUSED and counts[status] < judged else ""
    return Text(f"{counts[status]}{share} {status}", TONES[status])


def breakdown(statuses: Iterable[str]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[status]:,} {status}" for status in TONES if status in counts)


def figure(value: float, metric: Metric) -> str:
    if metric != "seconds":
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
    scales = ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"))
    scale, unit = next((scale for scale in scales if value >= scale[0]), (1e-9, "ns"))
    return f"{value / scale:.4g} {unit}"


def _operations(cells: Sequence[CellResult]) -> dict[str, dict[str, list[CaseResult]]]:
    operation_of = _grouping(cells)
    found: dict[str, dict[str, list[CaseResult]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        for case in cell.cases:
            found[operation_of[case.name]][cell.id].append(case)
    return {name: dict(by_cell) for name, by_cell in found.items()}


def _grouping(cells: Sequence[CellResult]) -> dict[str, str]:
    """The finest grouping of the names that still makes a readable table."""
    names = {case.name for cell in cells for case in cell.cases}
    timed = {case.name for cell in cells for case in cell.cases if case.seconds is not None}
    rules: tuple[Callable[[str], str], ...] = (
        lambda name: name.partition("::" if ".py::" in name else "/")[0],
        lambda name: re.split(r"[/.:<\[]", name, maxsplit=1)[0] or name,
    )
    for rule in rules:
        groups = {name: rule(name) for name in names}
        if len(set(groups.values())) <= MOST_OPERATIONS:
            return groups
    return {name: "benchmarks" if name in timed else "tests" for name in names}


def _throughput(by_cell: Mapping[str, Sequence[CaseResult]]) -> Throughput | None:
    for metric in UNITS:
        measured = {cell: values for cell, cases in by_cell.items() if (values := _measured(cases, metric))}
        if measured:
            shared = set.intersection(*map(set, measured.values()))
            means = {
                cell: geometric_mean([values[name] for name in shared or values])
                for cell, values in measured.items()
            }
            return Throughput(metric, means, comparable=bool(shared))
    return None


def _measured(cases: Iterable[CaseResult], metric: Metric) -> dict[str, float]:
    """The speed of a wrong answer is no throughput."""
    values = ((case.name, getattr(case, metric)) for case in cases if case.status == "pass")
    return {name: value for name, value in values if value and value > 0}
