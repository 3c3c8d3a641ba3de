"""Should a cell's build have compiled kernels? One that quietly turns its GPU code off still ends well."""

import posixpath
import re
from collections.abc import Iterator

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
_PYTHON = (".py", ".pyx")
_BUILDS_AT_RUN_TIME = re.compile(r"\bload_inline\(|cpp_extension(\.| import )load\b")
_COMPILES_AT_RUN_TIME = re.compile(
    rf"rtcCompileProgram|\bjitify\d?::|\b(RawKernel|RawModule|SourceModule)\(|{_BUILDS_AT_RUN_TIME.pattern}"
)
_STRING_OR_COMMENT = re.compile(
    r"""(?P<string>R"(?P<tag>\w*)\(.*?\)(?P=tag)"|\"\"\".*?\"\"\"|'''.*?'''"""
    r"""|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|//[^\n]*|/\*.*?\*/""",
    re.DOTALL,
)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*if", re.MULTILINE)
_FILE_NAME = re.compile(r"(?<![\w.+-])[\w+-]++(?:\.\w+)+")
_LAUNCH = re.compile(r"[\w>]\s*<<<[^;]{1,400}>>>\s*\(|\bhipLaunchKernelGGL\(")


def file_with_kernels(cell: Cell, table: UserSuite, snapshot: Snapshot) -> str | None:
    """None if the project has no kernel, or if this cell's build may leave them all uncompiled."""
    if cell.env.get("WORKBENCH_NO_KERNELS") == "1":
        return None
    kernel = re.compile(cell.toolchain.record.kernel_pattern)
    with_kernels = [name for name, text in _own_sources(snapshot, _SOURCE) if kernel.search(text)]
    if not with_kernels or cell.device == "none" or (cell.device == "cpu" and cell.arch):
        return next(iter(with_kernels), None)
    if not table.build:  # Its tests may compile them.
        return None
    texts = dict(_own_sources(snapshot, f"{_SOURCE}|pyx?"))
    if not any(map(_COMPILES_AT_RUN_TIME.search, texts.values())):
        return with_kernels[0]
    at_run_time = _read_at_run_time(texts)
    # PyTorch calls the whole compiler. NVRTC and its kin cannot take a launch, which is host code.
    takes_launches = any(map(_BUILDS_AT_RUN_TIME.search, texts.values()))
    for name in sorted(name for name in texts if not name.endswith(_PYTHON)):
        code = _STRING_OR_COMMENT.sub("", texts[name])
        if name in at_run_time and (takes_launches or not _LAUNCH.search(code)):
            continue
        if kernel.search(code) or _LAUNCH.search(code):
            return name
    return None


def files_with_toolkit_calls(cell: Cell, snapshot: Snapshot) -> dict[str, bool]:
    """In a project with no kernel of its own, which only calls libraries such as cuBLAS.

    Each with whether it includes their header before any conditional, and so in every build that compiles it.
    """
    if cell.env.get("WORKBENCH_NO_KERNELS") == "1":
        return {}
    record = cell.toolchain.record
    kernel, header = re.compile(record.kernel_pattern), re.compile(record.api_header_pattern)
    callers = {}
    for name, text in _own_sources(snapshot, f"{_SOURCE}|c"):
        if kernel.search(text):
            return {}
        if any(map(header.fullmatch, _INCLUDE.findall(text))):
            start = _CONDITIONAL.split(text, maxsplit=1)[0]
            callers[name] = any(map(header.fullmatch, _INCLUDE.findall(start)))
    return callers


def has_sources(snapshot: Snapshot) -> bool:
    return any(_own_sources(snapshot, f"{_SOURCE}|c|f(90)?|pyx"))


def only_checks_syntax(cell: Cell, table: UserSuite) -> bool:
    """Its `build` calls the toolkit's compiler itself, in a way that makes no file."""
    program = re.escape(cell.toolchain.compiler.program)
    return bool(
        re.search(rf"\b{program}\b[^\n;&|]* (-E|-fsyntax-only|-o /dev/null)(?!\S)", table.build or "")
    )


def _read_at_run_time(texts: dict[str, str]) -> set[str]:
    """The files that code names in a string, as it must to hand them to a compiler, and what they include."""
    named = set()
    for name, text in texts.items():
        # Any other Python file that names one may well be a build script.
        if not name.endswith(_PYTHON) or (_COMPILES_AT_RUN_TIME.search(text) and "setup(" not in text):
            for literal in _STRING_OR_COMMENT.finditer(_INCLUDE.sub("", text)):
                named |= set(_FILE_NAME.findall(literal["string"] or ""))
    found: set[str] = set()
    while more := {name for name in texts.keys() - found if posixpath.basename(name) in named}:
        found |= more
        named |= {posixpath.basename(header) for name in more for header in _INCLUDE.findall(texts[name])}
    return found


def _own_sources(snapshot: Snapshot, suffixes: str) -> Iterator[tuple[str, str]]:
    """Each with its text."""
    source = re.compile(rf"\.({suffixes})(\.({_TEMPLATE}))?$")
    licensed = [posixpath.dirname(name) + "/" for name in snapshot.files if _LICENCE.search(name)]
    for name in sorted(snapshot.files):
        path = snapshot.root / name
        if source.search(name) and not _is_someone_elses(name, licensed) and path.is_file():
            yield name, path.read_text(errors="replace")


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
