"""Put ccache in front of the compilers that a user's build calls."""

import os
from pathlib import Path

from workbench.hashing import digest
from workbench.matrix.model import Cell
from workbench.matrix.suite_table import UserSuite
from workbench.runtimes.recipes import package_name
from workbench.snapshot import Snapshot
from workbench.suites.commands.workspace import Workspace
from workbench.vendors.records import CompilerRecord

_UNITS = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh")
_PROSE = (".md", ".rst")
_LAUNCHER = 'export CMAKE_{0}_COMPILER_LAUNCHER="${{CMAKE_{0}_COMPILER_LAUNCHER-ccache}}"'
# Kokkos refuses a launcher for a C++ compiler that cannot compile CUDA, so that one gets a wrapper.
_WRAP_HOST_COMPILER = r"""if [ -x "${CXX-}" ]; then
  printf '#!/bin/bash\nexec ccache %q "$@"\n' "$CXX" > "$CCACHE_BASEDIR/${CXX##*/}"
  CXX=$CCACHE_BASEDIR/${CXX##*/}; chmod +x "$CXX"
fi"""


def with_ccache(packages: tuple[str, ...]) -> tuple[str, ...]:
    names = {package_name(package) for package in packages}
    return (*packages, "ccache") if names & {"cmake", "meson"} and "ccache" not in names else packages


def is_among(packages: tuple[str, ...]) -> bool:
    return "ccache" in map(package_name, with_ccache(packages))


def lists_all_includes(cell: Cell, table: UserSuite) -> bool:
    """Whether ccache will be told of every file that a compiler reads, in its device pass too.

    nvcc tells it when asked with -MD, as CMake and Meson do. A Clang-based compiler lists only what its host
    pass includes, and a build that calls ccache itself may not ask.
    """
    settings = repr(
        (table.packages, table.pip, table.build, cell.env, cell.packages, cell.toolchain.activate)
    )
    return (
        cell.toolchain.compiler.lists_device_includes and "clang" not in settings and "ccache" not in settings
    )


def header_names(snapshot: Snapshot) -> list[bytes]:
    """ccache watches the headers that were read, and would miss a new one that comes earlier on the path."""
    included = {name.rpartition("/")[2] for name in snapshot.includes}
    names = snapshot.files.keys() - snapshot.by_products
    return sorted(
        os.fsencode(name) for name in names if name.endswith(_HEADERS) or Path(name).name in included
    )


def whole_project_namespace(snapshot: Snapshot, settings: object) -> str:
    """A key for all that a compiler could read: all but prose, and source files that nothing includes."""
    included = {name.rpartition("/")[2] for name in snapshot.includes}
    is_computed = "" in included  # `#include MACRO` may name any file.
    watched = []
    for name in snapshot.files.keys() - snapshot.by_products:
        stands_alone = name.endswith(_UNITS) and not is_computed and Path(name).name not in included
        if not (stands_alone or name.endswith(_PROSE)):
            watched.append(name)
    return digest(snapshot.digest_of(watched), settings)


def ccache_variables(objects: Path, workspace: Workspace, namespace: str) -> dict[str, str]:
    return {
        "CCACHE_NAMESPACE": namespace,
        "CCACHE_DIR": str(objects),
        "CCACHE_BASEDIR": str(workspace.folder),
        "CCACHE_NOHASHDIR": "1",
        # The preprocessor mode sees one pass of a GPU compiler, and would miss an edit to the other.
        "CCACHE_DEPEND": "1",
    }


def ccache_prelude(compiler: CompilerRecord) -> str:
    """Shell lines to run before the build."""
    lines = [_LAUNCHER.format(language) for language in ("C", "CUDA", "HIP")]
    lines.append(_LAUNCHER.format("CXX") if compiler.is_the_cxx_compiler else _WRAP_HOST_COMPILER)
    return "\n".join(['if [ -z "${CCACHE_DISABLE-}" ] && command -v ccache >/dev/null; then', *lines, "fi\n"])
