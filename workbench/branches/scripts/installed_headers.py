"""Which headers may leave the project, so that code which we cannot see may use what they define."""

import posixpath
import re
from functools import cached_property

from workbench.branches.includes import Includes
from workbench.branches.scripts.cmake_commands import Command
from workbench.branches.scripts.cmake_files import CMakeFiles
from workbench.branches.tree import UNITS, SourceTree, becomes, suffix

_OTHER_PACKAGING = re.compile(
    r"(^|/)(setup\.py|pyproject\.toml|MANIFEST\.in|(GNUm|[Mm])akefile[^/]*|meson\.build)$"
)
_SHIPS_FILES = re.compile(r"(?m)^install\b|\binstall_headers|package[-_]data|_HEADERS\b|\*\.(cu)?h")
_OWN_FOLDER = re.compile(r"\$\{CMAKE_CURRENT_(SOURCE|LIST)_DIR\}")


class InstalledHeaders:
    def __init__(self, tree: SourceTree, cmake: CMakeFiles, includes: Includes) -> None:
        self._tree, self._cmake, self._includes = tree, cmake, includes

    def __contains__(self, path: str) -> bool:
        """True unless the build files show otherwise."""
        return any(map(self._is_shipped, self._includes.leading_to([path])))

    def _is_shipped(self, path: str) -> bool:
        if suffix(path) in UNITS:
            return False
        if not self._cmake.texts or path.startswith(self._folders):
            return True
        # A project that installs no files may be used in place.
        if all(map(_installs_only_binaries, self._installs)) and (
            "/include/" in f"/{path}" or self._offers_folders
        ):
            return True
        name = posixpath.basename(becomes(path))
        return any(name in command.statement.code for command in self._installs)

    @cached_property
    def _installs(self) -> list[Command]:
        return [
            command
            for command in self._cmake.commands
            if "install" in command.name or {"PUBLIC_HEADER", "FILE_SET"} & set(command.arguments)
        ]

    @cached_property
    def _offers_folders(self) -> bool:
        commands = (one for one in self._cmake.commands if one.name == "target_include_directories")
        return any({"PUBLIC", "INTERFACE"} & set(command.arguments) for command in commands)

    @cached_property
    def _folders(self) -> tuple[str, ...]:
        """Those of which any header may be installed. Each ends in a slash, but the root, which is empty."""
        folders = [
            posixpath.dirname(path)
            for path in self._tree.paths
            if _OTHER_PACKAGING.search(path) and _SHIPS_FILES.search(self._tree.text(path))
        ]
        for command in self._installs:
            folders += _folders_installed(command)
        return tuple("" if folder in ("", ".") else f"{folder}/" for folder in folders)


def _installs_only_binaries(command: Command) -> bool:
    return command.subject in ("TARGETS", "EXPORT")


def _folders_installed(command: Command) -> list[str]:
    if command.name != "install" or {"PUBLIC_HEADER", "FILE_SET"} & set(command.arguments):
        return [""]
    if command.subject not in ("FILES", "DIRECTORY"):
        return []
    folders = []
    for argument in command.arguments[1:]:
        if argument in ("DESTINATION", "TYPE"):
            break
        path = _OWN_FOLDER.sub(".", argument)
        if command.subject == "FILES":
            if path.endswith(("}", ">")) or ("$" in posixpath.basename(path) and ".cmake" not in path):
                folders.append("")
        elif "$" in path or not command.runs_once or not command.path.endswith("CMakeLists.txt"):
            folders.append("")
        else:
            folders.append(posixpath.normpath(posixpath.join(command.folder, path)))
    return folders
