"""A CMake project's functions and macros: their arguments, and which of them need not be followed."""

import re
from typing import NamedTuple

from workbench.branches.logic import Condition
from workbench.branches.scripts.outline import Statement, statements_in
from workbench.branches.suggest.cmake_values import Item, Value, Variables

_IDLE = re.compile(r"message|add_test|add_dependencies|source_group|set_\w*propert\w+|\w+_directories")
_LOCAL = re.compile(
    r"(else)?if|else|foreach|return|(un)?set|list|string|math|cmake_parse_arguments|get_\w+|file"
)
_MATTERS = re.compile(
    r"-D|COMPILE_|\bSOURCES\b|-fsycl|PARENT_SCOPE|PROPAGATE|CACHE|_ERROR|WRITE|COPY|READ|\(\s*GLOBAL\b"
)


class Routine(NamedTuple):
    path: str
    head: Statement
    parameters: list[str]
    is_macro: bool
    when: Condition


def command_of(statement: Statement) -> str:
    return statement.code.partition("(")[0].strip().lower()


class Routines:
    def __init__(self, variables: Variables) -> None:
        self._variables, self._logic = variables, variables.logic
        self.by_name: dict[str, list[Routine]] = {}
        self._idle: dict[Statement, bool] = {}

    def define(self, name: str, routine: Routine) -> None:
        # A copy of CMake's module for downloads is large, and no more to be followed than the module itself.
        if name.startswith(("fetchcontent_", "cpmaddpackage", "cpmfindpackage")):
            return
        earlier = self.by_name.get(name, [])
        others = [one._replace(when=self._logic.without(one.when, routine.when)) for one in earlier]
        self.by_name[name] = [*(one for one in others if one.when), routine]
        self._idle.clear()

    def is_idle(self, statement: Statement) -> bool:
        """Whether a command cannot bear on a toolkit, a source or a macro. Most of those for tests cannot."""
        if statement not in self._idle:
            # This is stored first, in case a function calls itself.
            self._idle[statement] = False
            command = command_of(statement)
            if command in self.by_name:
                found = all(map(self._keeps_to_itself, self.by_name[command]))
            else:
                found = bool(_IDLE.fullmatch(command))
            self._idle[statement] = found and not _MATTERS.search(statement.code)
        return self._idle[statement]

    def _keeps_to_itself(self, routine: Routine) -> bool:
        for statement in statements_in(routine.head.body):
            command = command_of(statement)
            # To pass over a check of the arguments only lets in more builds.
            is_local = command == "message" or (
                _LOCAL.fullmatch(command) and not _MATTERS.search(statement.code)
            )
            if not is_local and not self.is_idle(statement):
                return False
        return not routine.is_macro

    def bound(self, parameters: list[str], given: Value, when: Condition) -> dict[str, Value]:
        """Each parameter gets, in each build, the first item that is left there."""
        bound, rest = {"ARGV": given}, given
        for index in range(max(len(parameters), min(len(given), 4))):
            if index == len(parameters):
                bound["ARGN"] = rest
            chosen: Value = []
            waiting, position = when, 0
            while waiting and position < len(rest):
                chosen += self._variables.within([rest[position]], waiting)
                chosen_here, waiting = waiting, self._logic.without(waiting, rest[position].when)
                left = Item(rest[position].text, self._logic.without(rest[position].when, chosen_here))
                rest = [*rest[:position], left, *rest[position + 1 :]]
                position += 1
            rest = [item for item in rest if item.when]
            bound[f"ARGV{index}"] = chosen
            if index < len(parameters):
                bound[parameters[index]] = self._variables.split(chosen)
        bound.setdefault("ARGN", rest)
        return bound
