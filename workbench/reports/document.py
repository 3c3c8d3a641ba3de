"""What a summary says, apart from how it is written. Every string is plain text; writers escape it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from workbench.words import COLOUR_CODES

Tone = Literal["plain", "good", "bad", "warning", "muted"]
# Control characters move a terminal's cursor and are illegal in XML; direction overrides disguise a name.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Text:
    """A paragraph, or an entry of a table."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Task(Text):
    """An item of a checklist. What stands between backticks is code."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Code:
    """Lines to copy or to read as they are: a command, a log, a diff."""

    text: str


@dataclass(frozen=True)
class Link:
    """An address on a line of its own."""

    text: str

    @property
    def is_safe(self) -> bool:
        """A run folder may come from anyone, so any other address stays plain text."""
        return re.fullmatch(r"https://[\w./?#%&=:~+-]+", self.text, re.ASCII) is not None


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Text]]
    keys: int = 1
    """How many leading columns name a row. They are repeated when a terminal needs the table split."""


Block = Text | Heading | Code | Link | Table
Document = Sequence[Block]


def as_text(entry: str | Text) -> Text:
    return Text(entry) if isinstance(entry, str) else entry


def printable(text: str) -> str:
    plain = COLOUR_CODES.sub("", text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], plain)
