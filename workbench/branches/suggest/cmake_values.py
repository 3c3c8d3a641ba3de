"""The values of CMake's variables in all builds at once.

A value is a list whose items each have a condition: the builds in which the item is there. Text that is not
known, such as a user's option, is a name between two `MARK`s.
"""

import re
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple, TypeAlias

from workbench.branches.logic import Condition, Logic

MARK = "\0"
UNKNOWN_TEXT = re.compile(f"{MARK}[^{MARK}]*{MARK}")
# Beyond these, a value is blurred: it then allows more than the builds have, never less.
_MOST_COMBINATIONS = 64
_MOST_TEXTS = 8
_MOST_UNKNOWNS = 7
_NO_NAME = re.compile(rf"\s|^[-+]|{MARK}[^.]*$")
_COMPUTED = re.compile(rf"{MARK}\?\d+{MARK}")
_SEPARATOR = re.compile(r"(?<!\\);")
_REFERENCE = re.compile(r"\\.|\$(?:ENV|CACHE)?\{|\}", re.DOTALL)
_FALSE = re.compile(r"(?i)|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND")
_BRACKETED = re.compile(r"\[(=*)\[(.*)\]\1\]", re.DOTALL)


class Item(NamedTuple):
    text: str
    when: Condition


Value: TypeAlias = list[Item]


def unknown_text(name: str) -> str:
    return f"{MARK}{name.replace(MARK, '')}{MARK}"


def _extended(value: Value, text: str) -> Value:
    return [Item(item.text + text, item.when) for item in value] if text else value


class Scope:
    """The variables of a folder or of a function's call."""

    def __init__(self, parent: "Scope | None", entered: Condition) -> None:
        self.parent, self.entered = parent, entered
        self.variables: dict[str, Value] = dict(parent.variables) if parent else {}


class Variables:
    def __init__(self) -> None:
        self.logic = Logic(1, newest_first=True)
        self.scope = Scope(None, self.logic.true)
        self._serials = count()
        self._supports: dict[Condition, int] = {}

    def either_way(self) -> Condition:
        """A condition about which nothing is known."""
        return self.logic.unknown(f"?{next(self._serials)}")

    def anything(self, when: Condition) -> Value:
        return [Item(unknown_text(f"?{next(self._serials)}"), when)]

    def get(self, name: str, when: Condition) -> Value:
        """One that nothing has set may come from the command line, or from one of CMake's modules."""
        return self.within(self.scope.variables.get(name, [Item(unknown_text(name), self.logic.true)]), when)

    def within(self, value: Value, when: Condition) -> Value:
        cases = {case: self.logic.both(case, when) for case in dict.fromkeys(item.when for item in value)}
        if all(case == narrowed for case, narrowed in cases.items()):
            return list(value)
        return [Item(text, cases[case]) for text, case in value if cases[case]]

    def set(self, name: str, value: Value, when: Condition, scope: Scope | None = None) -> None:
        scope = scope or self.scope
        if (simpler_when := self.simplified(when, scope.entered)) is not when:
            value, when = [Item(item.text, simpler_when) for item in value], simpler_when
        # Nothing reads a scope's variables in the builds that do not enter it.
        others = self.logic.without(scope.entered, when)
        earlier = scope.variables.get(name, [Item(unknown_text(name), self.logic.true)])
        value = self._few_texts([*self.within(earlier, others), *self.within(value, when)], scope.entered)
        value = self._merged(value)
        cases = dict.fromkeys(item.when for item in value)
        simpler = {case: self._simpler(case, when, scope.entered) for case in cases}
        scope.variables[name] = [Item(text, simpler[case]) for text, case in value]

    def append(self, name: str, value: Value) -> None:
        """A list that nothing has set begins empty, or with what the user passes, which names no source."""
        earlier = self.scope.variables.get(name, [Item(unknown_text(name), self.logic.true)])
        self.scope.variables[name] = self._few_texts([*earlier, *value], self.scope.entered)

    def simplified(self, condition: Condition, around: Condition) -> Condition:
        """If it adds too many unknowns to the condition around it, one new unknown stands for them."""
        if (self._support(condition) & ~self._support(around)).bit_count() <= _MOST_UNKNOWNS:
            return condition
        return self.logic.both(around, self.either_way())

    def set_everywhere(self, name: str, value: Value, when: Condition) -> None:
        scope: Scope | None = self.scope
        while scope:
            self.set(name, value, when, scope)
            scope = scope.parent

    def may_set(self, name: str, when: Condition) -> None:
        """It may keep its value, or get any other."""
        if all(UNKNOWN_TEXT.fullmatch(item.text) for item in self.scope.variables.get(name, ())):
            self.scope.variables[name] = self.anything(self.logic.true)
        else:
            self.set(name, self.anything(when), self.logic.both(when, self.either_way()))

    def argument(self, word: str, when: Condition) -> Value:
        """What a word of a command stands for. Quotes keep it whole and let it be empty."""
        if bracketed := _BRACKETED.fullmatch(word):
            return [Item(bracketed[2], when)]
        if word.startswith('"'):
            return self.expanded(word[1:].removesuffix('"'), when)
        return self.split(self.expanded(word, when))

    def split(self, value: Value) -> Value:
        return [Item(part, item.when) for item in value for part in _SEPARATOR.split(item.text) if part]

    def expanded(self, text: str, when: Condition) -> Value:
        """Each item of a list that is named in the text gives an item of the result."""
        if "$" not in text:
            return [Item(text, when)]
        if len(parts := _SEPARATOR.split(text)) > 1:
            return [item for part in parts for item in self.expanded(part, when)]
        # One level for each `${` that is open, with the text before it.
        levels: list[tuple[str, Value]] = [("", [Item("", when)])]
        position = 0
        for mark in _REFERENCE.finditer(text):
            if mark[0][0] == "\\" or (mark[0] == "}" and len(levels) == 1):
                continue
            opening, value = levels.pop()
            value = _extended(value, text[position : mark.start()])
            position = mark.end()
            if mark[0] == "}":
                outer, before = levels.pop()
                levels.append((outer, self.joined(before, self._looked_up(opening, value, when))))
            else:
                levels += [(opening, value), (mark[0], [Item("", when)])]
        return _extended(levels[0][1], text[position:])

    def joined(self, left: Value, right: Value) -> Value:
        if min(len(left), len(right)) > 1 and len(left) * len(right) > _MOST_COMBINATIONS:
            # The names of files are what must not be lost.
            return [*left, *right, *self.anything(self.logic.true)]
        both = self.logic.both
        pairs = (Item(one.text + other.text, both(one.when, other.when)) for one in left for other in right)
        return [item for item in pairs if item.when]

    def any_of(self, conditions: Iterable[Condition]) -> Condition:
        found: Condition = 0
        for condition in conditions:
            found = self.logic.either(found, condition)
        return found

    def is_single(self, value: Value) -> bool:
        """Whether no build has more than one of the items."""
        if len(value) > 2 * _MOST_TEXTS:
            return False
        seen: Condition = 0
        for item in value:
            if self.logic.both(seen, item.when):
                return False
            seen = self.logic.either(seen, item.when)
        return True

    def truth(self, value: Value) -> Condition:
        return self.any_of(self.logic.both(item.when, self._is_on(item.text)) for item in value)

    def _is_on(self, text: str) -> Condition:
        if MARK in text:
            return self.logic.unknown(text)
        return 0 if _FALSE.fullmatch(text) else self.logic.true

    def _looked_up(self, opening: str, names: Value, when: Condition) -> Value:
        value: Value = []
        for name in names:
            if opening != "${" or MARK in name.text:
                value.append(Item(unknown_text(opening + name.text), name.when))
            else:
                value += self.get(name.text, name.when)
        cases = dict.fromkeys(item.when for item in value)
        if when in cases:
            return value
        is_simple = len(cases) <= _MOST_TEXTS // 2
        empty = self.logic.without(when, self.any_of(cases) if is_simple else self.either_way())
        return [*value, Item("", empty)] if empty else value

    def _support(self, condition: Condition) -> int:
        """A bit for each unknown in it."""
        if isinstance(condition, int):
            return 0
        if condition not in self._supports:
            below = self._support(condition.no) | self._support(condition.yes)
            self._supports[condition] = below | 1 << -condition.rank
        return self._supports[condition]

    def _simpler(self, case: Condition, when: Condition, entered: Condition) -> Condition:
        """An item that only these builds have stays theirs."""
        if self._support(case).bit_count() <= _MOST_UNKNOWNS:
            return case
        return self.simplified(case, entered if self.logic.without(case, when) else when)

    def _few_texts(self, value: Value, around: Condition) -> Value:
        """Each option that adds to a line of flags would double the texts that the line may be."""
        computed = [item for item in value if _COMPUTED.fullmatch(item.text)]
        if len(computed) > 1:
            value = [item for item in value if not _COMPUTED.fullmatch(item.text)]
            value += self.anything(self.logic.both(around, self.either_way()) if value else around)
        if len(value) <= _MOST_TEXTS:
            return value
        names = [item for item in value if not _NO_NAME.search(item.text)]
        return value if len(value) - len(names) <= _MOST_TEXTS else [*names, *self.anything(around)]

    def _merged(self, value: Value) -> Value:
        """Items with the same text become one, unless they are in a short list and some build has both."""
        merged: Value = []
        places: dict[str, int] = {}
        for item in value:
            place = places.get(item.text)
            is_short = len(value) <= _MOST_TEXTS
            if place is None or (is_short and self.logic.both(merged[place].when, item.when)):
                places[item.text] = len(merged)
                merged.append(item)
            else:
                merged[place] = Item(item.text, self.logic.either(merged[place].when, item.when))
        return merged
