"""A project's files, with a quick index of what each one tests, defines and includes."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from workbench.branches.source import ParsedSource, Unbalanced, without_comments
from workbench.errors import UsageError
from workbench.files import run_git

Language = Literal["c", "python", "cmake"]
MAX_BYTES = 32 << 20
UNITS = ("c", "cc", "cpp", "cxx", "c++", "C", "cppm", "ixx", "cu", "CU", "hip", "sycl", "m", "mm")
_HEADERS = (
    "h",
    "hh",
    "hpp",
    "hxx",
    "h++",
    "H",
    "cuh",
    "inc",
    "inl",
    "ipp",
    "tpp",
    "tcc",
    "icc",
    "txx",
    "def",
)
_LANGUAGES: dict[str, Language] = {
    **dict.fromkeys((*UNITS, *_HEADERS), "c"),
    **dict.fromkeys(("py", "pyx", "pxd", "pxi"), "python"),
    "cmake": "cmake",
}
_BUILD_OR_MANUAL = re.compile(
    r"(?i)(\.(py|cmake|txt|in|mk|am|ac|m4|sh|bzl|bazel|build|gni?|toml|cfg|ya?ml|md|rst|vcxproj|props"
    r"|bash|bat|ps1|spec|bazelrc)"
    r"|(^|/)((gnu)?make[^/]*|configure|build|buck|(docker|jenkins)file[^/]*|cmakepresets\.json))$"
)
_BUILD_SCRIPT = re.compile(r"(\.cmake|\.mk|(^|/)(CMakeLists\.txt|(GNUm|[Mm])akefile[^/]*|setup\.py))$")
_DIRECTIVE = re.compile(
    rb"#(?:[ \t]|/\*.*?\*/|\\\r?\n)*+(?:(?:include(?:_next)?|import)(?:[ \t]*([<\"][^\r\n>\"]+)|[ \t]+(\w))"
    rb"|(?:el)?if(?:n?def)?\b((?:[^\\\r\n]++|\\\r?\n?)*+)"
    rb"|(?:(?:cmake)?define(?:01)?|undef)(?:[ \t]|/\*.*?\*/|\\\r?\n)++(\w+)((?:[^\\\r\n;{\"]++|\\\r?\n?)*+))"
)
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_GENERATED = re.compile(
    r"(?i)@generated\b|do not (edit|modify)|\b(auto(matically|)[- ]?generated|generated (automatically|by))\b"
)


class FileSummary(NamedTuple):
    """It may hold too much, such as a `#define` in a comment, but costs a fraction of parsing."""

    includes: tuple[str, ...]
    """Each with its opening quote or bracket."""
    tested: frozenset[str]
    defined: frozenset[str]
    in_bodies: frozenset[str]
    computes_an_include: bool = False
    """As in `#include CONFIG_HEADER`, which may mean any file."""
    names_a_version: bool = False
    """Anywhere, and perhaps not a vendor's."""


def becomes(path: str) -> str:
    """The file that the build makes of a template such as `config.h.in` or `config.h.cmake`."""
    return path.removesuffix(".in").removesuffix(".cmake")


def suffix(path: str) -> str:
    """A template such as `config.hpp.in` counts as the file that it becomes."""
    return path.removesuffix(".in").rpartition(".")[2]


def language(path: str) -> Language | None:
    return "cmake" if path.endswith("CMakeLists.txt") else _LANGUAGES.get(suffix(path))


def repository_top(folder: Path) -> Path | None:
    return next((candidate for candidate in (folder, *folder.parents) if (candidate / ".git").exists()), None)


def list_files(root: Path) -> list[str]:
    """What git tracks or would track; outside a repository, everything but hidden folders."""
    if repository_top(root):
        listing = run_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        if listing.returncode == 0 and listing.stdout:
            return sorted(set(os.fsdecode(listing.stdout).split("\0")[:-1]))
    paths = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [(Path(folder) / name).relative_to(root).as_posix() for name in names]
    return sorted(paths)


class SourceTree:
    def __init__(
        self,
        root: Path,
        paths: list[str],
        changes: Mapping[str, str] | None = None,
        declared: Mapping[str, str] | None = None,
    ) -> None:
        self.root = root
        self.paths = paths
        self.changes = dict(changes or {})
        self.declared = dict(declared or {})
        """The text of the headers that stand for the config's libraries. They are not among `paths`."""
        self.unreadable: dict[str, tuple[int, str]] = {}
        """The line and the problem, for each file that was asked for in vain."""
        self._summaries: dict[str, FileSummary] = {}
        self._sources: dict[str, ParsedSource | None] = {}

    def changed(self, changes: Mapping[str, str]) -> "SourceTree":
        """The same tree with other text in some files."""
        tree = SourceTree(
            self.root, sorted({*self.paths, *changes}), {**self.changes, **changes}, self.declared
        )
        tree._summaries = {path: summary for path, summary in self._summaries.items() if path not in changes}
        tree._sources = {path: source for path, source in self._sources.items() if path not in changes}
        return tree

    def of_language(self, wanted: str, among: Collection[str] | None = None) -> list[str]:
        return [
            path
            for path, found in self._languages.items()
            if found == wanted and (among is None or path in among)
        ]

    @cached_property
    def _languages(self) -> dict[str, Language]:
        return {path: found for path in self.paths if (found := language(path))}

    @cached_property
    def summaries(self) -> dict[str, FileSummary]:
        for path in (*self.of_language("c"), *self.declared):
            if path not in self._summaries:
                self._summaries[path] = _summarize(self._bytes(path))
        # Whatever is included is a header, whatever its suffix.
        included = {
            spelled[1:].rpartition("/")[2] for one in self._summaries.values() for spelled in one.includes
        }
        for path in self.paths:
            name = becomes(path).rpartition("/")[2]
            if name in included and "." in name and path not in self._summaries:
                self._summaries[path] = _summarize(self._bytes(path))
        return self._summaries

    @cached_property
    def tested(self) -> frozenset[str]:
        return frozenset[str]().union(*(summary.tested for summary in self.summaries.values()))

    @cached_property
    def links(self) -> dict[str, list[str]]:
        """The symbolic links to each source file."""
        found: dict[str, list[str]] = {}
        for path in self._languages:
            if (file := self.root / path).is_symlink():
                found.setdefault(os.path.relpath(os.path.realpath(file), self.root), []).append(path)
        return found

    @cached_property
    def definers(self) -> dict[str, list[str]]:
        """The files that define or undefine each macro."""
        found: dict[str, list[str]] = {}
        for path, summary in self.summaries.items():
            for name in summary.defined:
                found.setdefault(name, []).append(path)
        return found

    @cached_property
    def build_scripts(self) -> list[str]:
        """The files of CMake, make and setuptools."""
        return [path for path in self.paths if _BUILD_SCRIPT.search(path[-40:])]

    @cached_property
    def build_text(self) -> str:
        """Build scripts and manuals: where a macro that comes from outside the sources would be named."""
        return "\n".join(self.text(path) for path in self.paths if _BUILD_OR_MANUAL.search(path[-40:]))

    def text(self, path: str) -> str:
        return self._bytes(path).decode("latin-1")

    def source(self, path: str) -> ParsedSource | None:
        """None if its conditionals do not balance."""
        if path not in self._sources:
            try:
                self._sources[path] = ParsedSource(
                    self.text(path), lambda name: f"-D{name}" in self.build_text
                )
            except Unbalanced as problem:
                self.unreadable[path] = (problem.line, str(problem))
                self._sources[path] = None
        return self._sources[path]

    def is_generated(self, path: str) -> bool:
        return bool(_GENERATED.search(self.text(path), 0, 1500))

    def _bytes(self, path: str) -> bytes:
        if path in self.declared:
            return self.declared[path].encode("latin-1")
        if path in self.changes:
            return self.changes[path].encode("latin-1")
        try:
            descriptor = os.open(f"{self.root}/{path}", os.O_RDONLY | os.O_NONBLOCK)
            try:
                size = os.fstat(descriptor).st_size
                data = os.read(descriptor, size) if 0 < size <= MAX_BYTES else b""
            finally:
                os.close(descriptor)
        except (FileNotFoundError, IsADirectoryError):
            return b""
        except OSError as error:
            raise UsageError(f"{self.root / path}: {error.strerror}. Make it readable.") from error
        if size > MAX_BYTES:
            self.unreadable[path] = (1, f"it is over {MAX_BYTES >> 20} MiB")
        elif b"\0" in data[:200]:
            self.unreadable[path] = (1, "it is binary or UTF-16; save it as UTF-8")
            return b""
        return data


def _directives_in(data: bytes) -> list[tuple[bytes, ...]]:
    """The groups of `_DIRECTIVE`, less any include in a comment, which could close a cycle of headers.

    One in a string counts, since a kernel that is compiled at run time really has it.
    """
    matches = list(_DIRECTIVE.finditer(data))
    doubtful, previous = [], 0
    is_in_a_block = False
    for match in matches:
        if match[1] or match[2]:
            # Only the few includes that look commented out are worth reading the file for.
            between = data[previous : match.start()]
            opens, closes = between.rfind(b"/*"), between.rfind(b"*/")
            is_in_a_block = opens > closes or (is_in_a_block and closes < 0)
            if is_in_a_block or b"//" in between.rpartition(b"\n")[2]:
                doubtful.append(match.start())
            previous = match.start()
    code = without_comments(data[: doubtful[-1] + 1].decode("latin-1")) if doubtful else ""
    commented = {position for position in doubtful if code[position] != "#"}
    return [match.groups(b"") for match in matches if match.start() not in commented]


def _summarize(data: bytes) -> FileSummary:
    found = _directives_in(data)
    if not found:
        return FileSummary((), frozenset(), frozenset(), frozenset(), False, b"_VER" in data)
    includes, computed, tested, defined, bodies = (
        b"\n".join(column).decode("latin-1") for column in zip(*found, strict=True)
    )
    return FileSummary(
        tuple(filter(None, includes.split("\n"))),
        frozenset(_WORD.findall(tested)),
        frozenset(defined.split()),
        frozenset(_WORD.findall(bodies)),
        bool(computed.strip()),
        b"_VER" in data,
    )
