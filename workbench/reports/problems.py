"""Everything in a run that is not in order, each with its cause, its log and its command."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.reports.diagnostics import describe_errors
from workbench.reports.document import Code, printable
from workbench.results.model import FAILURES, CaseResult, CellResult, Run


@dataclass(frozen=True)
class Problem:
    cell: CellResult
    case: CaseResult | None
    """None when it concerns the whole cell."""
    cause: str

    @property
    def status(self) -> str:
        return (self.case or self.cell).status

    @property
    def in_full(self) -> str:
        """The cause, with every error of a failed build."""
        errors = describe_errors(self.cell.errors) if self.case is None else ()
        return "\n\n".join([self.cause, *(block.text for block in errors if isinstance(block, Code))])

    @property
    def log(self) -> Path | None:
        return log_path(self.cell, (self.case and self.case.log) or self.cell.log)

    @property
    def repeat(self) -> str | None:
        if self.case and self.cell.repeat:
            return f"{self.cell.repeat} --cases {shlex.quote(self.case.name)}"
        return self.cell.repeat


def problems(run: Run) -> list[Problem]:
    """Whole cells first, then failed cases."""
    whole = [Problem(cell, None, cause) for cell in run.cells if (cause := cell_cause(cell))]
    failed = ((cell, case) for cell in run.cells for case in cell.cases if case.status in FAILURES)
    return whole + [Problem(cell, case, case.cause or "No cause was recorded.") for cell, case in failed]


def cell_cause(cell: CellResult) -> str | None:
    """What the failed cases of a cell do not explain."""
    if cell.status in ("pass", "built"):
        return None
    causes = [cell.cause] if cell.cause else list(_missing_cases(cell))
    if not causes and not any(case.status in FAILURES for case in cell.cases):
        return "No case was executed."
    return "\n".join(causes) or None


def _missing_cases(cell: CellResult) -> Iterator[str]:
    by_cause = defaultdict(list)
    for case in cell.cases:
        if case.status == "missing":
            by_cause[case.cause].append(case.name)
    for cause, names in list(by_cause.items())[:5]:
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        yield f"No result for {names[0]}{more}" + (f": {cause}" if cause else ".")


def log_path(cell: CellResult, log: str | None) -> Path | None:
    return Path(cell.folder or "", log) if log else None


def log_tail(problem: Problem, size: int) -> str | None:
    """A shard may come from anyone's pull request, so only files inside its run folder are read."""
    if not (problem.log and problem.cell.folder):
        return None
    try:
        path = problem.log.resolve(strict=True)
        if not (path.is_relative_to(Path(problem.cell.folder).resolve()) and path.is_file()):
            return None
        with path.open("rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
            text = printable(file.read(size).decode(errors="replace"))
    except (OSError, ValueError, RuntimeError):
        return None
    return f"[… {start:,} bytes left out]\n{text}" if start else text
