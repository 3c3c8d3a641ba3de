"""Tell which of the project's files a path in a build's output means."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from workbench.build.messages import PrintedPlace
from workbench.results.diagnostics import SourcePlace

_SOURCE_SUFFIXES = (".cu", ".hip", ".cpp", ".cc", ".cxx", ".c")
# How CMake, Meson and nvcc name what they make of a source file.
_OBJECT_FOLDER = re.compile(r"CMakeFiles/[^/]+\.dir/")
_NVCC_TEMPORARY = re.compile(r"^(?:.*/)?tmpxft_[0-9a-f_]+-\d+_")
_HEADER_ROOT = re.compile(r".*/(?:include(?:/c\+\+(?:/[\d.]+)?|/cccl)?|share|site-packages|bin|lib)/")
_PATH_IN_TEXT = re.compile(r"(?<![\w.>$/+-])(?:\.\.)?/[\w.+@=-]+(?:/+[\w.+@=-]+)+")
_LARGEST_SOURCE_BYTES = 1 << 20
_INCLUDE = re.compile(r'[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)')


class ProjectPaths:
    def __init__(self, sources: Path, build: Path | None) -> None:
        self._sources = sources
        # Some tools print a folder as it was given to them, and some follow its links.
        self._source_roots = (str(sources), os.path.realpath(sources))
        self._build_roots = (str(build), os.path.realpath(build)) if build else ()
        self._found: dict[tuple[str, str | None], str | None] = {}
        self._includes: dict[str, dict[str, int]] = {}

    def place(self, printed: PrintedPlace) -> SourcePlace | None:
        """None if it is not in the project."""
        key = printed.path, printed.folder
        if key not in self._found:
            self._found[key] = self._find(*key)
        file = self._found[key]
        return SourcePlace(file, printed.line) if file else None

    def source_of(self, unit: PrintedPlace) -> str | None:
        """The project's file that `unit` is, or was compiled from."""
        path = _NVCC_TEMPORARY.sub("", _OBJECT_FOLDER.sub("", unit.path)).replace("__/", "../")
        stem = path.removesuffix(".o").removesuffix(".cudafe1.cpp")
        names = [stem] if stem.endswith(_SOURCE_SUFFIXES) else [stem + suffix for suffix in _SOURCE_SUFFIXES]
        for name in (*names, *(name.rpartition("/")[2] for name in names)):
            if place := self.place(PrintedPlace(name, None, unit.folder)):
                return place.file
        return None

    def line_that_includes(self, file: str, header: str) -> int | None:
        """For nvcc, which does not say how it got to a header."""
        if file not in self._includes:
            self._includes[file] = _included_by(self._sources / file)
        return self._includes[file].get(self.short(header))

    def text_at(self, file: str, line: int) -> str:
        """Empty if the file has no such line."""
        return "".join(_read_lines(self._sources / file)[line - 1 : line]).strip()

    def short(self, path: str) -> str:
        """Without the folders that differ from one toolchain or build to the next."""
        path = os.path.normpath(path)
        if (name := _below(path, self._source_roots)) is not None:
            return name
        if (name := _below(path, self._build_roots)) is not None:
            return f"$BUILD/{name}".removesuffix("/.")
        if root := _HEADER_ROOT.match(path):
            return path[root.end() :]
        return _NVCC_TEMPORARY.sub("", path)

    def shorten_paths(self, text: str) -> str:
        return _PATH_IN_TEXT.sub(lambda path: self.short(path[0]), text) if "/" in text else text

    def _find(self, path: str, folder: str | None) -> str | None:
        bases = [str(self._sources), *self._build_roots[:1]]
        if folder:
            bases.insert(0, os.path.normpath(self._sources / folder))
        for base in bases:
            whole = os.path.normpath(f"{base}/{path}" if not path.startswith("/") else path)
            name = _below(whole, self._source_roots)
            if name in self._files:
                return name
        return None if path.startswith("/") else self._find_by_ending(path)

    def _find_by_ending(self, path: str) -> str | None:
        """For a path relative to a folder that the output does not name. Only a sole match counts."""
        normal = os.path.normpath(path)
        ending = "/" + re.sub(r"^(?:\.\./)+", "", normal)
        namesakes = self._files_by_name.get(normal.rpartition("/")[2], [])
        # It may have left a build folder, and come down through the project's own.
        for name in namesakes:
            if len(ending) > len(name) + 1 and f"{self._sources}/{name}".endswith(ending):
                return name
        matches = [name for name in namesakes if f"/{name}".endswith(ending)]
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _files(self) -> set[str]:
        return {
            os.path.relpath(f"{folder}/{name}", self._sources)
            for folder, _, names in os.walk(self._sources)
            for name in names
        }

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in self._files:
            files[file.rpartition("/")[2]].append(file)
        return files


def _below(path: str, roots: tuple[str, ...]) -> str | None:
    for root in roots:
        if path == root:
            return "."
        if path.startswith(f"{root}/"):
            return path[len(root) + 1 :]
    return None


def _read_lines(path: Path) -> list[str]:
    # The build could have put a link or a pipe here.
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return []
    with path.open(encoding="utf-8", errors="replace") as source:
        return source.read(_LARGEST_SOURCE_BYTES).split("\n")


def _included_by(path: Path) -> dict[str, int]:
    headers: dict[str, int] = {}
    for number, line in enumerate(_read_lines(path), 1):
        if include := _INCLUDE.match(line):
            headers.setdefault(include[1], number)
    return headers
