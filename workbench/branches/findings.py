"""What the analysis of one file yields, whatever its language."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import msgspec

from workbench.branches.verdicts import Arm, VersionGuard


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


class Chore(msgspec.Struct, frozen=True, order=True):
    """Something that a person must finish."""

    file: str
    line: int
    what: str


@dataclass
class Pruning:
    edits: list[Edit] = field(default_factory=list)
    chores: list[Chore] = field(default_factory=list)


class FileFindings(Protocol):
    path: str
    text: str

    def conditionals(self) -> Iterable[list[Arm]]:
        """Those with a version guard, weighed."""

    def guards(self) -> Iterable[VersionGuard]: ...

    def prune(self, simplify: bool) -> Pruning: ...


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """An edit inside the range of another is void."""
    pieces, position = list[str](), 0
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if edit.start >= position:
            pieces += (text[position : edit.start], edit.text)
            position = edit.end
    return "".join((*pieces, text[position:]))
