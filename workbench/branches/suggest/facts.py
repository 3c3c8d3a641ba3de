"""One line of `[branches]`, with what speaks for it."""

import json
import re
from typing import Any

import msgspec

from workbench.matrix.support import Branches


class Fact(msgspec.Struct, frozen=True):
    lines: tuple[tuple[tuple[str, ...], str | tuple[str, ...]], ...]
    """Each key under `[branches]`, with its value. A macro with a value on each platform takes several."""
    evidence: str
    doubt: str | None = None
    """Why the tree does not prove it; none if it does."""

    @property
    def subject(self) -> str:
        """The macro or the path."""
        return self.lines[0][0][-1]

    @property
    def is_about_a_macro(self) -> bool:
        return self.lines[0][0][0] not in ("only", "prelude")

    def as_toml(self) -> list[str]:
        return [f"{'.'.join(map(_key, keys))} = {_quoted(value)}" for keys, value in self.lines]


def _key(key: str) -> str:
    return key if re.fullmatch(r"\w+", key, re.ASCII) else _quoted(key)


def _quoted(value: str | tuple[str, ...]) -> str:
    return json.dumps(value, ensure_ascii=False)


def with_facts(known: Branches, facts: list[Fact]) -> Branches:
    table: dict[str, Any] = msgspec.to_builtins(known)
    for fact in facts:
        for keys, value in fact.lines:
            inner = table
            for key in keys[:-1]:
                inner = inner.setdefault(key, {})
            inner[keys[-1]] = value
    return msgspec.convert(table, Branches)
