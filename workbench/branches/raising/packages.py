"""Raise the version that CMake asks for: in `find_package`, or in a variable that holds the minimum."""

import re
from collections.abc import Iterator, Sequence

from workbench.branches.floors import Floor
from workbench.branches.project import SourceProject
from workbench.branches.scripts.cmake_commands import Command
from workbench.branches.scripts.cmake_files import CMakeFiles
from workbench.branches.scripts.cmake_variables import VARIABLES
from workbench.branches.source import split_lines

_PACKAGES = {"cuda": ("CUDAToolkit", "CUDA"), "rocm": ("hip", "HIP")}
_VERSION = re.compile(r"\d{1,4}(\.\d{1,6}){0,2}")


def raise_packages(project: SourceProject, floors: Sequence[Floor]) -> dict[str, str]:
    cmake = project.scripts.cmake
    texts: dict[str, str] = {}
    for floor in floors:
        for command in _holders(cmake, floor):
            path, statement, version = command.path, command.statement, command.arguments[1]
            if not project.is_selected(path) or not _may_rise(version, floor):
                continue
            if command.name == "set" and _is_in_a_template(project, command.subject):
                continue
            lines = split_lines(texts.get(path, cmake.texts[path]))
            span = slice(statement.line - 1, statement.last_line)
            before_it = rf'({re.escape(command.subject)}"?\s+"?)'
            raised = re.sub(
                before_it + re.escape(version), rf"\g<1>{floor.dotted}", "".join(lines[span]), count=1
            )
            lines[span] = split_lines(raised)
            texts[path] = "".join(lines)
    return texts


def _is_in_a_template(project: SourceProject, name: str) -> bool:
    """Then the variable's value becomes a part of the code."""
    tree = project.tree
    return any(f"@{name}@" in tree.text(path) or f"${{{name}}}" in tree.text(path) for path in tree.summaries)


def _may_rise(version: str, floor: Floor) -> bool:
    """HIP's package accepts only the major number that is asked for, so that number is no minimum."""
    numbers = (*map(int, version.split(".")), 0)
    return floor.drops(numbers) and (floor.name != "rocm" or numbers[0] == floor.numbers[0])


def _holders(cmake: CMakeFiles, floor: Floor) -> Iterator[Command]:
    """The commands whose second argument is the oldest release that the build accepts."""
    for command in cmake.commands if floor.name in _PACKAGES else ():
        if len(command.arguments) < 2 or not _VERSION.fullmatch(command.arguments[1]):
            continue
        asks_for_it = command.name == "find_package" and command.subject in _PACKAGES[floor.name]
        is_a_constant = command.name == "set" and len(command.arguments) == 2
        if asks_for_it and "EXACT" not in command.arguments:
            yield command
        if is_a_constant and _holds_the_minimum(cmake, command.subject, floor):
            yield command


def _holds_the_minimum(cmake: CMakeFiles, name: str, floor: Floor) -> bool:
    """Whether the variable is set once, refuses older releases, and serves for nothing else but messages."""
    if not re.fullmatch(r"\w+", name) or not cmake.assignments.is_set_once(name):
        return False
    value = rf'"?\$\{{{name}\}}"?'
    versions = "|".join(key for key, variable in VARIABLES.items() if variable.platform == floor.name)
    enforces = re.compile(
        rf"(?i:find_package)\s*\(\s*(?:{'|'.join(_PACKAGES[floor.name])})\s+{value}(?![^)]*EXACT)"
        rf'|(?i:if)\s*\(\s*"?(?:\$\{{)?(?:{versions})\}}?"?\s+VERSION_LESS\s+(?:{value}|{name})\s*\)'
        r'(?=\s*(?i:message)\s*\(\s*"?FATAL_ERROR)'
    )
    code = "\n".join(re.sub(r"(?m)^\s*#.*", "", text) for text in cmake.texts.values() if name in text)
    rest, enforcements = enforces.subn("", code)
    rest = re.sub(r'(?i:message)\s*\((?:"(?:[^"\\]|\\.)*"|[^")])*', "", rest)
    is_read_elsewhere = re.search(rf"\$\{{{name}\}}|(?i:if)\s*\((?:[^()]|\([^()]*\))*\b{name}\b", rest)
    return bool(enforcements) and not is_read_elsewhere
