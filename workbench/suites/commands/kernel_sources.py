"""Should a cell's build have compiled kernels? One that quietly turns its GPU code off still ends well."""

import posixpath
import re

from workbench.matrix.model import Cell
from workbench.matrix.suite_table import UserSuite
from workbench.snapshot import Snapshot

DEPENDENCIES = re.compile(
    r"(^|/)((third|3rd)[-_]?party|extern(als?)?|ext|dep(endencie)?s|vendor|tpls?|subprojects|docs?|cmake)/",
    re.IGNORECASE,
)
"""Where a project keeps someone else's code, which a build asks for by itself if it needs it."""
_MAY_BE_OWN = ("vendor", "ext", "tpl", "tpls")
"""Projects also keep their own back ends, extensions and templates under these names."""
_LICENCE = re.compile(r"(^|/)(licen[cs]e|copying)[^/]*$", re.IGNORECASE)
_SOURCE = r"cuh?|cuinc|hip|[chit](pp|xx|\+\+)|[cit]cc|cc|hh?|inl|inc|impl"
_TEMPLATE = r"in|j2|jinja2?|te?mpl(ate)?|tpl|mako"
_COMPILES_AT_RUN_TIME = re.compile(
    r"rtcCompileProgram|\bjitify\d?::|\b(RawKernel|RawModule|SourceModule|load_inline)\("
    r"|cpp_extension(\.| import )load\b"
)


def file_with_kernels(cell: Cell, table: UserSuite, snapshot: Snapshot) -> str | None:
    """None if the project has no kernel, or if this cell's build may leave them all uncompiled."""
    if cell.env.get("WORKBENCH_NO_KERNELS") == "1":
        return None
    source = _first_match(snapshot, re.compile(cell.toolchain.record.kernel_pattern), _SOURCE)
    if source is None or cell.device == "none" or (cell.device == "cpu" and cell.arch):
        return source
    # Its tests may compile them.
    if not table.build or _first_match(snapshot, _COMPILES_AT_RUN_TIME, f"{_SOURCE}|pyx?"):
        return None
    return source


def _first_match(snapshot: Snapshot, pattern: re.Pattern[str], suffixes: str) -> str | None:
    source = re.compile(rf"\.({suffixes})(\.({_TEMPLATE}))?$")
    licensed = [posixpath.dirname(name) + "/" for name in snapshot.files if _LICENCE.search(name)]
    for name in sorted(snapshot.files):
        path = snapshot.root / name
        is_own_source = source.search(name) and not _is_someone_elses(name, licensed)
        if is_own_source and path.is_file() and pattern.search(path.read_text(errors="replace")):
            return name
    return None


def _is_someone_elses(name: str, licensed: list[str]) -> bool:
    """`licensed` are the folders that have a licence of their own."""
    folders = name.split("/")[:-1]
    for depth, folder in enumerate(folders[:-1], 1):
        if not DEPENDENCIES.match(f"{folder}/"):
            continue
        if folder.lower() not in _MAY_BE_OWN:
            return True
        if any(name.startswith(other) and other.count("/") >= depth for other in licensed):
            return True
    return False
