"""Build a user's suite in a private copy of the project."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from workbench.build.diagnostics import first_error
from workbench.build.product import BuildRequest, Product
from workbench.cache import Cache
from workbench.errors import Unavailable
from workbench.expect import NO_KNOWN_FAULTS, KnownFaults
from workbench.files import write_atomically
from workbench.hashing import digest
from workbench.matrix.model import Cell
from workbench.matrix.suite_table import UserSuite
from workbench.runtimes.host_fingerprint import dependencies_fingerprint
from workbench.runtimes.interface import Command, Needs
from workbench.runtimes.process import run
from workbench.runtimes.recipes import packages_for_includes
from workbench.snapshot import Snapshot
from workbench.suites.commands.building import BuildNotes, run_build
from workbench.suites.commands.ccache import with_ccache
from workbench.suites.commands.kernel_sources import DEPENDENCIES, file_with_kernels
from workbench.suites.commands.session import CommandSession
from workbench.suites.commands.trace import shell
from workbench.suites.commands.workspace import Workspace, tidy
from workbench.suites.interface import Site

_DISTRIBUTION_NAME = re.compile(
    r"""(?:^\[(?:project|tool\.poetry|metadata)\]\s*$.*?^|\bsetup\(.*?\b)name\s*=\s*["']?([\w.-]+)""",
    re.MULTILINE | re.DOTALL,
)
_SHORT_COMMAND_SECONDS = 300
_WORKSPACE_LAYOUT = 2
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
        _require_whole_copy(snapshot, is_local, is_tested=cell.device != "none")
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
            _make_venv(request, workspace, variables, snapshot.root)
            notes = BuildNotes()
            if table.build:
                notes, cpu_seconds = run_build(
                    self._name, table, request, workspace, variables, snapshot, self._cache
                )
            write_atomically(workspace.notes, msgspec.json.encode(notes))
            if request.relocation:
                request.relocation.apply(workspace.folder)
            return not changed

        with self._cache.making(f"suite-{slot}"), request.log.open("a", encoding="utf-8") as log:
            try:
                # Nothing keeps a local build from writing outside its workspace.
                workspace.ensure(make, only_if_latest=is_local)
            finally:
                log.write(workspace.output())
                tidy(workspace, snapshot.root)
            notes = msgspec.json.decode(workspace.notes.read_bytes(), type=BuildNotes)
        if cell.device != "none":
            _require_links_to_lead_somewhere(snapshot, request, workspace)
        return Product(
            workspace.folder,
            digest(*inputs, snapshot.digest),
            env=variables,
            warnings=notes.warnings,
            diagnostics=notes.diagnostics,
            files=tuple(Path(os.fsdecode(name)) for name in notes.made),
            cpu_seconds=cpu_seconds,
        )

    def open(self, site: Site) -> CommandSession:
        return CommandSession(self._name, self._table, site, self._cache)

    def _host_dependencies(self, cell: Cell) -> str:
        texts = (self._table.build or "", *cell.env.values())
        return dependencies_fingerprint(texts, (self._snapshot().root, self._cache.root.resolve()))


def _require_whole_copy(snapshot: Snapshot, is_local: bool, is_tested: bool) -> None:
    """A test program passes over a dangling link or an empty folder without a word."""
    for name in snapshot.empty_submodules if is_tested else ():
        if not DEPENDENCIES.search(name):
            raise Unavailable(
                f"the submodule {name} is not checked out, and may hold tests. Run `git submodule update "
                "--init`, or give it `update = none` in .gitmodules if nothing needs it."
            )
    for name, target in snapshot.links_to_ignored.items():
        raise Unavailable(
            f"the link {name} leads to {target}, which git ignores, so the suite's copy would lack it. "
            "Have git ignore the link too, or stop ignoring its target."
        )
    for name, target in () if is_local else snapshot.links_outside.items():
        raise Unavailable(
            f"the link {name} leads out of the repository, to {target}, which a container does not see. "
            "Move its target into the repository, have git ignore the link, or pass --runtime local."
        )


def _require_links_to_lead_somewhere(snapshot: Snapshot, request: BuildRequest, workspace: Workspace) -> None:
    """Asked after the build and inside the cell, since either may provide what the project lacks."""
    for name in snapshot.dangling_links:
        if DEPENDENCIES.search(name) or not (workspace.sources / name).is_symlink():
            continue
        command = Command(["test", "-e", f"./{name}"], workspace.sources, readable=[workspace.folder])
        if run(request.environment, command, request.log, _SHORT_COMMAND_SECONDS) != 0:
            raise Unavailable(
                f"the link {name} leads to {snapshot.files[name].link}, which is not there, so tests may be "
                "lost. Provide its target, or have `build` remove the link if nothing needs it."
            )


def _distribution_name(sources: Path) -> str:
    """As a wheel's files spell it; empty if the project does not state one plainly."""
    for file in ("pyproject.toml", "setup.cfg", "setup.py"):
        text = (sources / file).read_text(errors="replace") if (sources / file).is_file() else ""
        if found := _DISTRIBUTION_NAME.search(text):
            return re.sub(r"[-_.]+", "_", found[1]).lower()
    return ""


def _make_venv(request: BuildRequest, workspace: Workspace, variables: Mapping[str, str], root: Path) -> None:
    arguments = shlex.join([str(workspace.python), str(root), _distribution_name(workspace.sources)])
    source = Path(__file__).with_name("make_venv.py").read_text(encoding="utf-8")
    script = (
        "python=$(command -v python || command -v python3) || exit 0\n"
        '"$python" -c "import venv" 2>/dev/null || exit 0\n'
        f'"$python" -I -c {shlex.quote(source)} {arguments}'
    )
    command = Command(shell(script), workspace.folder, variables, writable=[workspace.folder])
    if run(request.environment, command, workspace.log, _SHORT_COMMAND_SECONDS) != 0:
        raise Unavailable(f"its Python cannot make a virtual environment: {first_error(workspace.output())}")


def _variables(cell: Cell, arch: str | None) -> dict[str, str]:
    toolchain = cell.toolchain
    return {
        **toolchain.record.device_variables(cell.device),
        **cell.env,
        "WORKBENCH_VENDOR": toolchain.vendor,
        "WORKBENCH_VERSION": toolchain.version,
        "WORKBENCH_ARCH": arch or "",
    }
