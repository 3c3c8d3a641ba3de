"""Put ccache in front of the compilers that a user's build calls."""

import re
from collections.abc import Sequence
from pathlib import Path

from workbench.catalog import Vendor
from workbench.snapshot import contents_digest
from workbench.suites.commands.workspace import Workspace

_NO_HEADERS = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".py", ".md", ".rst", ".yml", ".yaml", ".toml")
_LAUNCHER = 'export CMAKE_{0}_COMPILER_LAUNCHER="${{CMAKE_{0}_COMPILER_LAUNCHER-ccache}}"'
# Kokkos refuses a launcher for a C++ compiler that cannot compile CUDA, so that one gets a wrapper.
_WRAP_HOST_COMPILER = r"""if [ -x "${CXX-}" ]; then
  printf '#!/bin/bash\nexec ccache %q "$@"\n' "$CXX" > "$CCACHE_BASEDIR/${CXX##*/}"
  CXX=$CCACHE_BASEDIR/${CXX##*/}; chmod +x "$CXX"
fi"""


def with_ccache(packages: tuple[str, ...]) -> tuple[str, ...]:
    names = {re.split(r"[ <>=!~]", package)[0] for package in packages}
    return (*packages, "ccache") if names & {"cmake", "meson"} and "ccache" not in names else packages


def ccache_variables(
    vendor: Vendor, objects: Path, workspace: Workspace, names: Sequence[str]
) -> dict[str, str]:
    # Unlike nvcc, a Clang-based compiler does not list a header that only its device pass includes.
    unlisted = [] if vendor == "cuda" else [name for name in names if not name.endswith(_NO_HEADERS)]
    return {
        "CCACHE_NAMESPACE": contents_digest(workspace.sources, unlisted),
        "CCACHE_DIR": str(objects),
        "CCACHE_BASEDIR": str(workspace.folder),
        "CCACHE_NOHASHDIR": "1",
        # The preprocessor mode sees one pass of a GPU compiler, and would miss an edit to the other.
        "CCACHE_DEPEND": "1",
    }


def ccache_prelude(vendor: Vendor) -> str:
    """Shell lines to run before the build."""
    lines = [_LAUNCHER.format(language) for language in ("C", "CUDA", "HIP")]
    lines.append(_WRAP_HOST_COMPILER if vendor == "cuda" else _LAUNCHER.format("CXX"))
    return "\n".join(['if [ -z "${CCACHE_DISABLE-}" ] && command -v ccache >/dev/null; then', *lines, "fi\n"])
