"""CMake's variables and conditions, as far as they can be known without running anything."""

import re
from collections.abc import Callable, Sequence

UNKNOWN = "\0"
"""Stands in a value for a part that only CMake could tell."""
ROOT = "/project"
LONGEST_VALUE = 4000
_LONGEST_CONDITION = 100
_DEEPEST_REFERENCE = 8
_REFERENCE = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_SET_BY_CMAKE = re.compile(r"CMAKE_.*|PROJECT_.*|.*_(FOUND|VERSION\w*|(SOURCE|BINARY)_DIR|POPULATED)")
_TRUE = re.compile(r"ON|YES|TRUE|Y|[1-9]\d*", re.IGNORECASE)
_FALSE = re.compile(r"0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND|", re.IGNORECASE)
_ON_LINUX = {
    "UNIX": "1",
    "LINUX": "1",
    "CMAKE_HOST_UNIX": "1",
    "CMAKE_SYSTEM_NAME": "Linux",
    "CMAKE_SYSTEM_PROCESSOR": "x86_64",
    "CMAKE_CROSSCOMPILING": "0",
    "CMAKE_BUILD_TYPE": "Release",
    "PROJECT_IS_TOP_LEVEL": "1",
}


class Variables:
    """They all have one scope, which is near enough for settings."""

    def __init__(self, given: dict[str, str], exists: Callable[[str], bool | None]) -> None:
        self.values = _ON_LINUX | given
        self.unknown_prefixes: tuple[str, ...] = ()
        self.tested_unset: list[str] = []
        self.used: set[str] = set()
        self.used_unset: dict[str, None] = {}
        """Those that were expanded before anything set them, which only the user can have been meant to."""
        self._exists = exists

    def get(self, name: str) -> str | None:
        if name in self.values:
            return self.values[name]
        is_unknown = (
            UNKNOWN in name or _SET_BY_CMAKE.fullmatch(name) or name.startswith(self.unknown_prefixes)
        )
        return UNKNOWN if is_unknown else None

    def arguments(self, words: Sequence[str]) -> list[str]:
        found = []
        for word in words:
            if word.startswith('"'):
                found.append(self.expand(word[1:-1]))
            else:
                found += filter(None, self.expand(word).split(";"))
        return found

    def expand(self, text: str) -> str:
        for _ in range(_DEEPEST_REFERENCE):
            text, count = _REFERENCE.subn(self._referred_to, text)
            if len(text) > LONGEST_VALUE:
                return UNKNOWN
            if not count:
                break
        return text

    def truth(self, words: Sequence[str]) -> bool | None:
        """Of a condition; None if it cannot be known."""
        if len(words) > _LONGEST_CONDITION:
            return None
        for operator, decisive in (("OR", True), ("AND", False)):
            if len(parts := _split(words, operator)) > 1:
                truths = [self.truth(part) for part in parts]
                if decisive in truths:
                    return decisive
                return None if None in truths else not decisive
        if words and words[0] == "NOT":
            inner = self.truth(words[1:])
            return None if inner is None else not inner
        if words and words[0] == "(":
            return self.truth(words[1:-1])
        if len(words) == 1:
            return is_true(self._operand(words[0], unset=""))
        if len(words) == 2:
            return self._unary(words[0], self.expand(words[1].strip('"')))
        return self._binary(*words) if len(words) == 3 else None

    def _unary(self, operator: str, operand: str) -> bool | None:
        if operator == "DEFINED":
            value = self._tested(operand)
            return None if value == UNKNOWN else value is not None
        return self._exists(operand) if operator in ("EXISTS", "IS_DIRECTORY") else None

    def _binary(self, left: str, operator: str, right: str) -> bool | None:
        first, second = self._operand(left), self._operand(right)
        if UNKNOWN in first + second:
            return None
        if operator == "STREQUAL":
            return first == second
        if operator == "IN_LIST":
            return first in second.split(";")
        if operator == "MATCHES" and re.fullmatch(r"[\w|]+", second):
            return any(word in first for word in second.split("|"))
        return None

    def _operand(self, word: str, unset: str | None = None) -> str:
        text = self.expand(word.strip('"'))
        if word.startswith('"') or _TRUE.fullmatch(text) or _FALSE.fullmatch(text):
            return text
        value = self._tested(text)
        if value is None:
            return text if unset is None else unset
        return value

    def _tested(self, name: str) -> str | None:
        value = self.get(name)
        if value is None:
            self.tested_unset.append(name)
        return value

    def _referred_to(self, reference: re.Match[str]) -> str:
        self.used.add(reference[2])
        value = UNKNOWN if reference[1] else self.get(reference[2])
        if value is None:
            self.used_unset[reference[2]] = None
        return value or ""


def is_true(value: str) -> bool | None:
    return None if UNKNOWN in value else not _FALSE.fullmatch(value)


def is_boolean(value: str) -> bool:
    return bool(value and (_TRUE.fullmatch(value) or _FALSE.fullmatch(value)))


def _split(words: Sequence[str], operator: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if word == operator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts
