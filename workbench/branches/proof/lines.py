"""Find the lines in which two versions of some code differ by more than layout."""

import difflib
from collections.abc import Callable, Iterator

from workbench.branches.proof.change import BASE, HEAD

Line = tuple[int, str]
"""Its number and its text."""


def differing(
    base: list[Line], head: list[Line], split: Callable[[str], list[str]]
) -> Iterator[tuple[int, Line]]:
    """The lines whose tokens the other version lacks, each with its side. `split` makes the tokens."""
    old = [text for _, text in base]
    new = [text for _, text in head]

    def are_alike(before: list[str], after: list[str]) -> bool:
        return before == after or split("\n".join(before)) == split("\n".join(after))

    if are_alike(old, new):
        return
    for _, old_start, old_stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if not are_alike(old[old_start:old_stop], new[new_start:new_stop]):
            yield from ((BASE, line) for line in base[old_start:old_stop])
            yield from ((HEAD, line) for line in head[new_start:new_stop])
