"""The messages in a build's output as the tools printed them, before they are placed and grouped."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Template names make lines of any length. What says where they are is at one end or the other.
_HEAD, _TAIL = 1200, 400


class PrintedPlace(NamedTuple):
    path: str
    line: int | None = None
    folder: str | None = None
    """The folder that Make or Ninja last said it was in."""


@dataclass(slots=True)
class ToolMessage:
    text: str
    is_error: bool
    place: PrintedPlace | None = None
    callers: list[PrintedPlace] = field(default_factory=list)
    """What instantiated, expanded or called the code at `place`, innermost first."""
    includers: list[PrintedPlace] = field(default_factory=list)
    """Likewise for what included its file."""
    unit: PrintedPlace | None = None
    """The source file or object that was being made."""
    quote: str | None = None
    notes: list[str] = field(default_factory=list)
    is_from_configuration: bool = False
    is_fatal: bool = False
    """The compiler read no further."""


def plain_lines(output: str) -> list[str]:
    """With no colours, ASCII quotes and a bounded length."""
    text = _ESCAPE_SEQUENCE.sub("", output).replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\u2018", "'").replace("\u2019", "'").replace("\0", "")
    return [
        line if len(line) <= _HEAD + _TAIL else f"{line[:_HEAD]}…{line[-_TAIL:]}" for line in text.split("\n")
    ]
