"""Compare two stored cells by every kind of evidence that they hold, for `gate` and `compare` alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from workbench.expect import Expectations
from workbench.gate.builds import Waiver, compare_builds
from workbench.gate.changes import Comparison, compare_compiled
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
    if old.is_compile_only and new.is_compile_only:
        comparison = compare_compiled(old.result, new.result)
    else:
        comparison = compare_cases()
    if not (old.build or new.build):
        return comparison

    def slower_waiver(name: str) -> str | None:
        return expectations.slower_waiver(name) if expectations else None

    expectations = None
    if new.record and new.record.facts:
        expectations = Expectations(new.record.names, new.record.facts, tables)
    builds = compare_builds(old.build or BuildEvidence(), new.build or BuildEvidence(), waiver, slower_waiver)
    return replace(comparison, builds=builds)
