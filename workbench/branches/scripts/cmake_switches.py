"""The `-D` switches that CMake sets by a toolkit's version."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from workbench.branches.includes import Includes
from workbench.branches.scripts.cmake_commands import Choice, Command
from workbench.branches.scripts.cmake_files import CMakeFiles
from workbench.branches.scripts.cmake_flag_reach import FlagReach
from workbench.branches.scripts.cmake_variables import COMPARISON
from workbench.branches.scripts.outline import Statement
from workbench.branches.source import IDENTIFIER
from workbench.branches.tree import SourceTree

_ADDS_FLAGS = re.compile(
    r"(?i)(set|add_definitions|(add|target)_compile_(definitions|options))\s*\(|(list|string)\s*\(\s*APPEND\b"
)
_OPTION = re.compile(r'(?<![^\s(";:])-D(\w+)(?:=(\d+))?(?=[\s)";>])')
_COMPUTED_OPTION = re.compile(r"-D(\w*\$[{(][\w${}()]*[})]\w*)")
_COMPUTED_NAME = re.compile(r"\w*\$\{[\w${}]*\}\w*")
_DEFINITION = re.compile(r'(?<![^\s("])(?:-D)?(\w+)(?:=(\d+))?(?=[\s)"])')


class SiteCondition(NamedTuple):
    text: str
    holds: bool
    versions: dict[str, str]
    """As `CMakeFiles.versions_at` gives them."""


class SwitchSite(NamedTuple):
    """A command that defines a macro, and runs only if each of its conditions comes out as `holds` says."""

    path: str
    line: int
    value: str
    conditions: tuple[SiteCondition, ...]
    is_sure: bool
    """Then every file that tests the macro is compiled with it. Otherwise only some may be."""
    is_like_a_librarys: bool
    """Then a header from outside may test the macro too, or define it where CMake does not."""


def definitions_in(statement: Statement) -> Iterator[re.Match[str]]:
    """The macros that a command defines, in its code: each with its name, and its number if it has one."""
    if not _ADDS_FLAGS.match(statement.code):
        return iter(())
    has_bare_names = re.match(r"(?i)\w+_compile_definitions\s*\(", statement.code)
    return (_DEFINITION if has_bare_names else _OPTION).finditer(statement.code)


def find_switches(
    tree: SourceTree, cmake: CMakeFiles, reach: FlagReach, includes: Includes
) -> dict[str, list[SwitchSite]]:
    """The macros that sources test, and that nothing defines or offers but these commands."""
    places: dict[str, list[tuple[Command, str]]] = {}
    for command in cmake.commands:
        for found in definitions_in(command.statement):
            if found[1] in tree.tested and found[1] not in tree.definers:
                places.setdefault(found[1], []).append((command, found[2] or "1"))
    switches = {}
    for name, commands in places.items():
        conditions = [one for command, _ in commands for one in _conditions(cmake, command.choices)]
        if not any(map(_tests_a_version, conditions)) or _times_named(name, tree, cmake) != len(commands):
            continue
        if not any(fnmatchcase(name, pattern) for pattern in _computed_names(tree, cmake)):
            is_foreign = includes.is_like_a_librarys(name)
            switches[name] = [_site(cmake, reach, name, *place, is_foreign) for place in commands]
    return switches


def _computed_names(tree: SourceTree, cmake: CMakeFiles) -> set[str]:
    """Patterns for the flags like `-DLIB_NO_${feature}`. The value of a lone variable is named elsewhere."""
    names = _COMPUTED_OPTION.findall(tree.build_text)
    for command in cmake.commands:
        if command.name.endswith("_compile_definitions"):
            bare = command.arguments[command.name.startswith("target_") :]
            names += [found[0] for found in map(_COMPUTED_NAME.match, bare) if found]
    return {re.sub(r"\$[{(].*[})]", "*", name) for name in names} - {"*"}


def _site(
    cmake: CMakeFiles, reach: FlagReach, name: str, command: Command, value: str, is_foreign: bool
) -> SwitchSite:
    shared = reach.choices_of_every_user(command, name)
    choices = [choice for choice in command.choices if choice not in (shared or ())]
    if not command.runs_once:
        # Another way may lead to this file, so only the conditions in it are sure to be passed.
        choices = [choice for choice in choices if _encloses(choice, command)]
    conditions = tuple(_conditions(cmake, tuple(choices)))
    return SwitchSite(command.path, command.statement.line, value, conditions, shared is not None, is_foreign)


def _encloses(choice: Choice, command: Command) -> bool:
    lines = range(choice.conditional.heads[0].line, choice.conditional.end_line)
    return choice.path == command.path and command.statement.line in lines


def _conditions(cmake: CMakeFiles, choices: tuple[Choice, ...]) -> Iterator[SiteCondition]:
    for path, conditional, arm in choices:
        for index, head in enumerate(conditional.heads[: arm + 1]):
            if head.condition:
                yield SiteCondition(head.condition, index == arm, cmake.versions_at(path, head.line))


def _tests_a_version(condition: SiteCondition) -> bool:
    return any(found[1] in condition.versions for found in COMPARISON.finditer(condition.text))


def _times_named(name: str, tree: SourceTree, cmake: CMakeFiles) -> int:
    """In all build scripts and manuals, but for CMake's comments."""
    spellings = (name, f"D{name}")
    comments = (
        comment
        for text in cmake.texts.values()
        if name in text
        for comment in re.findall(r"(?m)^\s*#.*", text)
    )
    in_comments = sum(word in spellings for comment in comments for word in IDENTIFIER.findall(comment))
    return len(re.findall(rf"{name}\b(?:(?<=\W{name})|(?<=\WD{name}))", tree.build_text)) - in_comments
