"""Our two suites: the same cases, sent to the native runner or to CuPy's."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from pathlib import Path

from workbench.build.builder import Builder, kernels_digest
from workbench.build.product import BuildRequest, Built, Product
from workbench.expect import FaultTable, KnownFaults
from workbench.hashing import digest
from workbench.matrix.config import parse_config
from workbench.matrix.model import Cell
from workbench.matrix.schema import Expectation
from workbench.runtimes.interface import Environment, Needs
from workbench.suites.interface import Session, Site
from workbench.suites.sparse import portable
from workbench.suites.sparse.fault_files import parse_faults
from workbench.suites.sparse.generators import SIZED, SMALL
from workbench.suites.sparse.plan import SparsePlan
from workbench.suites.sparse.session import SparseSession

_CUPY_FILE = "cupy.toml"


@dataclass(frozen=True)
class _SparseSuite:
    plan: SparsePlan
    builder: Callable[[Cell, Environment, Path], Builder]

    is_isolated = False
    lists_its_libraries = True

    def sources(self) -> dict[str, str]:
        return {"kernels": kernels_digest()}

    def file_with_kernels(self, cell: Cell) -> None:
        return None

    def must_leave_files(self, cell: Cell) -> bool:
        return True

    def inputs_digest(self) -> str:
        return self.plan.fingerprint

    def case_names(self, cell: Cell) -> Sequence[str]:
        return self.plan.names(cell)

    def own_cases(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(filter(self._is_own, names))

    def is_timed(self, names: Sequence[str] | None) -> bool:
        return self.plan.times_any(names or ())

    def open(self, site: Site) -> Session:
        return SparseSession(site, self.plan)

    def _can_be_known_fault(self, name: str) -> bool:
        """Never our own kernels, and never a user's matrix, whose failure the user must see."""
        matrix = self.plan.case(name).input
        return not self._is_own(name) and (matrix in SMALL or matrix in SIZED)

    def _is_own(self, name: str) -> bool:
        """Every other implementation is one of the vendor's interfaces."""
        return self.plan.case(name).implementation == "own"


class NativeSuite(_SparseSuite):
    can_be_bundled = True

    def needs(self, cell: Cell) -> Needs:
        return Needs()

    def expectations(self) -> Sequence[Expectation]:
        return _expectations(for_cupy=False)

    def known_faults(self) -> KnownFaults:
        return KnownFaults(_known_faults(for_cupy=False), self._can_be_known_fault)

    def build(self, request: BuildRequest) -> Product:
        builder = self.builder(request.cell, request.environment, request.log)
        product = builder.native(request.arch)
        if not (relocation := request.relocation):
            return product

        def relocate(folder: Path) -> None:
            shutil.copy2(product.argv[0], folder / "runner")
            relocation.apply(folder)

        folder = builder.store.get(digest(product.fingerprint, relocation), relocate)
        return replace(product, folder=folder, argv=(str(folder / "runner"),), files=(folder / "runner",))

    def portable(self, built: Built, log: Path) -> Product:
        return portable.runner(self.builder(built.cell, built.environment, log), built)


class CupySuite(_SparseSuite):
    can_be_bundled = False

    def needs(self, cell: Cell) -> Needs:
        return Needs(cupy=True)

    def expectations(self) -> Sequence[Expectation]:
        return _expectations(for_cupy=True)

    def known_faults(self) -> KnownFaults:
        return KnownFaults(_known_faults(for_cupy=True), self._can_be_known_fault)

    def build(self, request: BuildRequest) -> Product:
        return self.builder(request.cell, request.environment, request.log).cupy()


@cache
def _expectations(for_cupy: bool) -> list[Expectation]:
    files = _data_files("expectations", for_cupy)
    return [table for text, place in files for table in parse_config(text, place).expect]


@cache
def _known_faults(for_cupy: bool) -> list[FaultTable]:
    files = _data_files("known_faults", for_cupy)
    return [table for text, place in files for table in parse_faults(text, place)]


def _data_files(folder: str, for_cupy: bool) -> Iterator[tuple[str, str]]:
    """The text and the path of each. CuPy has one file, and the native suite has all the others."""
    for file in sorted((resources.files("workbench.suites.sparse") / folder).iterdir(), key=str):
        if file.name.endswith(".toml") and (file.name == _CUPY_FILE) == for_cupy:
            yield file.read_text(encoding="utf-8"), str(file)
