"""Run a user's `build` command in a workspace, and note what it did."""

import csv
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from workbench.build.diagnostics import read_diagnostics, require_healthy_host, warnings_in
from workbench.build.keep_going import keep_going_prelude
from workbench.build.product import BuildFailed, BuildRequest
from workbench.cache import Cache
from workbench.errors import CellError, Unavailable
from workbench.hashing import digest
from workbench.matrix.suite_table import UserSuite
from workbench.results.diagnostics import Diagnostic, summary_line
from workbench.runtimes.interface import Command
from workbench.runtimes.locks import building
from workbench.runtimes.process import run
from workbench.snapshot import Snapshot
from workbench.suites.commands import ccache, host_headers
from workbench.suites.commands.jobs import jobs_prelude, jobs_variables
from workbench.suites.commands.links import require_nothing_built_outside
from workbench.suites.commands.session import overtime
from workbench.suites.commands.trace import broken_chain, read_trace, traced_shell
from workbench.suites.commands.workspace import Workspace

_NOT_INSTALLED = re.compile(r"(\S+) is already installed with the same version as the provided wheel")
_TOOL_GAVE_UP = re.compile(
    r"^(g?make(\[\d+\])?: \*\*\* .*Error \d+$|ninja: build stopped.*"
    r"|-- Configuring incomplete.*|(ptxas|nvcc) (error|fatal).*)",
    re.MULTILINE,
)
# The outer shell adds up the CPU time of everything that the build started.
_TIMED = 'times=$1; shift; "$@"; status=$?; times > "$times"; exit $status'
_MINUTES_AND_SECONDS = re.compile(r"(\d+)m([\d.]+)s")


class BuildNotes(msgspec.Struct, frozen=True):
    """Kept with a workspace, for the runs that reuse it."""

    diagnostics: tuple[Diagnostic, ...] = ()
    warnings: tuple[str, ...] = ()
    made: tuple[bytes, ...] = ()
    """The files that the build itself made."""


def run_build(
    name: str,
    table: UserSuite,
    request: BuildRequest,
    workspace: Workspace,
    variables: Mapping[str, str],
    snapshot: Snapshot,
    cache: Cache,
) -> tuple[BuildNotes, float | None]:
    """With the CPU seconds that it took, unless ccache spared it some of them."""
    # One for each environment: ccache sees a compiler's driver, but not the programs behind it.
    objects = cache.suites / "ccache" / digest(request.environment.fingerprint)
    ours, out = workspace.folder / "workbench", workspace.folder / "out"
    for folder in (objects, ours, out):
        folder.mkdir(parents=True, exist_ok=True)
    # Variables may give the compiler flags without being on its command line.
    namespace = digest(variables, table.build, ccache.header_names(snapshot))
    if not ccache.lists_all_includes(request.cell, table):
        namespace = ccache.whole_project_namespace(snapshot, namespace)
    preludes = (
        jobs_prelude(ours / "jobs"),
        keep_going_prelude(ours),
        ccache.ccache_prelude(request.cell.toolchain.compiler),
    )
    argv, tracing = traced_shell("".join(preludes) + str(table.build), ours)
    toolchain = request.cell.toolchain
    can_mix_toolkits = request.environment.runtime == "local" and not toolchain.on_host
    # ccache would cache nothing with this variable, and the builds that use it list their headers anyway.
    if can_mix_toolkits and not ccache.is_among(table.packages):
        tracing = {**tracing, **host_headers.listing_variables(ours)}
    command = Command(
        ["bash", "-c", _TIMED, "bash", str(ours / "times"), *argv],
        workspace.sources,
        {
            **ccache.ccache_variables(objects, workspace, namespace),
            "CCACHE_STATSLOG": str(ours / "ccache.log"),
            **workspace.with_own_places(variables),
            **tracing,
            "OUT": str(out),
        },
        writable=[workspace.folder, objects],
        network=table.network == "build",
        untrusted=True,
    )
    before = workspace.listing()
    with request.slots.share() as jobs, building():
        began = time.time_ns()
        command = replace(command, env={**jobs_variables(jobs), **command.env})
        status = run(request.environment, command, workspace.log, table.timeout)
    if status is None:
        raise CellError(overtime("`build`", name, table))
    output = workspace.output()
    if status:
        require_healthy_host(status, output)
    diagnostics = read_diagnostics(
        output,
        sources=workspace.sources,
        build=workspace.build,
        vendor=request.cell.toolchain.vendor,
        failed=status != 0,
        packages=(*table.packages, *request.cell.packages),
    )
    if status:
        errors = [found for found in diagnostics if not found.tolerated]
        raise BuildFailed(f"`build` exited with status {status}: {summary_line(errors)}", diagnostics)
    _require_no_swallowed_error(output, diagnostics, snapshot)
    if problem := broken_chain(read_trace(ours, status)):
        raise Unavailable(f"`build` exited with status 0, but {problem}")
    if skipped := _NOT_INSTALLED.search(output):
        raise Unavailable(
            f"pip kept the {skipped[1]} that was already installed, so no test would see this build. "
            "Uninstall it from the toolchain's Python, or pass --force-reinstall."
        )
    after = workspace.listing()
    if request.environment.runtime == "local":
        require_nothing_built_outside(workspace, after, began)
    made = [name for name, stamp in after.items() if stamp and before.get(name) != stamp]
    if can_mix_toolkits:
        host_headers.require_own_headers(toolchain, made, ours, cache.root)
    notes = BuildNotes(diagnostics, warnings_in(output), tuple(_the_projects_own(made, workspace)))
    return notes, _cpu_seconds(ours)


def _require_no_swallowed_error(output: str, diagnostics: Sequence[Diagnostic], snapshot: Snapshot) -> None:
    """A script without `set -e`, or one with jobs, ends well whatever became of its commands."""
    errors = [found for found in diagnostics if found.severity == "error"]
    in_project = [error for error in errors if error.file in snapshot.files]
    gave_up = _TOOL_GAVE_UP.search(output)
    if in_project or gave_up:
        what = gave_up[0] if gave_up and not errors else summary_line(in_project or errors)
        raise Unavailable(
            f"`build` exited with status 0, but a part of it failed: {what}. Put each command on a line of "
            "its own, so that a failure ends the build. If this one is meant to fail, discard its output."
        )


def _the_projects_own(made: list[bytes], workspace: Workspace) -> Iterator[bytes]:
    """Without what pip downloaded, whose kernels are someone else's."""
    downloaded = set()
    for record in (Path(os.fsdecode(name)) for name in made if name.endswith(b".dist-info/RECORD")):
        if not record.with_name("direct_url.json").exists() and not record.is_symlink():
            rows = csv.reader(record.read_text(errors="replace").splitlines())
            downloaded |= {os.fsencode(record.parent.parent / row[0]) for row in rows if row}
    download_caches = tuple(os.fsencode(workspace.home / ".cache" / tool) for tool in ("pip", "uv"))
    return (name for name in sorted(made) if name not in downloaded and not name.startswith(download_caches))


def _cpu_seconds(folder: Path) -> float | None:
    def read(name: str) -> str:
        path = folder / name
        return path.read_text(errors="replace") if path.is_file() and not path.is_symlink() else ""

    if "cache_hit" in read("ccache.log"):
        return None
    times = _MINUTES_AND_SECONDS.findall(read("times"))
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in times) or None
