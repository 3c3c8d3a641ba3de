"""Build a user's suite in a private copy of the project."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from workbench.build.product import BuildRequest, Product
from workbench.cache import Cache
from workbench.errors import Unavailable
from workbench.expect import NO_KNOWN_FAULTS, KnownFaults
from workbench.files import write_atomically
from workbench.hashing import digest
from workbench.matrix.model import Cell
from workbench.matrix.suite_table import UserSuite
from workbench.runtimes.host_fingerprint import dependencies_fingerprint
from workbench.runtimes.interface import Command, Environment, Needs
from workbench.runtimes.locks import waiting
from workbench.runtimes.recipes import packages_for_includes
from workbench.snapshot import Snapshot
from workbench.suites.commands.building import BuildNotes, run_build
from workbench.suites.commands.ccache import with_ccache
from workbench.suites.commands.jobs import jobs_variables
from workbench.suites.commands.kernel_sources import file_with_kernels, has_sources, only_checks_syntax
from workbench.suites.commands.links import require_links_to_lead_somewhere, require_whole_copy
from workbench.suites.commands.python_environment import make_venv
from workbench.suites.commands.session import CommandSession
from workbench.suites.commands.toolkit_calls import require_toolkit_calls
from workbench.suites.commands.workspace import Workspace, tidy
from workbench.suites.interface import Site

_WORKSPACE_LAYOUT = 3
"""Raise it when a workspace that an earlier release made can no longer be used."""


class CommandSuite:
    is_isolated = True
    can_be_bundled = False
    lists_its_libraries = False

    def __init__(self, name: str, table: UserSuite, snapshot: Callable[[], Snapshot], cache: Cache) -> None:
        self._name, self._table, self._snapshot, self._cache = name, table, snapshot, cache

    def needs(self, cell: Cell) -> Needs:
        packages = with_ccache(self._table.packages)
        for package, headers in packages_for_includes(cell.toolchain).items():
            is_listed = any(spec.startswith(package) for spec in packages)
            if not is_listed and any(re.match(headers, name) for name in self._snapshot().includes):
                packages = (*packages, package)
        return Needs(packages, self._table.pip, untrimmed=True)

    def is_timed(self, names: Sequence[str] | None) -> bool:
        """Even tests may time themselves, or fill the device's memory."""
        return True

    def sources(self) -> dict[str, str]:
        return {"project": self._snapshot().digest}

    def inputs_digest(self) -> str:
        return ""

    def file_with_kernels(self, cell: Cell) -> str | None:
        return file_with_kernels(cell, self._table, self._snapshot())

    def must_leave_files(self, cell: Cell) -> bool:
        return has_sources(self._snapshot()) and not only_checks_syntax(cell, self._table)

    def expectations(self) -> tuple[()]:
        return ()

    def known_faults(self) -> KnownFaults:
        return NO_KNOWN_FAULTS

    def case_names(self, cell: Cell) -> None:
        return None

    def own_cases(self, names: Sequence[str]) -> None:
        return None

    def build(self, request: BuildRequest) -> Product:
        """Any change builds in an empty folder. It is the compiler cache that makes this incremental."""
        cell, environment, table, snapshot = request.cell, request.environment, self._table, self._snapshot()
        if cell.device == "none" and not table.build:
            raise Unavailable(f"it is to be compiled only, and [suite.{self._name}] has no `build` command.")
        is_local = environment.runtime == "local"
        require_whole_copy(snapshot, is_local, is_tested=cell.device != "none")
        variables = _variables(cell, request.arch)
        outside = self._host_dependencies(cell) if is_local else ""
        inputs = (environment.fingerprint, outside, variables, table.build, table.network, request.relocation)
        key = digest(
            _WORKSPACE_LAYOUT, *inputs, snapshot.digest_of(list(snapshot.files.keys() - snapshot.our_outputs))
        )
        slot = digest(bytes(snapshot.root), request.owner.id, environment.runtime)[:16]
        workspace = Workspace(self._cache.suites / slot / key[:16])

        cpu_seconds = None

        def make() -> bool:
            nonlocal cpu_seconds
            changed = snapshot.copy_to(workspace.sources)
            if edited := [name for name in changed if name not in snapshot.by_products]:
                raise Unavailable(
                    f"{edited[0]} changed after the run began, so its cells would test different sources. "
                    "Run it again; if the run itself writes that file, have git ignore it."
                )
            make_venv(environment, workspace, variables, snapshot.root)
            notes = BuildNotes()
            if table.build:
                notes, cpu_seconds = run_build(
                    self._name, table, request, workspace, variables, snapshot, self._cache
                )
            write_atomically(workspace.notes, msgspec.json.encode(notes))
            if request.relocation:
                request.relocation.apply(workspace.folder)
            return not changed

        with self._alone(slot), request.log.open("a", encoding="utf-8") as log:
            try:
                # Nothing keeps a local build from writing outside its workspace.
                workspace.ensure(make, only_if_latest=is_local)
            finally:
                log.write(workspace.output())
                tidy(workspace, snapshot.root)
            notes = msgspec.json.decode(workspace.notes.read_bytes(), type=BuildNotes)
        if cell.device != "none":
            require_links_to_lead_somewhere(snapshot, request, workspace)
        made = tuple(Path(os.fsdecode(name)) for name in notes.made)
        require_toolkit_calls(cell, snapshot, made)
        return Product(
            workspace.folder,
            digest(*inputs, snapshot.digest),
            env=variables,
            warnings=notes.warnings,
            diagnostics=notes.diagnostics,
            files=made,
            cpu_seconds=cpu_seconds,
        )

    def open(self, site: Site) -> CommandSession:
        return CommandSession(self._name, self._table, site, self._cache)

    def shell_command(
        self, cell: Cell, environment: Environment, arch: str | None, plain: Command
    ) -> Command:
        """`plain` with the variables that the suite's commands see. Its $BUILD lasts from shell to shell."""
        root, variables = self._snapshot().root, _variables(cell, arch)
        slot = digest(bytes(root), cell.id, environment.runtime, "shell")[:16]
        workspace = Workspace(self._cache.suites / slot / digest(environment.fingerprint, variables)[:16])
        with self._alone(slot):
            for folder in (workspace.build, workspace.home, workspace.folder / "outs"):
                folder.mkdir(parents=True, exist_ok=True)
            if not workspace.python.exists():
                make_venv(environment, workspace, variables, root)
            tidy(workspace, root)
        out = tempfile.mkdtemp(dir=workspace.folder / "outs")
        env = {**jobs_variables(len(os.sched_getaffinity(0))), **plain.env, "OUT": out}
        return replace(
            plain,
            env=env | workspace.with_own_places(variables),
            writable=[*plain.writable, workspace.folder],
        )

    @contextmanager
    def _alone(self, slot: str) -> Iterator[None]:
        with ExitStack() as held:
            with ExitStack() as told:
                announcement = waiting("waiting for another run that builds this cell")
                held.enter_context(
                    self._cache.making(f"suite-{slot}", lambda _: told.enter_context(announcement))
                )
            yield

    def _host_dependencies(self, cell: Cell) -> str:
        texts = (self._table.build or "", *cell.env.values())
        return dependencies_fingerprint(texts, (self._snapshot().root, self._cache.root.resolve()))


def _variables(cell: Cell, arch: str | None) -> dict[str, str]:
    toolchain = cell.toolchain
    return {
        **toolchain.record.device_variables(cell.device),
        **cell.env,
        "WORKBENCH_VENDOR": toolchain.vendor,
        "WORKBENCH_VERSION": toolchain.version,
        "WORKBENCH_ARCH": arch or "",
    }
