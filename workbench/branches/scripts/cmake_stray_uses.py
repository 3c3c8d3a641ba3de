"""The ways in which CMake may compile a file, other than as a listed source of a target. Flags miss these."""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterable

from workbench.branches.scripts.cmake_commands import Command

MAKES_A_TARGET = re.compile(r"(\w+_)?add_(library|executable|module)|\w+_add_\w*test\w*")
_ONLY_LISTS_FILES = re.compile(
    r"(un)?set|list|string|foreach|message|install|source_group|[gs]et_\w+|target_(sources|precompile_headers)"
)
_RUNS_A_COMPILER = re.compile(r"(?i)nvcc|hipcc|_COMPILER\}")
_VARIABLE = re.compile(r"\$\{\w+\}")
_OWN_FOLDER = re.compile(r"\$\{CMAKE_CURRENT_SOURCE_DIR\}/?")


def compiles_outside_its_targets(command: Command, names: Collection[str]) -> bool:
    """Whether it may give a file of one of these names to a compiler, or to the targets that link one."""
    is_named = not file_names(command).isdisjoint(names)
    if command.name.startswith("set_") and "SOURCES" in command.arguments:
        return is_named or any(map(is_computed, command.arguments[1:]))
    if command.name == "target_sources":
        is_passed_on = not {"PUBLIC", "INTERFACE"}.isdisjoint(command.arguments)
        return is_passed_on and (is_named or any(map(is_computed, command.arguments[1:])))
    if command.name == "add_custom_command" and _RUNS_A_COMPILER.search(command.statement.code):
        return True
    if command.name.startswith(("cuda_compile", "cuda_wrap_srcs")):
        return True
    if command.name == "file" and command.subject.startswith("GLOB"):
        return False
    return is_named and not (
        MAKES_A_TARGET.fullmatch(command.name) or _ONLY_LISTS_FILES.fullmatch(command.name)
    )


def file_names(command: Command) -> set[str]:
    """Also those inside a quoted list or a generator expression."""
    return set(re.findall(r"[\w+.-]+", " ".join(command.arguments)))


def is_computed(source: str) -> bool:
    name = posixpath.basename(source)
    return "$" in name and not name.startswith("$<TARGET_OBJECTS:")


def may_find(command: Command, paths: Iterable[str]) -> bool:
    """Whether it has a pattern, or a name with a variable in it, that may mean one of these files."""
    arguments = command.arguments
    if command.name == "aux_source_directory":
        arguments = [f"{command.subject}/*.*"]
    for argument in arguments:
        where, name = posixpath.split(_OWN_FOLDER.sub("", argument))
        pattern = _VARIABLE.sub("*", name)
        if "*" not in pattern or ("." not in pattern and "*" not in name):
            continue
        may_leave = "$" in where or ".." in where or not command.runs_once
        start = (
            "" if may_leave else posixpath.normpath(posixpath.join("/", command.folder, where)).rstrip("/")
        )
        if any(fnmatch.fnmatchcase(f"/{path}", f"{start}*/{pattern}") for path in paths):
            return True
    return False


def hands_files_up(command: Command, targets: Collection[str]) -> bool:
    """Whether it may give files to a target other than these, which are its folder's."""
    if command.name == "target_sources":
        return command.subject not in targets
    if command.name == "set":
        return "PARENT_SCOPE" in command.arguments or "INTERNAL" in command.arguments
    return command.name == "set_property" and command.subject == "GLOBAL"


def replaces_flags(command: Command) -> bool:
    sets_a_property = command.name in ("set_target_properties", "set_directory_properties") or (
        command.name == "set_property" and command.subject != "SOURCE"
    )
    is_of_flags = not {"COMPILE_DEFINITIONS", "COMPILE_OPTIONS"}.isdisjoint(command.arguments)
    return sets_a_property and is_of_flags and "APPEND" not in command.arguments
