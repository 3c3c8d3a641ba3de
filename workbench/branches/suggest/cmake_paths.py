"""The files of the tree that a CMake argument may mean."""

import fnmatch
import posixpath
import re

from workbench.branches.suggest.cmake_values import MARK, UNKNOWN_TEXT
from workbench.branches.tree import SourceTree, becomes

SOURCES, BINARIES = "/source", "/binary"
"""The two trees, as CMake's variables name them."""


class CMakePaths:
    def __init__(self, tree: SourceTree) -> None:
        self._paths = set(tree.paths)
        self._by_name: dict[str, list[str]] = {}
        self._by_folder: dict[str, list[str]] = {}
        for path in tree.paths:
            self._by_folder.setdefault(posixpath.dirname(path), []).append(path)
            for name in {posixpath.basename(path), posixpath.basename(becomes(path))}:
                self._by_name.setdefault(name, []).append(path)
        self._meant: dict[tuple[str, str], list[str]] = {}

    def exactly(self, text: str, folder: str) -> str | None:
        path = _in_tree(text, folder)
        return path if path in self._paths else None

    def meant(self, text: str, folder: str) -> list[str]:
        """Where the name leads nowhere, or is known only in part, any file that fits."""
        if (text, folder) not in self._meant:
            exact = self.exactly(text, folder)
            self._meant[text, folder] = [exact] if exact else self._fitting(text, folder)
        return self._meant[text, folder]

    def folders(self, text: str, folder: str) -> list[str]:
        """The `CMakeLists.txt` of each folder that fits. Unknown text is taken to hold no slash."""
        if UNKNOWN_TEXT.fullmatch(text):
            # Most often it is a dependency that was fetched.
            return []
        parts = UNKNOWN_TEXT.split(_in_tree(f"{text}/CMakeLists.txt", folder))
        fits = re.compile("[^/]*".join(map(re.escape, parts)))
        return list(filter(fits.fullmatch, self._by_name.get("CMakeLists.txt", ())))

    def globbed(self, pattern: str, folder: str, is_recursive: bool) -> list[str]:
        where, _, name = _in_tree(pattern, folder).rpartition("/")
        if MARK in pattern:
            # Unknown text at the start may be any folder.
            where = pattern.rpartition("/")[0] if pattern.startswith(MARK) and "/" in pattern else where
            where, name = UNKNOWN_TEXT.sub("*", where), UNKNOWN_TEXT.sub("*", name)
            where = "*" if ".." in where else where.replace("*/", "*")
        found = []
        for candidate, paths in self._by_folder.items():
            is_below = is_recursive and fnmatch.fnmatchcase(candidate, f"{where}/*".lstrip("/"))
            if is_below or fnmatch.fnmatchcase(candidate, where):
                found += [path for path in paths if fnmatch.fnmatchcase(posixpath.basename(path), name)]
        return found

    def _fitting(self, text: str, folder: str) -> list[str]:
        # What is in the build's folder was made or copied there, by a command that named the original.
        if text.startswith(BINARIES):
            return []
        where, _, name = text.rpartition("/")
        if MARK not in name and "*" not in name:
            tail = "/" + re.sub(r"^(\.*/)+", "", text.rpartition(MARK)[2])
            named = self._by_name.get(name, [])
            return [path for path in named if f"/{path}".endswith(tail)] or named
        if not UNKNOWN_TEXT.sub("", name):
            return []
        return self.globbed(text, folder, is_recursive=not where)


def absolute(path: str) -> str:
    return f"{SOURCES}/{path}".rstrip("/")


def _in_tree(text: str, folder: str) -> str:
    path = posixpath.normpath(posixpath.join(absolute(folder), text))
    return path.removeprefix(f"{SOURCES}/")
