"""What a cell's build shows, with or without a device. Stored as `build.json` beside the cell's cases."""

import msgspec

from workbench.results.diagnostics import Diagnostic
from workbench.results.kernels import Inventory


class BuildEvidence(msgspec.Struct, frozen=True, kw_only=True):
    diagnostics: tuple[Diagnostic, ...] = ()
    inventory: Inventory | None = None
    """None if the build failed, or came in a bundle."""
    failed: bool = False
    not_compiled: str | None = None
    """Why its files do not show that the toolchain's own compiler made any of them."""
    cpu_seconds: float | None = None
    """None unless everything was compiled in this run, with no cache's help."""
    versions: dict[str, str] = {}
    """Of the compilers and libraries that it was built with."""
    row_arch: str | None = None

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        """Why it did not build."""
        return tuple(found for found in self.diagnostics if found.severity == "error" and not found.tolerated)
