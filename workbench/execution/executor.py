"""The one way to run cells. `run`, `build`, `gate`, `bisect` and `branches verify` all come through here."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from workbench.build import bundle
from workbench.errors import Unavailable, UsageError
from workbench.execution import devices
from workbench.execution.folders import require_same_plan, start_run
from workbench.execution.options import Options
from workbench.execution.schedule import Schedule, Watcher
from workbench.execution.stages import OpenCell, Stages
from workbench.matrix import cells as matrix
from workbench.matrix.config import Config
from workbench.matrix.matching import pair_cells
from workbench.matrix.model import Cell
from workbench.matrix.selection import Selection
from workbench.matrix.sides import Pair, plan_pairs
from workbench.results.folder import RunFolder
from workbench.results.model import Run
from workbench.runtimes.interface import Command
from workbench.suites.interface import SuiteWithCommands
from workbench.vendors.records import Gpu


@dataclass(frozen=True)
class SideBySide:
    """Two cells, open on one device that nothing else of ours uses."""

    baseline: OpenCell
    candidate: OpenCell
    gpus: Sequence[Gpu]


class Executor:
    """Use it as a context manager: it keeps `clean` away, and ends every process on an interruption."""

    def __init__(self, config: Config, options: Options, watcher: Watcher) -> None:
        self.config, self.watcher = config, watcher
        self._options = options
        self._stages = Stages(config, options)
        self._not_gated: list[Cell] = []

    def __enter__(self) -> Self:
        self._stages.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._stages.__exit__(kind, *details)

    def choose(self, selection: Selection) -> list[Cell]:
        if self._options.bundle:
            cells = selection.among([found.cell for found in self._stages.bundles.values()])
        else:
            cells = selection.of(self.config)
        return matrix.on_device(cells, self._options.device)

    def pairs(
        self, baseline: str, candidate: str, prebuilt: bool = False, each_architecture: bool = True
    ) -> list[Pair]:
        """The cells that a gate between these two names compares. `start` notes those that it cannot."""
        if self._options.bundle:
            if prebuilt:
                raise UsageError(
                    "a bundle carries its own libraries, so --prebuilt cannot swap them; drop one."
                )
            old, new = (self.resolve(name) for name in (baseline, candidate))
            pairs = pair_cells(old, new, baseline, candidate)
            for pair in pairs:
                self._require_like_bundles(pair, candidate)
            return pairs
        pairing = plan_pairs(
            self.config, baseline, candidate, prebuilt, self._options.device, each_architecture
        )
        self._not_gated = pairing.left_out
        return pairing.pairs

    def resolve(self, name: str) -> list[Cell]:
        """The cells of one toolchain, whether or not the matrix has it."""
        return self._stages.resolve(name)

    def builds_the_project(self, cell: Cell) -> bool:
        return "project" in self._stages.suites.of(cell).sources()

    def start(
        self, cells: Sequence[Cell], out: Path | None, kind: str = "runs", selection: Selection | None = None
    ) -> RunFolder:
        """A new run folder with its plan: `out`, or one under `.workbench/KIND`."""
        words = []
        if selection and {cell.id for cell in self._all_cells()} - {cell.id for cell in cells}:
            words = selection.words()
        if selection is not None and (absent := self._cells_without_a_bundle()):
            words.append(f"(no bundle for {', '.join(absent)})")
        if self._not_gated:
            words.append(f"(not {', '.join(cell.id for cell in self._not_gated)}, with no counterpart)")
        words += [f"--cases {shlex.quote(glob)}" for glob in self._options.cases]
        if self._options.device:
            words.append(f"--device {self._options.device}")
        return start_run(self._stages, cells, out, kind, words)

    def run(
        self, cells: Sequence[Cell], folder: RunFolder, slurm: bool = False, repeat: Sequence[str] = ()
    ) -> Run:
        """Build and run `cells`. Those that `folder` already has results for are finished, not repeated.

        `repeat` is the command that runs a cell again if `run CELL` would not give the same cell.
        """
        require_same_plan(self._stages, cells, folder)
        schedule = Schedule
        if slurm:
            from workbench.execution.slurm import SlurmSchedule

            schedule = SlurmSchedule
        with folder.writing():
            schedule(self._stages, folder, self.watcher, repeat).run(cells)
            return folder.conclude()

    def build(
        self, cells: Sequence[Cell], out: Path | None, selection: Selection, bundles: Path | None = None
    ) -> Run:
        """Compile only, into a new run folder. With `bundles`, also pack each cell into that folder."""
        if bundles:
            for cell in cells:
                if not self._stages.suites.of(cell).can_be_bundled:
                    raise UsageError(
                        f"{cell.id} needs its whole environment, so it cannot be bundled. Select '*/sparse', "
                        "and take other suites to an offline host with a registry or a shared --cache-dir."
                    )
            bundle.prepare_folder(bundles, cells)
        folder = self.start(cells, out, "builds", selection)
        with folder.writing():
            Schedule(self._stages, folder, self.watcher).build(cells, bundles)
            return folder.conclude()

    @contextmanager
    def side_by_side(self, pair: Pair, folder: RunFolder) -> Iterator[SideBySide]:
        """Open two cells that have been run already, to time them against each other."""
        stages = self._stages
        old, new = (stages.build(cell, folder.logs(cell.id) / "build.log") for cell in pair)
        with ExitStack() as opened:
            gpus = opened.enter_context(
                stages.hold(old, new, notify=lambda text: self.watcher.stage("timing", text))
            )
            baseline, candidate = (
                opened.enter_context(stages.open(built, gpus, folder.logs(built.cell.id) / name, timing=True))
                for built, name in ((old, "timing-baseline"), (new, "timing-candidate"))
            )
            if baseline.probe.device != candidate.probe.device:
                raise Unavailable(
                    f"one side ran on {baseline.probe.device} and the other on {candidate.probe.device}, "
                    "which are not comparable. Give both the same --device."
                )
            yield SideBySide(baseline, candidate, gpus)

    def prepare_shell(self, cell: Cell) -> Callable[[Sequence[str]], int]:
        """Installs the toolchain, and returns a function that runs a command in it on this terminal."""
        log = self._stages.cache.log("shell")
        environment = self._stages.environment(cell, log, lambda text: self.watcher.stage(cell.id, text))

        def shell(argv: Sequence[str]) -> int:
            try:
                gpus = self._stages.gpus(cell)[: cell.gpus]
            except Unavailable as error:
                print(f"No GPU is passed through: {error}", file=sys.stderr)
                gpus = []
            here, env = Path.cwd(), {"TERM": os.environ.get("TERM", "dumb"), **cell.env}
            command = Command(argv, here, env, writable=[here], gpus=gpus)
            suite = self._stages.suites.of(cell)
            if isinstance(suite, SuiteWithCommands):
                arch = devices.architecture(cell, self._options.gpus, self.config.catalog)
                command = suite.shell_command(cell, environment, arch, command)
            return environment.shell(command)

        return shell

    def _require_like_bundles(self, pair: Pair, candidate: str) -> None:
        """A bundle cannot be built again for the other side's architecture, as a row is."""
        old, new = (self._stages.bundles[cell.id].manifest for cell in pair)
        is_meant = new.arch is not None and new.arch in candidate
        if old.vendor == new.vendor and old.arch != new.arch and not is_meant:
            raise Unavailable(
                f"{pair[0].id} was built for {old.arch} and {pair[1].id} for {new.arch}. "
                "Bundle both from rows with one `arch`. If you mean to change it, give the candidate's row "
                "an `arch`, and put that in its name."
            )

    def _cells_without_a_bundle(self) -> list[str]:
        if not (self._options.bundle and self.config.path):
            return []
        return [cell.id for cell in matrix.expand(self.config) if cell.id not in self._stages.bundles]

    def _all_cells(self) -> list[Cell]:
        if self._options.bundle:
            return [found.cell for found in self._stages.bundles.values()]
        return matrix.planned(self.config)


def run_cells(
    config: Config,
    cells: Sequence[Cell],
    options: Options,
    watcher: Watcher,
    out: Path | None = None,
    selection: Selection | None = None,
) -> Run:
    """Build and run `cells` in a new run folder."""
    with Executor(config, options, watcher) as executor:
        return executor.run(cells, executor.start(cells, out, selection=selection))
