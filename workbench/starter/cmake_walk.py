"""Follow a CMake project as a configuration with given settings would, and list the commands that it meets.

Where a condition cannot be known, both arms are followed.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache

from workbench.branches.scripts.outline import Conditional, OutlineItem, Statement, cmake_words, outline_cmake
from workbench.branches.source import Unbalanced
from workbench.starter.cmake_variables import LONGEST_VALUE, ROOT, UNKNOWN, Variables
from workbench.starter.project import Project, within

_MOST_COMMANDS = 60_000
_DEEPEST_CALL = 16
_MOST_ROUNDS = 40
_WRITES_VARIABLES = re.compile(
    r"string|list|file|math|execute_process|site_name|cmake_path|(find|check|get|try|pkg)_\w+"
)
_DECLARES = ("option", "cmake_dependent_option")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: list[str]
    is_certain: bool
    condition: str
    """That of the innermost `if`, as written."""
    unset: Sequence[str]
    """The variables which that condition found unset."""


class _Return(Exception):
    pass


class Walk:
    def __init__(self, project: Project, folder: str, given: dict[str, str]) -> None:
        self.calls: list[Call] = []
        self.files: list[str] = []
        self.declared: dict[str, str] = {}
        """Options and cache variables, with their defaults."""
        self.assigned: set[str] = set()
        self.internal: set[str] = set()
        """Cache variables that are not the user's to set."""
        self.conditions: list[str] = []
        self.option_code: list[str] = []
        """Each declaration of an option, as written."""
        self._doubtful_items: set[tuple[str, str]] = set()
        """Each list and item where it cannot be known that the list gets the item."""
        self.tested_unset: dict[str, None] = {}
        self.absent_folders: list[str] = []
        self.variables = Variables(given, self._exists)
        self._project = project
        self._open_files: set[str] = set()
        self._routines: dict[str, tuple[list[str], Sequence[OutlineItem]]] = {}
        self._is_certain, self._depth, self._steps = True, 0, 0
        self._condition: tuple[str, Sequence[str]] = ("", ())
        self.variables.values["CMAKE_SOURCE_DIR"] = within(ROOT, folder)
        # No real project nests so deeply, and what has been seen is still of use.
        with suppress(RecursionError):
            self._enter_folder(within(ROOT, folder))

    def named(self, *names: str) -> list[Call]:
        return [call for call in self.calls if call.name in names and call.arguments]

    def _block(self, items: Sequence[OutlineItem]) -> None:
        remaining = iter(items)
        for item in remaining:
            self._steps += 1
            if self._steps > _MOST_COMMANDS:
                return
            if isinstance(item, Conditional):
                self._conditional(item)
                continue
            name, words = _parse(item.code)
            arguments = self.variables.arguments(words)
            if name in ("macro", "function") and arguments:
                self._routines[arguments[0].lower()] = (arguments[1:], _until_end(name, remaining))
            elif name == "foreach" and arguments:
                self._loop(arguments, item.code, _until_end(name, remaining))
            else:
                if name in _DECLARES:
                    self.option_code.append(item.code)
                self.calls.append(Call(name, arguments, self._is_certain, *self._condition))
                self._command(name, arguments)

    def _conditional(self, conditional: Conditional) -> None:
        outer = self._is_certain, self._condition
        try:
            self.variables.tested_unset = []
            for head in conditional.heads:
                truth: bool | None = True
                if head.condition:
                    self.conditions.append(head.condition)
                    truth = self.variables.truth(cmake_words(head.condition))
                    self._condition = (head.condition, tuple(self.variables.tested_unset))
                    self.tested_unset |= dict.fromkeys(self.variables.tested_unset)
                if truth is None:
                    self._is_certain = False
                if truth is not False:
                    self._block(head.body)
                if truth:
                    break
        finally:
            self._is_certain, self._condition = outer

    def _loop(self, arguments: list[str], code: str, body: Sequence[OutlineItem]) -> None:
        name, *values = arguments
        if values[:2] == ["IN", "LISTS"]:
            values = self.variables.arguments([f"${{{listed}}}" for listed in values[2:]])
        elif values[:2] == ["IN", "ITEMS"]:
            values = values[2:]
        elif values[:1] in (["RANGE"], ["IN"]):
            values = [UNKNOWN]
        was_certain, lists = self._is_certain, re.findall(r"\w+", code)
        try:
            for value in values[:_MOST_ROUNDS]:
                is_doubtful = any((listed, value) in self._doubtful_items for listed in lists)
                self._is_certain = was_certain and not is_doubtful
                with self._scope({name: value}):
                    self._block(body)
        finally:
            self._is_certain = was_certain

    def _command(self, name: str, arguments: list[str]) -> None:
        if name == "return" and self._is_certain:
            raise _Return
        if name in self._routines:
            parameters, body = self._routines[name]
            values = dict(zip(parameters, arguments, strict=False))
            values |= {f"ARGV{number}": value for number, value in enumerate(arguments)}
            values |= {"ARGV": ";".join(arguments), "ARGN": ";".join(arguments[len(parameters) :])}
            self._descend(body, values)
        elif not arguments:
            return
        elif name == "add_subdirectory":
            self._enter_folder(self._path(arguments[0]))
        elif name == "include":
            self._include(arguments[0])
        elif name == "project":
            here = self.variables.values["CMAKE_CURRENT_SOURCE_DIR"]
            self.variables.values |= {"PROJECT_SOURCE_DIR": here, f"{arguments[0]}_SOURCE_DIR": here}
            self.variables.values["PROJECT_NAME"] = arguments[0]
            self.variables.values.setdefault("CMAKE_PROJECT_NAME", arguments[0])
        else:
            self._assign(name, *arguments)

    def _assign(self, command: str, first: str, *rest: str) -> None:
        if command == "set" and rest and "CACHE" not in rest:
            self.assigned.add(first)
        if command == "set" and "CACHE" in rest and "INTERNAL" in rest:
            self.internal.add(first)
        if command in _DECLARES:
            self._declare(first, rest[1] if len(rest) > 1 else "OFF")
        elif command == "set" and "CACHE" in rest and "FORCE" not in rest and "INTERNAL" not in rest:
            self._declare(first, ";".join(rest[: rest.index("CACHE")]))
        elif command == "set":
            value = rest[: rest.index("CACHE")] if "CACHE" in rest else rest
            self._set(first, ";".join(word for word in value if word != "PARENT_SCOPE"))
        elif command == "list" and first == "APPEND" and rest:
            if not self._is_certain:
                self._doubtful_items |= {(rest[0], item) for item in rest[1:]}
            earlier = self.variables.values.get(rest[0])
            self.variables.values[rest[0]] = ";".join(filter(None, (earlier, *rest[1:])))[:LONGEST_VALUE]
        elif command == "string" and first in ("TOLOWER", "TOUPPER") and len(rest) == 2:
            self._set(rest[1], rest[0].lower() if first == "TOLOWER" else rest[0].upper())
        elif command == "cmake_parse_arguments":
            prefix = rest[1] if first == "PARSE_ARGV" and len(rest) > 1 else first
            self.variables.unknown_prefixes = tuple({*self.variables.unknown_prefixes, f"{prefix}_"})
        elif command == "find_package":
            self.assigned.add(f"{first.upper()}_EXECUTABLE")
            self.variables.unknown_prefixes += (f"{first}_LIB", f"{first.upper()}_LIB")
        elif _WRITES_VARIABLES.fullmatch(command):
            self.variables.values |= {word: UNKNOWN for word in (first, *rest) if word.isidentifier()}

    def _declare(self, name: str, default: str) -> None:
        self.declared.setdefault(name, default)
        self.variables.values.setdefault(name, default)

    def _set(self, name: str, value: str) -> None:
        is_known = self._is_certain or self.variables.get(name) in (None, value)
        self.variables.values[name] = value if is_known else UNKNOWN

    def _enter_folder(self, path: str) -> None:
        if self._exists(f"{path}/CMakeLists.txt") is False:
            self.absent_folders.append(_in_project(path))
        self._read(f"{path}/CMakeLists.txt", {"CMAKE_CURRENT_SOURCE_DIR": path})

    def _include(self, name: str) -> None:
        if name == "CTest":
            self._declare("BUILD_TESTING", "ON")
        folders = self.variables.values.get("CMAKE_MODULE_PATH", "").split(";")
        for path in (name, *(f"{folder}/{name}.cmake" for folder in folders if folder)):
            if _in_project(self._path(path)) in self._project.names:
                self._read(self._path(path), {})
                return

    def _read(self, path: str, values: dict[str, str]) -> None:
        name = _in_project(path)
        if name in self._project.names and name not in self._open_files:
            self.files.append(name)
            self._open_files.add(name)
            values = values | {"CMAKE_CURRENT_LIST_DIR": posixpath.dirname(path)}
            self._descend(_outline(self._project.text(name)), values)
            self._open_files.remove(name)

    def _descend(self, items: Sequence[OutlineItem], values: dict[str, str]) -> None:
        if self._depth < _DEEPEST_CALL:
            self._depth += 1
            with self._scope(values), suppress(_Return):
                self._block(items)
            self._depth -= 1

    @contextmanager
    def _scope(self, values: dict[str, str]) -> Iterator[None]:
        known = self.variables.values
        outer = {name: known[name] for name in values if name in known}
        known |= values
        try:
            yield
        finally:
            for name in values:
                known.pop(name, None)
            known |= outer

    def _path(self, path: str) -> str:
        return within(self.variables.values.get("CMAKE_CURRENT_SOURCE_DIR", ROOT), path)

    def _exists(self, path: str) -> bool | None:
        if UNKNOWN in path or not path.startswith(f"{ROOT}/"):
            return None
        name = _in_project(path)
        return name in self._project.names or name in self._project.folders


def _in_project(path: str) -> str:
    return posixpath.normpath(path).removeprefix(f"{ROOT}/")


def _until_end(opening: str, items: Iterator[OutlineItem]) -> list[OutlineItem]:
    body, depth = [], 1
    for item in items:
        name = _parse(item.code)[0] if isinstance(item, Statement) else ""
        depth += (name == opening) - (name == f"end{opening}")
        if depth == 0:
            break
        body.append(item)
    return body


@lru_cache(maxsize=1 << 16)
def _parse(code: str) -> tuple[str, list[str]]:
    name, _, rest = code.partition("(")
    return name.strip().lower(), cmake_words(rest.removesuffix(")"))


@lru_cache(maxsize=1 << 10)
def _outline(text: str) -> list[OutlineItem]:
    try:
        return outline_cmake(text)
    except Unbalanced:  # CMake will say so itself.
        return []
