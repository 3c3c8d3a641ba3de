"""The files of the project that `init` describes."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from workbench.files import empty_submodules, project_files
from workbench.paths import cache_folder
from workbench.starter.toolkits import Toolkit
from workbench.suites.commands.kernel_sources import DEPENDENCIES

_MAX_BYTES = 2 << 20
_SOURCE = re.compile(r"\.(cuh?|hip|[ch](pp|xx)?|cc|hh|inl)$")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|endif).*", re.MULTILINE)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
_OWN_NAME = re.compile(
    # A macro that stands for HIP's name ports the code, and leaves CUDA's build as it is.
    r"#[ \t]*(?:define|ifn?def)[ \t]+(\w+)\b(?![ \t]+hip)|\bdefined[ \t(]+(\w+)"
    r"|\btypedef\b[^;{(]{0,200}(?:\(\s*\*\s*(\w+)|\b(\w+)\s*;)|\}[ \t]*(\w+)[ \t]*;"
    r"|\b(?:struct|class|using)\s+(\w+)\s*[{=]"
)
_INCLUDE_GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)[^\n]*\s+#\s*define\s+\1\b")


class Include(NamedTuple):
    header: str
    is_conditional: bool


class Project:
    """Names are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        # No config could spell the others.
        self.names = {name for name in project_files(root, cache_folder(None)) if name.isprintable()}
        self.folders = {folder for name in self.names for folder in folders_above(name)}
        self.empty_submodules = [name for name in empty_submodules(root) if name.isprintable()]

    def text(self, name: str) -> str:
        """Empty for a file that is not the project's, or too large to have been written by a person."""
        path = self.root / name
        try:
            if name not in self.names or not path.is_file() or path.stat().st_size > _MAX_BYTES:
                return ""
            return path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError:
            return ""

    def own_files(self, folder: str) -> list[str]:
        prefix = f"{folder}/" if folder else ""
        inside = (name for name in self.names if name.startswith(prefix))
        return sorted(name for name in inside if not DEPENDENCIES.search(name.removeprefix(prefix)))

    def sources_for(self, toolkit: Toolkit, folder: str = "") -> list[str]:
        found = []
        for name in self.own_files(folder):
            headers = [include.header for include in self.includes.get(name, ())]
            includes_it = any(re.fullmatch(toolkit.runtime_header, header) for header in headers)
            if includes_it or name.endswith(toolkit.suffixes):
                found.append(name)
        return found

    def code_for_any_release(self, name: str) -> str:
        """Without comments, and without what stands under a test of some version."""
        parts = _parts(self._code(name), "VER")
        return "".join(part for part, is_conditional in parts if not is_conditional)

    def names_provided_for(self, name: str) -> set[str]:
        """The macros and types that this file defines itself, or tests for."""
        return {word for groups in _OWN_NAME.findall(self._code(name)) for word in groups if word}

    def foreign_includes(self, names: Iterable[str]) -> set[Include]:
        """What these files include and the project does not have."""
        included = {include for name in names for include in self.includes.get(name, ())}
        return {include for include in included if include.header not in self._path_endings}

    def _code(self, name: str) -> str:
        return _COMMENT.sub("", self.text(name)) if name in self.includes else ""

    @cached_property
    def includes(self) -> dict[str, list[Include]]:
        return {name: list(_includes_in(self.text(name))) for name in self.names if _SOURCE.search(name)}

    @cached_property
    def _path_endings(self) -> set[str]:
        templates = [name.removesuffix(".in") for name in self.names if name.endswith(".in")]
        parts = [name.split("/") for name in (*self.includes, *templates)]
        return {"/".join(path[start:]) for path in parts for start in range(len(path))}


def within(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def folders_above(name: str) -> Iterator[str]:
    """The nearest first, and last the project's own, which is ""."""
    while name:
        name = posixpath.dirname(name)
        yield name


def _includes_in(text: str) -> Iterator[Include]:
    for part, is_conditional in _parts(text):
        yield from (Include(header, is_conditional) for header in _INCLUDE.findall(part))


def _parts(text: str, condition: str = "") -> Iterator[tuple[str, bool]]:
    """A source file in pieces, each with whether it is under an `#if` that has `condition` in it."""
    is_conditional: list[bool] = []
    start = 0
    for directive in _DIRECTIVE.finditer(text):
        yield text[start : directive.start()], any(is_conditional)
        start = directive.end()
        if directive[1] == "if":
            is_conditional.append(
                condition in directive[0] and not _INCLUDE_GUARD.match(text, directive.start())
            )
        else:
            del is_conditional[-1:]
    yield text[start:], any(is_conditional)
