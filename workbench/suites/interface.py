"""What every suite offers: ours and the users' own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from workbench.build.product import BuildRequest, Built, Product
from workbench.expect import KnownFaults
from workbench.matrix.model import Cell
from workbench.matrix.schema import Expectation
from workbench.results.model import CaseResult
from workbench.runtimes.interface import Command, Environment, Needs
from workbench.vendors.records import Gpu


@dataclass(frozen=True)
class Site:
    """A built cell on a device that the caller has locked."""

    cell: Cell
    environment: Environment
    product: Product
    gpus: Sequence[Gpu]
    scratch: Path
    """Empty, and removed afterwards."""
    logs: Path
    """Kept. A session reports logs by their full path."""
    kernel_cache: Path | None = None
    """Kept between runs, for the kernels that a driver compiles."""
    timed: bool = True
    """Whether any selected case is timed. If not, the device's bandwidth need not be measured."""


@dataclass(frozen=True)
class Probe:
    """What a cell says of itself from the inside."""

    device: str
    kind: str
    """`gpu` or `cpu`."""
    versions: Mapping[str, str]
    features: frozenset[str] = frozenset()
    """Run facts, such as `fp64`."""
    copy_gbps: float | None = None


class Session(Protocol):
    """An open cell. Expectations are the caller's business."""

    def probe(self) -> Probe:
        """Raises `Unavailable` if there is no device."""

    def check(self, names: Sequence[str] | None) -> Iterator[CaseResult]:
        """Execute and judge these cases; all of them if None. A crash or hang costs one case."""

    def launch(self, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
        """Time these cases in one fresh process: samples in seconds. A case that did not run is left out."""

    def close(self) -> None: ...


class Suite(Protocol):
    """A suite answers for itself, so that no caller needs to know which one it has."""

    @property
    def is_isolated(self) -> bool:
        """It runs a user's commands, so it gets a container unless the user chose the local runtime."""

    @property
    def can_be_bundled(self) -> bool:
        """If so, it is a `PortableSuite`."""

    @property
    def lists_its_libraries(self) -> bool:
        """Its probe names every library that it loaded, so one that is not named is absent."""

    def is_timed(self, names: Sequence[str] | None) -> bool:
        """Whether running these cases measures anything, and so needs the device alone."""

    def needs(self, cell: Cell) -> Needs: ...

    def sources(self) -> Mapping[str, str]:
        """Digests of the code that it tests, by the name that a message gives each part."""

    def inputs_digest(self) -> str:
        """Changes with any data that its cases use and its build does not."""

    def file_with_kernels(self, cell: Cell) -> str | None:
        """One of its sources that defines a kernel, if this cell's build should have compiled some."""

    def must_leave_files(self, cell: Cell) -> bool:
        """Whether a build that leaves no compiled file has left out its work."""

    def expectations(self) -> Sequence[Expectation]:
        """Those that it brings itself."""

    def known_faults(self) -> KnownFaults:
        """Those of the vendors' libraries that its cases can meet."""

    def case_names(self, cell: Cell) -> Sequence[str] | None:
        """None if only running the suite shows its cases."""

    def own_cases(self, names: Sequence[str]) -> tuple[str, ...] | None:
        """Those of `names` that test our own kernels and not the vendor's library. None in a user's suite."""

    def build(self, request: BuildRequest) -> Product:
        """Raises `CellError` if it does not compile."""

    def open(self, site: Site) -> Session: ...


@runtime_checkable
class SuiteWithCommands(Protocol):
    def shell_command(
        self, cell: Cell, environment: Environment, arch: str | None, plain: Command
    ) -> Command:
        """`plain` with the variables that the suite's commands see."""


class PortableSuite(Suite, Protocol):
    def portable(self, built: Built, log: Path) -> Product:
        """The product again, in a form that needs nothing of its host but the C library and the driver."""
