"""What `raise` tells a person: on the terminal, or as a pull request's description."""

from collections.abc import Iterator

from workbench.branches.leftovers.leftover import Kind, Leftover
from workbench.branches.raising.change import Raise
from workbench.reports.document import Block, Code, Document, Heading, Table, Task, Text, printable
from workbench.words import counted

_HEADINGS: dict[Kind, str] = {
    "code": "To finish in the code",
    "build": "To finish in builds, packages and CI",
    "prose": "Docs and comments that name a dropped release",
}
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
        if jobs := list(_jobs([leftover for leftover in change.left if leftover.kind == kind])):
            blocks += (Heading(heading), *map(_task, jobs))
    return blocks


def _size(change: Raise) -> str:
    files = counted(len(change.patch.changes), "file")
    return f"{files}, with {counted(change.patch.lines_removed, 'line')} fewer" if change.steps else "nothing"


def _files(paths: list[str]) -> str:
    more = len(paths) - _MOST_FILES_NAMED
    return ", ".join(paths[:_MOST_FILES_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _jobs(leftovers: list[Leftover]) -> Iterator[list[Leftover]]:
    job: list[Leftover] = []
    for leftover in leftovers:
        if job and not _is_the_same_job(job[-1], leftover):
            yield job
            job = []
        job.append(leftover)
    if job:
        yield job


def _is_the_same_job(earlier: Leftover, later: Leftover) -> bool:
    """Places that are a line or two apart are. Outside code, so are all that only name a release."""
    only_name = all(one.kind != "code" and one.why.startswith("it names") for one in (earlier, later))
    return earlier.file == later.file and (only_name or later.line <= earlier.line + 2)


def _task(job: list[Leftover]) -> Task:
    first, *others = job
    lines = ", ".join(str(other.line) for other in others)
    also = f" (also {'line' if len(others) == 1 else 'lines'} {lines})" if others else ""
    return Task(f"`{first.file}:{first.line}` {first.why}{also}")
