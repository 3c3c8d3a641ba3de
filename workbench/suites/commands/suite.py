"""A suite that the user defines by commands: `[suite.NAME]`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.catalog import Vendor
from workbench.errors import CellError, Unavailable
from workbench.execution.diagnostics import first_error, warnings_in
from workbench.execution.interface import Product, Site
from workbench.hashing import digest
from workbench.matrix.config import Config
from workbench.matrix.model import Cell
from workbench.runtimes.interface import Command, Environment, Needs
from workbench.runtimes.locks import building, making
from workbench.runtimes.process import run
from workbench.snapshot import contents_digest, project_files
from workbench.suites.commands.ccache import ccache_prelude, ccache_variables, with_ccache
from workbench.suites.commands.session import CommandSession, overtime, shell
from workbench.suites.commands.workspace import Workspace, tidy

_CMAKE_ERROR = re.compile(r"^CMake Error at .*(\n  .*){1,5}", re.MULTILINE)


class CommandSuite:
    def __init__(self, config: Config, name: str, cache: Path) -> None:
        self._root, self._name, self._cache = config.root, name, cache
        self._table = config.file.suite[name]

    def needs(self, cell: Cell) -> Needs:
        return Needs(with_ccache(self._table.packages), self._table.pip)

    def case_names(self, cell: Cell) -> None:
        return None

    def build(self, cell: Cell, environment: Environment, arch: str | None, log: Path) -> Product:
        """Any change builds in an empty folder. It is the compiler cache that makes this incremental."""
        table = self._table
        if cell.device == "none" and not table.build:
            raise Unavailable(f"it is to be compiled only, and [suite.{self._name}] has no `build` command.")
        names = project_files(self._root, self._cache)
        sources, variables = contents_digest(self._root, names), _variables(cell, arch)
        fingerprint = digest(environment.fingerprint, sources, variables, table.build, table.network)
        slot = digest(bytes(self._root), cell.id, environment.runtime)[:16]
        workspace = Workspace(self._cache / "suites" / slot / fingerprint[:16])
        variables["BUILD"] = str(workspace.build)

        def make() -> bool:
            workspace.copy_in(self._root, names)
            # A file may change meanwhile, such as the one that this run's output is sent to.
            as_hashed = contents_digest(workspace.sources, names) == sources
            if table.build:
                self._compile(cell.toolchain.vendor, workspace, names, environment, variables)
            return as_hashed

        with making(self._cache, f"suite-{slot}"), log.open("a", encoding="utf-8") as kept:
            try:
                workspace.ensure(make)
            finally:
                kept.write(output := workspace.output())
                tidy(workspace, self._root)
        return Product(workspace.folder, fingerprint, env=variables, warnings=warnings_in(output))

    def open(self, site: Site) -> CommandSession:
        return CommandSession(self._name, self._table, site, self._cache)

    def _compile(
        self,
        vendor: Vendor,
        workspace: Workspace,
        names: Sequence[str],
        environment: Environment,
        variables: Mapping[str, str],
    ) -> None:
        # One for each environment: ccache sees a compiler's driver, but not the programs behind it.
        objects = self._cache / "suites" / "ccache" / digest(environment.fingerprint)
        out = workspace.folder / "out"
        for folder in (objects, out):
            folder.mkdir(parents=True, exist_ok=True)
        command = Command(
            shell(f"{ccache_prelude(vendor)}{self._table.build}"),
            workspace.sources,
            {**ccache_variables(vendor, objects, workspace, names), **variables, "OUT": str(out)},
            writable=[workspace.folder, objects],
            network=self._table.network == "build",
        )
        with building():
            status = run(environment, command, workspace.log, self._table.timeout)
        if status is None:
            raise CellError(overtime("build", self._name, self._table))
        if status:
            raise _build_failure(status, workspace.output())


def _build_failure(status: int, output: str) -> CellError | Unavailable:
    if "No space left on device" in output:
        return Unavailable("the disk is full. Free some with `workbench clean`, or use another --cache-dir.")
    cmake = _CMAKE_ERROR.search(output)
    return CellError(f"`build` exited with status {status}: {cmake[0] if cmake else first_error(output)}")


def _variables(cell: Cell, arch: str | None) -> dict[str, str]:
    toolchain = cell.toolchain
    # SYCL's default selector would quietly take the CPU when the GPU is not usable.
    selector = {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu" if cell.device == "cpu" else "*:gpu"}
    return {
        **(selector if toolchain.vendor == "oneapi" else {}),
        **cell.env,
        "WORKBENCH_VENDOR": toolchain.vendor,
        "WORKBENCH_VERSION": toolchain.version,
        "WORKBENCH_ARCH": arch or "",
    }
