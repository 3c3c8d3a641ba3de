"""Compare two stored cells by every kind of evidence that they hold, for `gate` and `compare` alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from workbench.expect import Expectations
from workbench.gate.builds import Waiver, compare_builds
from workbench.gate.changes import Comparison, compare_compiled
from workbench.gate.library_only import without_kernels, without_own_cases
from workbench.matrix.features import parse
from workbench.matrix.schema import Expectation
from workbench.results.build import BuildEvidence
from workbench.results.folder import CellRecord, RunFolder
from workbench.results.model import CellResult


@dataclass(frozen=True)
class CellEvidence:
    result: CellResult
    """Its cases."""
    build: BuildEvidence | None = None
    """Its diagnostics and kernels."""
    record: CellRecord | None = None

    @classmethod
    def read(cls, folder: RunFolder, cell_id: str) -> "CellEvidence":
        return cls(folder.read_cell(cell_id), folder.build(cell_id), folder.record(cell_id))

    @property
    def is_compile_only(self) -> bool:
        return self.record is not None and self.record.compile_only


def compare_evidence(
    old: CellEvidence,
    new: CellEvidence,
    compare_cases: Callable[[], Comparison],
    waiver: Waiver,
    tables: Sequence[Expectation] = (),
) -> Comparison:
    """`compare_cases` is called unless both sides were only to be compiled."""
    lacking = [side.result.id for side in (old, new) if side.record and side.record.library_only]
    if not lacking:
        return _compare(old, new, compare_cases, waiver, tables)
    old, new = (replace(side, build=without_kernels(side.build)) for side in (old, new))
    return without_own_cases(_compare(old, new, compare_cases, waiver, tables), lacking[-1])


def _compare(
    old: CellEvidence,
    new: CellEvidence,
    compare_cases: Callable[[], Comparison],
    waiver: Waiver,
    tables: Sequence[Expectation],
) -> Comparison:
    if old.is_compile_only and new.is_compile_only:
        comparison = compare_compiled(old.result, new.result)
    else:
        comparison = compare_cases()
    spent = [table for table in tables if _accepted_an_earlier_upgrade(table, old.record, new.record)]
    expectations = None
    if new.record and new.record.facts:
        in_force = [table for table in tables if table not in spent]
        expectations = Expectations(new.record.names, new.record.facts, in_force)

    def slower_waiver(name: str) -> str | None:
        return expectations.slower_waiver(name) if expectations else None

    spent_reasons = {table.reason for table in spent}
    cases = [
        structs.replace(case, waiver=slower_waiver(case.name)) if case.waiver in spent_reasons else case
        for case in comparison.cases
    ]
    comparison = replace(comparison, cases=cases)
    if not (old.build or new.build):
        return comparison
    builds = compare_builds(old.build or BuildEvidence(), new.build or BuildEvidence(), waiver, slower_waiver)
    return replace(comparison, builds=builds)


def _accepted_an_earlier_upgrade(table: Expectation, old: CellRecord | None, new: CellRecord | None) -> bool:
    """`slower = "cuda >= 12.9"` excuses the move to 12.9, and no further slowdown from 12.9 to 13.0."""
    if not (table.slower and ">" in table.slower and old and old.facts and new and new.facts):
        return False
    return old.facts.versions != new.facts.versions and parse(table.slower)(old.facts) is True
