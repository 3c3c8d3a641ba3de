"""What `raise` tells a person: on the terminal, or as a pull request's description."""

from collections.abc import Iterator
from itertools import groupby

from workbench.branches.leftovers.leftover import Kind, Leftover
from workbench.branches.raising.change import Raise
from workbench.reports.document import Block, Code, Document, Heading, Table, Task, Text, printable
from workbench.words import counted

_HEADINGS: dict[Kind, str] = {
    "code": "To finish in the code",
    "build": "To finish in builds, packages and CI",
    "prose": "Docs and comments that name a dropped release",
}
_MOST_ITEMS_FOR_A_FILE = 3
_MOST_FILES_NAMED = 8


def leftover_line(leftover: Leftover) -> str:
    return printable(f"{leftover.file}:{leftover.line}: left for you: {leftover.why}")


def totals(change: Raise, is_written: bool) -> str:
    verb = "Changed" if is_written else "To change:"
    return f"{verb} {_size(change)}. {counted(len(change.left), 'place')} left for you."


def description(change: Raise) -> Document:
    title = " and ".join(f"{floor.title} {floor.version}" for floor in change.floors)
    blocks: list[Block] = [Heading(f"Require {title} or later"), Text(f"This changes {_size(change)}.")]
    if change.steps:
        blocks.append(Table(("change", "files"), [(step.what, _files(step.files)) for step in change.steps]))
        blocks.append(Text("To prove that no supported release compiles anything else than before:"))
        blocks.append(Code("workbench branches verify --base BASE --proof-only"))
    for kind, heading in _HEADINGS.items():
        if items := list(_items([leftover for leftover in change.left if leftover.kind == kind])):
            blocks += (Heading(heading), *map(Task, items))
    return blocks


def _size(change: Raise) -> str:
    files = counted(len(change.patch.changes), "file")
    return f"{files}, with {counted(change.patch.lines_removed, 'line')} fewer" if change.steps else "nothing"


def _files(paths: list[str]) -> str:
    more = len(paths) - _MOST_FILES_NAMED
    return ", ".join(paths[:_MOST_FILES_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _items(leftovers: list[Leftover]) -> Iterator[str]:
    """Each place in the code is a job of its own. Elsewhere, a file with many places is one."""
    for (file, _), group in groupby(leftovers, lambda one: (one.file, one.kind == "code" and one.why)):
        places = list(group)
        if len(places) <= _MOST_ITEMS_FOR_A_FILE:
            yield from (f"`{file}:{place.line}` {place.why}" for place in places)
        else:
            lines = ", ".join(str(place.line) for place in places[1:])
            yield f"`{file}:{places[0].line}` {places[0].why} (also lines {lines})"
