"""Which CMake files an `include` or `add_subdirectory` may mean, and which may run without one."""

import posixpath
import re
from functools import cached_property

from workbench.branches.scripts.cmake_commands import Command

_OWN_PROJECT = re.compile(r"(?im)^\s*project\s*\(")


class CMakeIncludes:
    def __init__(self, texts: dict[str, str], unreadable: str) -> None:
        """`unreadable` is the text of the files whose commands cannot be followed."""
        self._texts, self._unreadable = texts, unreadable
        self._by_name: dict[str, list[str]] = {}
        """A module by its stem, and a `CMakeLists.txt` by its folder's name."""
        for path in texts:
            self._by_name.setdefault(_name_of(path), []).append(path)

    def files_meant(self, command: Command) -> list[str]:
        is_folder = command.name == "add_subdirectory"
        beside = posixpath.normpath(posixpath.join(command.folder, command.subject, "CMakeLists.txt"))
        if is_folder and command.runs_once and beside in self._texts:
            return [beside]
        name = posixpath.basename(command.subject.rstrip("/")).removesuffix(".cmake")
        names = [name]
        if "$" in name:
            # A computed name is any that fits, if the same file spells it out or searches for files.
            fits = re.compile(".*".join(map(re.escape, re.split(r"\$\w*\{.*\}", name))))
            text = self._texts[command.path]
            is_open = "GLOB" in text or not name.startswith("$")
            words = set(re.findall(r"[\w+-]+", text))
            names = [
                other for other in self._by_name if fits.fullmatch(other) and (is_open or other in words)
            ]
        paths = (path for name in names for path in self._by_name.get(name, ()))
        return [path for path in paths if path.endswith("CMakeLists.txt") == is_folder]

    def may_run_alone(self, path: str) -> bool:
        """Whether it may run in a way that is not followed: as a project, a script or an installed module."""
        if _name_of(path) in self._unreadable:
            return True
        if path.endswith("CMakeLists.txt"):
            return "/" not in path or bool(_OWN_PROJECT.search(self._texts[path]))
        return posixpath.basename(path) in self._named_files or _name_of(path).startswith("Find")

    @cached_property
    def _named_files(self) -> set[str]:
        """The modules that are named other than by `include`."""
        text = re.sub(r"(?i)#.*|\binclude\s*\([^)]*", "", "\n".join(self._texts.values()))
        return set(re.findall(r"(?<![\w.+-])[\w.+-]+\.cmake\b", text))


def _name_of(path: str) -> str:
    return posixpath.basename(path.removesuffix("/CMakeLists.txt")).removesuffix(".cmake")
