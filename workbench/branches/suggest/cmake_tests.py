"""The builds in which a CMake `if` holds. What is not understood may go either way."""

import re
from contextlib import suppress

from workbench.branches.logic import Condition
from workbench.branches.scripts.outline import cmake_words
from workbench.branches.source import depth_change
from workbench.branches.suggest.cmake_values import MARK, Item, Value, Variables

_CONSTANT = re.compile(r"(?i)\d+|ON|YES|TRUE|Y|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND")


class CMakeTest:
    def __init__(self, variables: Variables, when: Condition) -> None:
        self._variables, self._logic, self._when = variables, variables.logic, when

    def holds(self, condition: str) -> Condition:
        return self._logic.both(self._when, self._expression(cmake_words(condition)))

    def _expression(self, words: list[str]) -> Condition:
        operands: list[list[str]] = [[]]
        connectives, depth = set(), 0
        for word in words:
            depth += depth_change(word)
            if word in ("AND", "OR") and not depth:
                connectives.add(word)
                operands.append([])
            else:
                operands[-1].append(word)
        if len(connectives) > 1:
            return self._variables.either_way()
        found = self._operand(operands[0])
        for operand in operands[1:]:
            combine = self._logic.both if "AND" in connectives else self._logic.either
            found = combine(found, self._operand(operand))
        return found

    def _operand(self, words: list[str]) -> Condition:
        match words:
            case ["NOT", *rest]:
                return self._logic.negate(self._operand(rest))
            case ["(", *inside, ")"]:
                return self._expression(inside)
            case [word]:
                return self._is_on(word)
            case [left, "STREQUAL" | "MATCHES" as relation, right]:
                return self._compare(left, relation, right)
        return self._variables.either_way()

    def _is_on(self, word: str) -> Condition:
        variables = self._variables
        value = variables.argument(word, self._when)
        is_an_expression = not variables.is_single(value)
        if is_an_expression or (word.startswith('"') and not all(map(_is_constant_or_unknown, value))):
            return variables.either_way()
        value = self._dereferenced(value, is_a_name=True)
        return variables.truth(value) if variables.is_single(value) else variables.either_way()

    def _dereferenced(self, value: Value, is_a_name: bool) -> Value:
        """A word without quotes means the variable of that name, if there is one."""
        found: Value = []
        for item in value:
            is_set = item.text in self._variables.scope.variables
            if (is_a_name or is_set) and not _is_constant_or_unknown(item):
                found += self._variables.get(item.text, item.when)
            else:
                found.append(item)
        return found

    def _side(self, word: str, is_a_name: bool) -> Value:
        variables = self._variables
        value = variables.argument(word, self._when)
        if not word.startswith('"'):
            value = self._dereferenced(value, is_a_name and "$" not in word)
        if not variables.is_single(value):
            return value
        empty = self._logic.without(self._when, variables.any_of(item.when for item in value))
        return [*value, Item("", empty)] if empty else value

    def _compare(self, left: str, relation: str, right: str) -> Condition:
        variables, both = self._variables, self._logic.both
        # Whichever side is a bare word opposite a variable's value is taken for text.
        lefts = self._side(left, is_a_name="$" not in right or right.startswith('"'))
        rights = self._side(right, is_a_name=left.startswith('"') and "$" not in left)
        if not variables.is_single(lefts) or not variables.is_single(rights):
            return variables.either_way()
        return variables.any_of(
            both(both(one.when, other.when), self._relates(one.text, relation, other.text))
            for one in lefts
            for other in rights
        )

    def _relates(self, left: str, relation: str, right: str) -> Condition:
        if MARK not in left + right and relation == "STREQUAL":
            return self._logic.true if left == right else 0
        if MARK not in left + right and re.fullmatch(r"[\w^$|()]+", right):
            with suppress(re.error):
                return self._logic.true if re.search(right, left) else 0
        return self._logic.unknown(f"{left} {relation} {right}")


def _is_constant_or_unknown(item: Item) -> bool:
    return not item.text or MARK in item.text or _CONSTANT.fullmatch(item.text) is not None
