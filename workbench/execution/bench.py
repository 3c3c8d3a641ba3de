"""Build a cell, hold a device, open the cell and execute cases. `run`, `gate` and `bisect` loop over this."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from workbench.errors import CellError, Unavailable
from workbench.execution import bundle, devices
from workbench.execution.compile import Builder
from workbench.execution.interface import Built, Probe, Session, Site, Suite
from workbench.execution.options import Options
from workbench.execution.store import Store
from workbench.expect import Expectations, agree, case_pattern, facts_of
from workbench.hashing import digest
from workbench.matrix import cells as matrix
from workbench.matrix.config import Config
from workbench.matrix.model import BUILT_IN_SUITES, Cell
from workbench.paths import cache_folder
from workbench.results.model import CaseResult
from workbench.runtimes.interface import Environment, Gpu, Notify
from workbench.runtimes.locks import building, hold_device, using_cache
from workbench.runtimes.process import stop_all
from workbench.runtimes.select import Runtimes

if TYPE_CHECKING:
    from workbench.execution.sparse_session import SparsePlan


def silent(_: str) -> None:
    pass


@dataclass(frozen=True)
class OpenCell:
    probe: Probe
    names: Sequence[str] | None
    """The selected cases; None if only running the suite shows them."""
    expectations: Expectations
    _session: Session
    _globs: Sequence[str]

    def check(self, names: Sequence[str] | None = None) -> Iterator[CaseResult]:
        """Execute and judge these cases, or all that are selected."""
        if self.names is None:
            wanted = case_pattern(self._globs or ["*"])
            results = (each for each in self._session.check(names) if wanted.match(each.name))
        else:
            declared = {
                name: self.expectations.unsupported(name) for name in (self.names if names is None else names)
            }
            yield from filter(None, declared.values())
            results = (
                each for each in self._session.check([name for name in declared if not declared[name]])
            )
        yield from map(self.expectations.judge, results)

    def launch(self, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
        return self._session.launch(names)


class Bench:
    """Safe to share between threads. As a context manager, it ends every process on an interruption."""

    def __init__(self, config: Config, options: Options) -> None:
        self.config, self.options = config, options
        self.cache = cache_folder(Path(options.cache_dir) if options.cache_dir else None)
        self.jobs = options.jobs or len(os.sched_getaffinity(0))
        self.runtimes = Runtimes(config, options.runtime, self.cache, options.offline or bool(options.bundle))
        self._store = Store(self.cache)
        self._slots = threading.Semaphore(self.jobs)
        self._bundles = bundle.find(Path(options.bundle), config.catalog) if options.bundle else {}
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self._exits.enter_context(using_cache(self.cache))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not issubclass(kind, Exception):
            stop_all()
        self._exits.close()

    def choose(self, patterns: Sequence[str] = (), tags: Sequence[str] = ()) -> list[Cell]:
        if self.options.bundle:
            cells = matrix.select([each.cell for each in self._bundles.values()], patterns, tags)
        else:
            cells = matrix.choose(self.config, patterns, tags)
        return matrix.on_device(cells, self.options.device)

    def resolve(self, name: str) -> list[Cell]:
        """The cells of one toolchain, whether or not the matrix has it."""
        if self.options.bundle:
            return self.choose([name])
        return matrix.on_device(matrix.resolve(self.config, name), self.options.device)

    @cached_property
    def plan(self) -> "SparsePlan":
        """Reads the user's matrices, so ask for it before anything slow starts."""
        from workbench.execution.sparse_session import SparsePlan
        from workbench.sparse.readers import find_inputs

        inputs = find_inputs(self.options.inputs, self.cache, self.options.offline)
        plan = SparsePlan(inputs, self.options.level, self.options.seed)
        plan.load()
        return plan

    def suite(self, cell: Cell) -> Suite:
        if cell.suite in BUILT_IN_SUITES:
            from workbench.execution.built_in_suite import BuiltInSuite

            return BuiltInSuite(self.plan, self.builder)
        from workbench.suites.commands.suite import CommandSuite

        return CommandSuite(self.config, cell.suite, self.cache)

    def builder(self, cell: Cell, environment: Environment, log: Path) -> Builder:
        return Builder(cell, environment, self._store, self._slots, log)

    def case_names(self, cell: Cell) -> list[str] | None:
        names, wanted = self.suite(cell).case_names(cell), case_pattern(self.options.cases or ["*"])
        return None if names is None else [name for name in names if wanted.match(name)]

    def environment(
        self, cell: Cell, log: Path, notify: Notify = silent, bundling: bool = False
    ) -> Environment:
        runtime = self.runtimes.choose(cell.toolchain, isolated=cell.suite not in BUILT_IN_SUITES)
        needs = replace(self.suite(cell).needs(cell), bundling=bundling and cell.toolchain.vendor == "cuda")
        return runtime.prepare(cell.toolchain, needs, log, notify)

    def build(self, cell: Cell, log: Path, notify: Notify = silent, bundling: bool = False) -> Built:
        """Raises `CellError` if it does not compile, and `Unavailable` if its toolchain cannot be had."""
        if self.options.bundle:
            notify("unpacking")
            return self._bundles[cell.id].unpack(cell, self._store, self.runtimes.bare({}))
        environment = self.environment(cell, log, notify, bundling)
        notify("compiling")
        arch = devices.architecture(cell, self.options.gpus, self.config.catalog)
        compiler = self.builder(cell, environment, log).compiler_version()
        if cell.toolchain.release and (cell.toolchain.image or cell.toolchain.on_host) and not compiler:
            raise Unavailable(
                f"no compiler in it tells its version, so {cell.toolchain.name} cannot be confirmed. "
                "Give the row an `image` or `activate` that has the toolkit's compiler."
            )
        _check_versions(environment.versions, compiler)
        product = self.suite(cell).build(cell, environment, arch, log)
        return Built(cell, environment, product, arch, {**environment.versions, **compiler})

    def gpus(self, cell: Cell, arch: str | None = None) -> list[Gpu]:
        """Those that can run the cell. Raises `Unavailable` if it wants one and there is none."""
        return devices.usable_gpus(cell, self.options.gpus, arch or cell.arch)

    def hold(self, *builts: Built, notify: Notify = silent) -> AbstractContextManager[Sequence[Gpu]]:
        """Lock one device that can run all of these, against every other measurement on this host."""
        if all(built.cell.device == "none" for built in builts):
            return nullcontext(())
        if all(built.cell.device == "cpu" and not self._is_timed(built.cell) for built in builts):
            return self._share_cpu()
        first, *others = (self.gpus(built.cell, built.arch) for built in builts)
        common = [gpu for gpu in first if all(gpu in each for each in others)]
        if not common and any((first, *others)):
            raise Unavailable(
                f"no one device here runs both {' and '.join(built.cell.id for built in builts)}."
            )
        return hold_device(common, max(built.cell.gpus for built in builts), notify)

    @contextmanager
    def _share_cpu(self) -> Iterator[Sequence[Gpu]]:
        """Checks that time nothing may overlap each other, as builds do."""
        with building():
            yield ()

    def _is_timed(self, cell: Cell) -> bool:
        return cell.suite not in BUILT_IN_SUITES or self.plan.times_any(self.case_names(cell) or ())

    @contextmanager
    def open(self, built: Built, gpus: Sequence[Gpu], logs: Path) -> Iterator[OpenCell]:
        """Raises `Unavailable` if the cell finds no device, `CellError` if it is not what the lock says."""
        cell, scratch_root = built.cell, self.cache / "scratch"
        # Drivers name each entry for the kernel's own code, so an edit elsewhere keeps it.
        kernels = self.cache / "builds" / f"jit-{digest(built.environment.fingerprint)}"
        for folder in (scratch_root, kernels, logs):
            folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch_root, ignore_cleanup_errors=True) as scratch:
            site = Site(
                cell,
                built.environment,
                built.product,
                gpus,
                Path(scratch),
                logs,
                kernels,
                self._is_timed(cell),
            )
            with closing(self.suite(cell).open(site)) as session:
                probe = session.probe()
                if probe.kind != cell.device:
                    raise Unavailable(
                        f"it asks for a {cell.device} and found a {probe.kind} ({probe.device}). "
                        "`workbench doctor` checks drivers and passthrough."
                    )
                _check_versions(built.promised, probe.versions)
                expectations = self.expectations(built, probe)
                yield OpenCell(probe, self.case_names(cell), expectations, session, self.options.cases)

    def expectations(self, built: Built, probe: Probe | None) -> Expectations:
        return Expectations(built.cell, facts_of(built.cell, built.promised, probe), self.config.file.expect)


def _check_versions(promised: Mapping[str, str], found: Mapping[str, str]) -> None:
    for component in promised.keys() & found.keys():
        if not agree(promised[component], found[component]):
            raise CellError(
                f"it has {component} {found[component]}, where {promised[component]} was promised. "
                "Correct the row's release or its library path, or install afresh with `workbench clean`."
            )
