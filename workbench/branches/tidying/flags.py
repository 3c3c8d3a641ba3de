"""The `-D` switches of CMake that no source tests any more."""

import re
from collections.abc import Iterator

from workbench.branches.findings import Chore, Edit, Pruning
from workbench.branches.scripts.cmake_commands import Command
from workbench.branches.scripts.cmake_switches import definitions_in
from workbench.branches.source import split_lines
from workbench.branches.tidying.usage import Usage, line_at


def unused_flags(usage: Usage) -> Iterator[tuple[str, Pruning]]:
    cmake = usage.after.scripts.cmake
    for name, sites in usage.before.scripts.switches.items():
        if usage.users(name) or usage.is_named_in_another_language(name):
            continue
        for command in cmake.commands:
            if any(found[1] == name for found in definitions_in(command.statement)):
                yield command.path, _without(usage, command, name)
        for path in usage.before.scripts.flag_reach.other_builds(name) if sites[0].is_sure else ():
            what = f"this build lacks -D{name}, and now gets the code that was under it; check that it works"
            yield path, Pruning(chores=[Chore(path, 1, what)])


def _without(usage: Usage, command: Command, name: str) -> Pruning:
    path, statement = command.path, command.statement
    text = usage.after.tree.text(path)
    lines = split_lines(text)
    start, end = (len("".join(lines[:line])) for line in (statement.line - 1, statement.last_line))
    flag = re.compile(rf'\s*(?<=[\s(])("?)(-D)?{name}(=\d+)?\1(?=[\s)])').search(text, start, end)
    is_for_a_target = command.name.startswith("target_")
    # What is PUBLIC, or goes by way of a variable, may reach the code of the library's users.
    is_private = command.name.startswith("add_") or (is_for_a_target and command.arguments[1] == "PRIVATE")
    is_private &= {"PUBLIC", "INTERFACE"}.isdisjoint(command.arguments)
    is_private &= not usage.before.includes.is_like_a_librarys(name)
    if not flag or not is_private or not usage.after.is_selected(path):
        line = line_at(text, text.index(name, start))
        what = f"nothing in the project tests {name} any more; remove it, unless something outside does"
        return Pruning(chores=[Chore(path, line, what)])
    if len(command.arguments) == (3 if is_for_a_target else 1):
        return Pruning([Edit(start, end)])
    if text[flag.start() - 1] == "(":
        return Pruning([Edit(flag.start(), end - len(text[flag.end() : end].lstrip()))])
    # The line end before it may be what ends a comment.
    follows_a_comment = "#" in text[start : flag.start()]
    return Pruning(
        [Edit(flag.end() - len(flag[0].lstrip()) if follows_a_comment else flag.start(), flag.end())]
    )
