"""The stages of one cell: prepare its toolchain, build it, hold a device, and open it there."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec

from workbench.build import bundle
from workbench.build.builder import Builder
from workbench.build.evidence import foreign_compiler, inventory_of, why_not_compiled
from workbench.build.product import BuildFailed, BuildRequest, Built
from workbench.build.relocation import Relocation
from workbench.build.slots import CompilerSlots
from workbench.build.tools_inside import confirm_axes
from workbench.build.tools_used import require_named_compilers, require_pinned_packages
from workbench.cache import Cache, ContentStore
from workbench.errors import CellError, Unavailable
from workbench.execution import devices
from workbench.execution.loaded_libraries import LoggingEnvironment
from workbench.execution.options import Options
from workbench.expect import Expectations, facts_of, with_row_facts
from workbench.globs import case_pattern
from workbench.hashing import digest
from workbench.matrix.cells import on_device, resolve, select
from workbench.matrix.config import Config
from workbench.matrix.features import Facts, agree
from workbench.matrix.model import Cell
from workbench.matrix.toolchains import architecture_problem
from workbench.paths import cache_folder
from workbench.results.build import BuildEvidence
from workbench.results.model import CaseResult
from workbench.runtimes.interface import Environment, Needs, Notify, Pin
from workbench.runtimes.locks import building, hold_device
from workbench.runtimes.process import stop_all
from workbench.runtimes.row_needs import with_row
from workbench.runtimes.select import Runtimes
from workbench.suites.interface import Probe, Session, Site
from workbench.suites.registry import Suites
from workbench.vendors.records import Gpu


def silent(_: str) -> None:
    pass


@dataclass(frozen=True)
class OpenCell:
    probe: Probe
    facts: Facts
    names: Sequence[str] | None
    """The selected cases; None if only running the suite shows them."""
    _expectations: Expectations
    _session: Session
    _globs: Sequence[str]

    def check(self, names: Sequence[str] | None = None) -> Iterator[CaseResult]:
        """Execute and judge these cases, or all that are selected."""
        if self.names is None:
            wanted = case_pattern(self._globs or ["*"])
            for result in self._session.check(names):
                if wanted.match(result.name):
                    yield self._expectations.judge(result)
            return
        to_run = []
        for name in self.names if names is None else names:
            if declared := self._expectations.unsupported(name):
                yield declared
            else:
                to_run.append(name)
        # Each failure ends its process, and one that shared a process is tried again alone. In a row at the
        # end, the expected ones are alone from the start, and can harm no healthy case.
        to_run.sort(key=self._expectations.may_fail)
        yield from map(self._expectations.judge, self._session.check(to_run))

    def launch(self, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
        return self._session.launch(names)


class Stages:
    """Safe to share between threads. As a context manager, it ends every process on an interruption."""

    def __init__(self, config: Config, options: Options) -> None:
        self.config, self.options = config, options
        self.cache = Cache(cache_folder(Path(options.cache_dir) if options.cache_dir else None))
        self.jobs = options.jobs or len(os.sched_getaffinity(0))
        self.runtimes = Runtimes(
            config, options.runtime, self.cache.root, options.offline or bool(options.bundle)
        )
        self.bundles = bundle.find(Path(options.bundle), config.catalog) if options.bundle else {}
        self.suites = Suites(
            config,
            self.cache,
            self.builder,
            inputs=options.inputs,
            level=options.level,
            seed=options.seed,
            offline=options.offline,
        )
        self._store = ContentStore(self.cache)
        self.slots = CompilerSlots(self.jobs)
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self._exits.enter_context(self.cache.in_use())
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not issubclass(kind, Exception):
            stop_all()
        self._exits.close()

    def resolve(self, name: str) -> list[Cell]:
        """The cells of one toolchain, whether or not the matrix has it."""
        if self.options.bundle:
            cells = select([found.cell for found in self.bundles.values()], [name])
        else:
            cells = resolve(self.config, name)
        return on_device(cells, self.options.device)

    def builder(self, cell: Cell, environment: Environment, log: Path) -> Builder:
        return Builder(cell, environment, self._store, self.slots, log)

    def case_names(self, cell: Cell) -> list[str] | None:
        """Those that `--cases` selects. None if only running the suite shows them."""
        names = self.suites.of(cell).case_names(cell)
        if names is None:
            return None
        return list(filter(case_pattern(self.options.cases or ["*"]).match, names))

    def needs(self, cell: Cell) -> Needs:
        return with_row(self.suites.of(cell).needs(cell), cell)

    def environment(
        self, cell: Cell, log: Path, notify: Notify = silent, bundling: bool = False
    ) -> Environment:
        suite = self.suites.of(cell)
        runtime = self.runtimes.choose(cell.toolchain, isolated=suite.is_isolated)
        links_statically = bundling and cell.toolchain.record.bundling.static_link is not None
        needs = replace(self.needs(cell), bundling=links_statically)
        return runtime.prepare(cell.toolchain, needs, log, notify)

    def require_buildable(self, cell: Cell) -> None:
        """A gate's side takes its architecture from the other's row, so it may be one that it has lost."""
        if problem := architecture_problem(cell.toolchain, cell.arch, self.config.catalog):
            raise CellError(problem)

    def build(self, cell: Cell, log: Path, notify: Notify = silent, bundling: bool = False) -> Built:
        """Raises `CellError` if it does not compile, and `Unavailable` if its toolchain cannot be had."""
        if self.options.bundle:
            notify("unpacking")
            return self.bundles[cell.id].unpack(cell, self._store, self.runtimes.bare({}))
        if cell.built_by:
            return self._borrow(cell, cell.built_by, log, notify)
        environment, versions = self._confirmed_environment(cell, log, notify, bundling)
        notify("compiling")
        arch = devices.architecture(cell, self.options.gpus, self.config.catalog)
        try:
            product = self.suites.of(cell).build(BuildRequest(cell, environment, arch, log, cell, self.slots))
        except BuildFailed as failure:
            built_with = _built_with(self.builder(cell, environment, log), environment, versions, arch)
            failure.evidence = msgspec.structs.replace(
                failure.evidence, versions=built_with, row_arch=cell.arch
            )
            raise
        return Built(cell, environment, product, arch, versions)

    def evidence(self, built: Built, log: Path) -> BuildEvidence:
        """What a finished build shows. Raises `Unavailable` if it is not the build that was meant."""
        cell, product = built.cell, built.product
        # A bundle was compiled elsewhere, and a borrowed product by the other side.
        if product.files is None or cell.built_by:
            return BuildEvidence()
        require_pinned_packages(self._pins(cell), product.files, product.folder)
        builder = self.builder(cell, built.environment, log)
        inventory, own = inventory_of(product.files, product.folder, self._store), builder.producer_version()
        require_named_compilers(cell.toolchain, built.promised, product.files, bool(inventory.kernels))
        not_compiled = why_not_compiled(inventory, cell.toolchain, own)
        # Outside a container, a path that a build spells out can lead to any toolkit of this host.
        if (
            built.environment.runtime == "local"
            and inventory.kernels
            and foreign_compiler(inventory, cell.toolchain, own)
        ):
            raise Unavailable(not_compiled)
        if not inventory.kernels and (source := self.suites.of(cell).file_with_kernels(cell)):
            title = cell.toolchain.record.title
            raise Unavailable(
                f"{source} defines a kernel, and the build left no compiled one. Check that the build turns "
                f"{title} on, and keeps its objects or libraries. If it is meant to leave none, give its row "
                'env = { WORKBENCH_NO_KERNELS = "1" }.'
            )
        return BuildEvidence(
            diagnostics=product.diagnostics,
            inventory=inventory,
            not_compiled=not_compiled,
            cpu_seconds=product.cpu_seconds,
            versions=_built_with(builder, built.environment, built.promised, built.arch),
            row_arch=cell.arch,
        )

    def gpus(self, cell: Cell, arch: str | None = None) -> list[Gpu]:
        """Those that can run the cell. Raises `Unavailable` if it wants one and there is none."""
        return devices.usable_gpus(cell, self.options.gpus, arch or cell.arch)

    def turns(self, cell: Cell) -> list[Sequence[str] | None]:
        """The cases to run in each turn on the device; None for all.

        A CPU can check several cells at once, so its cells have it alone only for the cases that are timed.
        """
        names, suite = self.case_names(cell), self.suites.of(cell)
        if names is None or cell.device != "cpu":
            return [None]
        untimed: list[str] = []
        timed: list[str] = []
        for name in names:
            turn = timed if suite.is_timed([name]) else untimed
            turn.append(name)
        return [untimed, timed] if untimed and timed else [None]

    def hold(
        self, *builts: Built, notify: Notify = silent, turn: Sequence[str] | None = None
    ) -> AbstractContextManager[Sequence[Gpu]]:
        """Lock one device that can run all of these, against every other measurement on this host."""
        cells = [built.cell for built in builts]
        if all(cell.device == "none" for cell in cells):
            return nullcontext(())
        if all(cell.device == "cpu" and not self._is_timed(cell, turn) for cell in cells):
            return _share_cpu(notify)
        first, *others = (self.gpus(built.cell, built.arch) for built in builts)
        common = [gpu for gpu in first if all(gpu in usable for usable in others)]
        if not common and any((first, *others)):
            raise Unavailable(f"no one device here runs both {' and '.join(cell.id for cell in cells)}.")
        return hold_device(common, max(cell.gpus for cell in cells), notify)

    @contextmanager
    def open(
        self,
        built: Built,
        gpus: Sequence[Gpu],
        logs: Path,
        timing: bool = False,
        turn: Sequence[str] | None = None,
    ) -> Iterator[OpenCell]:
        """Raises `Unavailable` if the cell finds no device, `CellError` if it is not what the lock says.

        `timing` is for a cell that has been checked already.
        """
        cell = built.cell
        # Drivers name each entry for the kernel's own code, so an edit elsewhere keeps it.
        kernel_cache = self.cache.builds / f"jit-{digest(built.environment.fingerprint)}"
        for folder in (kernel_cache, logs):
            folder.mkdir(parents=True, exist_ok=True)
        with self.cache.scratch() as scratch:
            logging = None
            if cell.built_by and not timing:
                logging = LoggingEnvironment(built, scratch / "libraries")
            environment = logging or built.environment
            timed = self._is_timed(cell, turn)
            site = Site(cell, environment, built.product, gpus, scratch, logs, kernel_cache, timed)
            with closing(self.suites.of(cell).open(site)) as session:
                probe = session.probe()
                _require_device_kind(cell, probe)
                _require_versions(built.promised, probe.versions)
                facts = self.facts(built, probe)
                expectations = self.expectations(cell, facts)
                yield OpenCell(probe, facts, self.case_names(cell), expectations, session, self.options.cases)
            if logging:
                logging.require_own_libraries()

    def facts(self, built: Built, probe: Probe | None) -> Facts:
        cell = built.cell
        if probe is None:
            return with_row_facts(facts_of(cell.toolchain, built.promised), cell)
        versions, features = {**built.promised, **probe.versions}, {probe.kind, *probe.features}
        facts = facts_of(cell.toolchain, versions, features, self.suites.of(cell).lists_its_libraries)
        return with_row_facts(facts, cell)

    def expectations(self, cell: Cell, facts: Facts) -> Expectations:
        suite = self.suites.of(cell)
        tables = [*self.config.file.expect, *suite.expectations()]
        return Expectations(cell.names, facts, tables, suite.known_faults())

    def _pins(self, cell: Cell) -> Sequence[Pin]:
        return self.needs(cell).pins if cell.versions else ()

    def _is_timed(self, cell: Cell, turn: Sequence[str] | None) -> bool:
        return self.suites.of(cell).is_timed(turn or self.case_names(cell))

    def _confirmed_environment(
        self, cell: Cell, log: Path, notify: Notify, bundling: bool = False
    ) -> tuple[Environment, dict[str, str]]:
        """With the versions that it has, once its compiler has shown itself to be the release's."""
        toolchain, environment = cell.toolchain, self.environment(cell, log, notify, bundling)
        builder = self.builder(cell, environment, log)
        compiler = builder.compiler_version()
        if toolchain.release and (toolchain.image or toolchain.on_host) and not compiler:
            raise Unavailable(
                f"no compiler in it tells its version, so {toolchain.name} cannot be confirmed. "
                "Give the row an `image` or `activate` that has the toolkit's compiler."
            )
        _require_versions(environment.versions, compiler)
        own = toolchain.release_compiler
        for variable, version in builder.compilers_in_variables().items():
            if not agree(version, compiler.get(own.component, version)):
                raise Unavailable(
                    f"its row's {variable} leads to {own.program} {version}, which is not "
                    f"{toolchain.name}'s. Remove it from `env`, or give each release a row of its own."
                )
        of_its_axes = confirm_axes(toolchain, builder, self._pins(cell))
        return environment, {**environment.versions, **compiler, **of_its_axes}

    def _borrow(self, cell: Cell, maker: Cell, log: Path, notify: Notify) -> Built:
        """`maker`'s toolchain compiles, and the product runs in `cell`'s."""
        old, _ = self._confirmed_environment(maker, log, notify)
        new, _ = self._confirmed_environment(cell, log, notify)
        toolkit, relocation = self.builder(cell, new, log).toolkit_folder(), None
        if old.runtime == new.runtime == "local" and not maker.toolchain.on_host:
            old_toolkit = self.builder(maker, old, log).toolkit_folder()
            if old_toolkit and toolkit and old_toolkit != toolkit:
                relocation = Relocation.between(old_toolkit, toolkit)
        notify("compiling")
        arch = devices.architecture(maker, self.options.gpus, self.config.catalog)
        product = self.suites.of(cell).build(
            BuildRequest(maker, old, arch, log, cell, self.slots, relocation)
        )
        compiled_in = cell.toolchain.record.compiled_in
        promised = {name: version for name, version in new.versions.items() if name not in compiled_in}
        return Built(cell, new, product, arch, promised, toolkit)


@contextmanager
def _share_cpu(notify: Notify) -> Iterator[Sequence[Gpu]]:
    """Checks that time nothing may overlap each other, as builds do."""
    with building(notify):
        yield ()


def _require_device_kind(cell: Cell, probe: Probe) -> None:
    if probe.kind != cell.device:
        raise Unavailable(
            f"it asks for a {cell.device} and found a {probe.kind} ({probe.device}). "
            "`workbench doctor` checks drivers and passthrough."
        )


def _built_with(
    builder: Builder, environment: Environment, promised: Mapping[str, str], arch: str | None
) -> dict[str, str]:
    versions = {**promised, **environment.packages}
    if "gcc" not in versions:
        versions |= builder.host_compiler_version()
    return versions | ({"arch": arch} if arch else {})


def _require_versions(promised: Mapping[str, str], found: Mapping[str, str]) -> None:
    for component in promised.keys() & found.keys():
        if not agree(promised[component], found[component]):
            raise CellError(
                f"it has {component} {found[component]}, where {promised[component]} was promised. "
                "Correct the row's release or its library path, or install afresh with `workbench clean`."
            )
