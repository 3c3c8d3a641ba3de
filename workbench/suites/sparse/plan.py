"""The cases of one run, with their inputs and expected results, shared by all its cells."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from workbench.errors import UsageError
from workbench.matrix.model import Cell
from workbench.results.model import Shape
from workbench.suites.sparse.arrays import Sparse
from workbench.suites.sparse.call_forms import C_API
from workbench.suites.sparse.case import Case, Level
from workbench.suites.sparse.cases import file_cases, generated_cases
from workbench.suites.sparse.generators import SIZED, SMALL
from workbench.suites.sparse.memo import Memo
from workbench.suites.sparse.operands import Numbers, tamed
from workbench.suites.sparse.throughput import entries_for
from workbench.suites.sparse.trial import Trial, prepare
from workbench.suites.sparse.trial_store import TrialStore

_HOST_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
MEMORY_BYTES = min(6 * 2**30, _HOST_BYTES // 4)
"""What a plan keeps in memory for later cells, of what is not on disk. The rest is computed again."""


class Input(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def path(self) -> Path: ...

    def read(self) -> Sparse: ...


@dataclass(frozen=True)
class _Contents:
    cases: Mapping[str, Case]
    fingerprint: str


@dataclass(frozen=True)
class _Found:
    made: tuple[Trial, Shape]
    is_stored: bool

    def bytes_to_keep(self) -> int | None:
        """A stored one is quick to map again, and would hold a file open."""
        return None if self.is_stored else self.made[0].bytes


class SparsePlan:
    """Safe to share between threads."""

    def __init__(
        self,
        inputs: Sequence[Input] = (),
        level: Level = "default",
        seed: int = 0,
        store: TrialStore | None = None,
    ) -> None:
        self._files: dict[str, Input] = {}
        for file in inputs:
            name = file.name
            while name in {*SMALL, *SIZED, *self._files}:
                name += "-file"
            self._files[name] = file
        self._level = level
        self._seed = seed
        self._store = store
        self._memo = Memo(MEMORY_BYTES)

    def load(self) -> None:
        """Reads the users' files. Raises `UsageError` for one that cannot be used."""
        self._contents()

    @property
    def fingerprint(self) -> str:
        """Changes with the level, the seed and the numbers in the users' files."""
        return self._contents().fingerprint

    def names(self, cell: Cell) -> list[str]:
        record = cell.toolchain.record
        absent = set(record.lacks)
        if cell.device == "gpu" or C_API not in record.host_implementations:
            absent.add(C_API)
        # CuPy's runner has only the vendor's kernels, and a library alone has no compiler for ours.
        if cell.suite != "sparse" or cell.toolchain.is_library_only:
            absent.add("own")
        return [name for name, case in self._contents().cases.items() if case.implementation not in absent]

    def case(self, name: str) -> Case:
        return self._contents().cases[name]

    def is_timed(self, case: Case) -> bool:
        return case.input not in SMALL or case.fault == "analysis"

    def times_any(self, names: Iterable[str]) -> bool:
        cases = self._contents().cases
        return any(self.is_timed(cases[name]) for name in names)

    def footprint(self, device: str, proposed: int) -> int:
        """The first proposal holds, so that all toolchains get equal inputs on one device."""
        return self._memo.get(("footprint", device), lambda: proposed)

    def trial(self, case: Case, kind: str, footprint: int) -> tuple[Trial, Shape]:
        """Implementations and algorithms share their numbers. The shape is that of the input."""
        case = replace(case, implementation="vendor", algorithm=0, preprocess=False)
        entries = entries_for(case, kind, footprint) if case.input in SIZED else 0
        return self._memo.get((case, entries), lambda: self._find(case, entries), _Found.bytes_to_keep).made

    def _find(self, case: Case, entries: int) -> _Found:
        # A user's matrix is not ours to leave copies of.
        if self._store is None or case.input in self._files:
            return _Found(self._prepare(case, entries), is_stored=False)
        name = self._store.name_for(case, entries, self._seed)
        if stored := self._store.read(name):
            return _Found(stored, is_stored=True)
        made = self._prepare(case, entries)
        return _Found(made, is_stored=self._store.write(name, made))

    def _prepare(self, case: Case, entries: int) -> tuple[Trial, Shape]:
        source = SIZED[case.input](entries, self._rng(case.input)) if entries else self._source(case.input)
        numbers = Numbers(case, source, case.input in self._files, self._rng(case.name))
        return prepare(case, numbers), Shape(int(source.shape[0]), int(source.shape[1]), int(source.nnz))

    def _source(self, name: str) -> Sparse:
        def make() -> Sparse:
            return _read(self._files[name]) if name in self._files else SMALL[name](self._rng(name))

        return self._memo.get(
            ("source", name), make, lambda matrix: 2 * matrix.data.nbytes + matrix.indptr.nbytes
        )

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(os.fsencode(purpose))])

    def _contents(self) -> _Contents:
        return self._memo.get("contents", self._list_contents)

    def _list_contents(self) -> _Contents:
        digest = hashlib.sha256(f"{self._level} {self._seed}".encode())
        cases = list(generated_cases(self._level))
        for name in self._files:
            matrix = self._source(name)
            digest.update(ascii((name, matrix.shape)).encode())
            for array in (matrix.indptr, matrix.indices, matrix.data):
                digest.update(np.ascontiguousarray(array).data)
            cases += file_cases(name, matrix.dtype.kind == "c")
        return _Contents({case.name: case for case in cases}, digest.hexdigest())


def _read(file: Input) -> Sparse:
    matrix = file.read()
    if not np.isfinite(matrix.data).all():
        raise UsageError(
            f"{file.path}: holds NaN or infinity, so no result can be checked. Replace those entries."
        )
    # The peak is SpMM's dense operands or SpGEMM's result, in the oracle, the arena and the runner.
    needed = (800 * max(matrix.shape) + 200 * matrix.nnz) * (2 if matrix.dtype.kind == "c" else 1)
    if needed > _HOST_BYTES:
        raise UsageError(
            f"{file.path}: checking this matrix takes about {needed >> 30} GiB of memory, and this host has "
            f"{_HOST_BYTES >> 30} GiB. Use a smaller matrix or a larger host."
        )
    return tamed(matrix)
