"""Adds facts to `workbench.toml`, and leaves the user's comments and layout as they are."""

import re
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from workbench.branches.suggest.facts import Fact, with_facts
from workbench.errors import UsageError
from workbench.files import write_atomically
from workbench.matrix.config import parse_config

_BOM = "\ufeff"
# From the header to the last line that is neither blank nor a comment on what follows.
_BRANCHES = re.compile(r"^[ \t]*\[branches\].*(?:(?:\n[ \t]*(?:#.*)?)*\n[ \t]*[^\s#\[].*)*", re.MULTILINE)


def add_facts(path: Path, facts: list[Fact]) -> None:
    try:
        original = path.read_bytes().decode() if path.exists() else ""
        text = original.removeprefix(_BOM).replace("\r\n", "\n")
        for fact in facts:
            for line in fact.lines:
                text = _with_line(text, Fact((line,), fact.evidence), path)
        text = text.replace("\n", "\r\n") if "\r\n" in original else text
        write_atomically(path, (_BOM + text if original.startswith(_BOM) else text).encode())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Make it writable, or add the lines by hand.") from error


def _with_line(text: str, fact: Fact, path: Path) -> str:
    """TOML lets a table be extended only in the style that it was begun in, so each is tried and checked."""
    wanted = with_facts(parse_config(text, str(path)).branches, [fact])
    for edit in (_as_a_dotted_key, _inside_its_table):
        with suppress(UsageError, TOMLKitError):
            edited = edit(text, fact)
            got = parse_config(edited, str(path)).branches
            if got == wanted and list(got.only) == list(wanted.only):
                return edited
    raise UsageError(
        f"{path}: [branches] cannot be extended as it is laid out; add {fact.as_toml()[0]} by hand."
    )


def _as_a_dotted_key(text: str, fact: Fact) -> str:
    (line,) = fact.as_toml()
    if section := _BRANCHES.search(text):
        rest = text[section.end() :] or "\n"
        return f"{text[: section.end()]}\n{line}{rest}"
    before = f"{text.rstrip()}\n\n" if text.strip() else ""
    return f"{before}[branches]\n{line}\n"


def _inside_its_table(text: str, fact: Fact) -> str:
    document = tomlkit.parse(text)
    ((keys, value),) = fact.lines
    table: MutableMapping[str, Any] = document
    for key in ("branches", *keys[:-1]):
        if key not in table:
            table[key] = tomlkit.inline_table() if isinstance(table, InlineTable) else tomlkit.table()
        table = table[key]
    table[keys[-1]] = value if isinstance(value, str) else list(value)
    return tomlkit.dumps(document)
