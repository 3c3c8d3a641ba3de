"""What a build is asked, and what it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workbench.build.relocation import Relocation
from workbench.build.slots import CompilerSlots
from workbench.errors import CellError
from workbench.matrix.model import Cell
from workbench.results.build import BuildEvidence
from workbench.results.diagnostics import Diagnostic
from workbench.runtimes.interface import Environment


@dataclass(frozen=True)
class BuildRequest:
    cell: Cell
    """Whose toolchain compiles."""
    environment: Environment
    arch: str | None
    log: Path
    owner: Cell
    """Who will run the product: `cell`, except under `gate --prebuilt`."""
    slots: CompilerSlots
    relocation: Relocation | None = None
    """Apply it to the product, which must then be one that no other cell uses."""


@dataclass(frozen=True)
class Product:
    """A finished build."""

    folder: Path
    fingerprint: str
    """Changes with the sources, the flags and the environment."""
    argv: tuple[str, ...] = ()
    """Starts the runner, for suites that have one."""
    env: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    """Lines of the compiler's output, as it printed them."""
    diagnostics: tuple[Diagnostic, ...] = ()
    files: tuple[Path, ...] | None = None
    """What the compilers made, under `folder`. None if they ran elsewhere, as for a bundle."""
    cpu_seconds: float | None = None
    """None unless all of it was compiled just now."""


class BuildFailed(CellError):
    def __init__(self, message: str, diagnostics: tuple[Diagnostic, ...]) -> None:
        super().__init__(message)
        self.evidence = BuildEvidence(diagnostics=diagnostics, failed=True)


@dataclass(frozen=True)
class Built:
    """A cell with its product, ready to be opened on a device."""

    cell: Cell
    environment: Environment
    product: Product
    arch: str | None
    promised: Mapping[str, str]
    """Versions that the cell must report from the inside."""
    toolkit: Path | None = None
    """Under `gate --prebuilt`: the folder that the vendor's libraries must be loaded from."""
