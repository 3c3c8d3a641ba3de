"""The CMake commands that compute a variable."""

import posixpath
import re
from collections.abc import Callable

from workbench.branches.logic import Condition
from workbench.branches.suggest.cmake_values import MARK, Item, Value, Variables, unknown_text

_TEXT_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "TOUPPER": str.upper,
    "TOLOWER": str.lower,
    "STRIP": str.strip,
}
_NAME_PARTS: dict[str, Callable[[str], str]] = {
    "NAME": posixpath.basename,
    "NAME_WE": lambda path: posixpath.basename(path).partition(".")[0],
    "DIRECTORY": posixpath.dirname,
    "PATH": posixpath.dirname,
}
_LIST_READERS = ("LENGTH", "FIND")


def only_text(value: Value) -> str:
    """Empty unless it is the same, known text in all builds."""
    return value[0].text if len(value) == 1 and MARK not in value[0].text else ""


def flat(arguments: list[Value]) -> Value:
    return [item for argument in arguments for item in argument]


class Assignments:
    """Each method is false if it does not know that form of its command."""

    def __init__(self, variables: Variables, arguments: list[Value], when: Condition) -> None:
        self._variables, self._arguments, self._when = variables, arguments, when
        self._words = [only_text(argument) for argument in arguments]

    def run(self, command: str) -> bool:
        methods = {
            "set": self._set,
            "unset": self._set,
            "option": self._option,
            "cmake_dependent_option": self._option,
            "list": self._list,
            "string": self._string,
            "get_filename_component": self._filename,
            "cmake_parse_arguments": self._parse_arguments,
        }
        return bool(self._arguments) and command in methods and methods[command]()

    def _assign(self, names: Value, value: Value) -> bool:
        for name in names:
            self._variables.set(name.text, value, name.when)
        return True

    def _set(self) -> bool:
        variables, words = self._variables, self._words
        end = next((i for i, word in enumerate(words) if i and word in ("CACHE", "PARENT_SCOPE")), len(words))
        value = variables.split(flat(self._arguments[1:end]))
        for name in self._arguments[0]:
            if "PARENT_SCOPE" in words[1:]:
                if variables.scope.parent:
                    variables.set(name.text, value, name.when, variables.scope.parent)
            elif "CACHE" not in words[1:]:
                variables.set(name.text, value, name.when)
            elif "FORCE" in words or "INTERNAL" in words:
                variables.set_everywhere(name.text, value, name.when)
            else:
                # The user's value wins.
                unless_given = variables.logic.both(name.when, variables.either_way())
                variables.set_everywhere(name.text, value, unless_given)
        return True

    def _option(self) -> bool:
        for name in self._arguments[0]:
            if name.text in self._variables.scope.variables:
                # Whether an option overrides a variable depends on a policy.
                perhaps = self._variables.logic.both(name.when, self._variables.either_way())
                self._variables.set(name.text, [Item(unknown_text(name.text), perhaps)], perhaps)
        return True

    def _list(self) -> bool:
        variables, (action, name, *rest) = self._variables, (*self._words, "")
        if not name:
            return False
        if action in ("APPEND", "PREPEND"):
            variables.append(name, variables.split(flat(self._arguments[2:])))
            return True
        value = variables.get(name, self._when)
        if action == "GET" and len(self._arguments) == 4 and rest[0].isdecimal():
            is_plain = all(item.when == self._when and MARK not in item.text for item in value)
            return is_plain and self._assign(self._arguments[3], value[int(rest[0]) :][:1])
        if action == "TRANSFORM" and rest[0] == "PREPEND" and len(self._arguments) == 4:
            value = variables.joined(self._arguments[3], value)
        elif action == "TRANSFORM" and rest[0] == "APPEND" and len(self._arguments) == 4:
            value = variables.joined(value, self._arguments[3])
        elif action in ("REMOVE_ITEM", "FILTER", "REMOVE_AT"):
            value = variables.within(value, variables.either_way())
        elif action not in ("REMOVE_DUPLICATES", "SORT", "REVERSE"):
            return action in _LIST_READERS and self._assign(
                self._arguments[-1], variables.anything(self._when)
            )
        variables.set(name, value, self._when)
        return True

    def _string(self) -> bool:
        variables, arguments = self._variables, self._arguments
        match self._words:
            case [action, _, _] if action in _TEXT_FUNCTIONS:
                change = _TEXT_FUNCTIONS[action]
                value = [
                    Item(
                        change(text)
                        if MARK not in text or action == "STRIP"
                        else unknown_text(action + text),
                        when,
                    )
                    for text, when in arguments[1]
                ]
                return self._assign(arguments[2], value)
            case ["REPLACE", old, new, _, *_] if (
                old and old != ";" and (new or arguments[2][:1] == [("", self._when)])
            ):
                if any(MARK in item.text for item in flat(arguments[4:])):
                    return False
                value = [Item(text.replace(old, new), when) for text, when in flat(arguments[4:])]
                return self._assign(arguments[3], variables.split(value))
        return False

    def _filename(self) -> bool:
        if len(self._words) != 3 or self._words[2] not in _NAME_PARTS:
            return False
        if any(MARK in item.text for item in self._arguments[1]):
            return False
        part = _NAME_PARTS[self._words[2]]
        return self._assign(self._arguments[0], [Item(part(text), when) for text, when in self._arguments[1]])

    def _parse_arguments(self) -> bool:
        variables, arguments = self._variables, self._arguments
        if self._words[0] == "PARSE_ARGV" and len(arguments) > 1 and self._words[1].isdigit():
            given = variables.get("ARGV", self._when)[int(self._words[1]) :]
            arguments = [*arguments[2:], given]
        if len(arguments) < 4 or not only_text(arguments[0]):
            return False
        flags, single, multiple = ([item.text for item in variables.split(one)] for one in arguments[1:4])
        found: dict[str, Value] = {key: [] for key in (*flags, *single, *multiple, "UNPARSED_ARGUMENTS")}
        key = "UNPARSED_ARGUMENTS"
        for item in flat(arguments[4:]):
            if item.text in flags:
                found[item.text].append(Item("TRUE", item.when))
                key = "UNPARSED_ARGUMENTS"
            elif item.text in found:
                key = item.text
            else:
                found[key].append(item)
                if key in single and not re.fullmatch(f"{MARK}.*", item.text) and item.when == self._when:
                    key = "UNPARSED_ARGUMENTS"
        for key, value in found.items():
            variables.set(f"{only_text(arguments[0])}_{key}", value, self._when)
        return True
