"""Which `Suite` a cell has. Nothing outside this package tells one suite from another."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.build.builder import Builder
from workbench.cache import Cache
from workbench.matrix.config import Config
from workbench.matrix.model import Cell
from workbench.paths import KERNELS
from workbench.runtimes.interface import Environment
from workbench.runtimes.sources import effective_sources
from workbench.snapshot import Snapshot, take_snapshot
from workbench.suites.commands.varied import require_a_reader
from workbench.suites.interface import Suite

if TYPE_CHECKING:
    from workbench.suites.sparse.case import Level
    from workbench.suites.sparse.plan import SparsePlan


class Suites:
    """What all cells of one command share is read once: the user's matrices, and the project's files."""

    def __init__(
        self,
        config: Config,
        cache: Cache,
        builder: Callable[[Cell, Environment, Path], Builder],
        *,
        inputs: Sequence[str] = (),
        level: "Level" = "default",
        seed: int = 0,
        offline: bool = False,
    ) -> None:
        self._config, self._cache, self._builder = config, cache, builder
        self._inputs, self._level, self._seed, self._offline = inputs, level, seed, offline
        self.snapshot: Snapshot | None = None
        """Taken when it is first needed, unless the caller has one."""

    def of(self, cell: Cell) -> Suite:
        # Imported here, so that a user's suite starts without NumPy.
        if table := self._config.file.suite.get(cell.suite):
            from workbench.suites.commands.suite import CommandSuite

            return CommandSuite(cell.suite, table, self._project_snapshot, self._cache)
        from workbench.suites.sparse.suite import CupySuite, NativeSuite

        return (CupySuite if cell.suite == "cupy" else NativeSuite)(self.sparse_plan, self._builder)

    def require_variables_read(self, cells: Sequence[Cell]) -> None:
        """A row's suites share its `vary`, so it is enough that one of them reads a variable."""
        tables = self._config.file.suite
        names = {name for cell in cells if cell.suite in tables for name, _ in cell.vary}
        for name in sorted(names):
            rows = [row for row in self._config.file.matrix if name in row.vary or name in row.env]
            suites = {suite for row in rows for suite in row.suite} | {cell.suite for cell in cells}
            own = [table for suite, table in tables.items() if suite in suites]
            require_a_reader(name, own, self._project_snapshot())

    @cached_property
    def sparse_plan(self) -> "SparsePlan":
        from workbench.suites.sparse.inputs import find_inputs
        from workbench.suites.sparse.plan import SparsePlan
        from workbench.suites.sparse.trial_store import TrialStore

        inputs = find_inputs(self._inputs, self._cache.root, self._offline, effective_sources(self._config))
        plan = SparsePlan(inputs, self._level, self._seed, TrialStore(self._cache.trials))
        plan.load()
        return plan

    def _project_snapshot(self) -> Snapshot:
        if self.snapshot is None:
            self.snapshot = take_snapshot(self._config.root, self._cache.root)
        return self.snapshot


def is_isolated(config: Config, cell: Cell) -> bool:
    """`Suite.is_isolated`, for a caller that will run nothing and should not wait for matrices to be read."""
    return cell.suite in config.file.suite


def builds_sources_in(folder: Path, config: Config, cell: Cell) -> bool:
    """A built-in suite compiles workbench's own kernels, which are in no other project."""
    return cell.suite in config.file.suite or KERNELS.is_relative_to(folder)
