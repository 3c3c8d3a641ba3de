"""What only the removed branches used. It goes if it is proved unneeded, and is listed otherwise."""

import re
from collections.abc import Iterator
from itertools import pairwise

from workbench.branches.findings import Chore, Edit, Pruning
from workbench.branches.project import SourceProject
from workbench.branches.prune import with_texts
from workbench.branches.source import ParsedSource
from workbench.branches.tidying.flags import unused_flags
from workbench.branches.tidying.helpers import unused_helpers, unused_variables
from workbench.branches.tidying.imports import unused_in_python, unused_includes
from workbench.branches.tidying.layout import apply_tidily
from workbench.branches.tidying.macros import unused_macros
from workbench.branches.tidying.usage import Usage
from workbench.branches.tree import language

_EMPTY_NAMESPACE = re.compile(r"(?m)^namespace\s*\{\s*\}[ \t]*(//[^\r\n\\]*)?\r?\n")


def tidy_orphans(before: SourceProject, after: SourceProject) -> tuple[dict[str, str], list[Chore]]:
    """The new text of some files, and what is left, with its place in those texts."""
    texts: dict[str, str] = {}
    # What goes may have been the last user of something else.
    while True:
        usage = Usage(before, after)
        edits: dict[str, set[Edit]] = {}
        chores: list[Chore] = []
        for path, pruning in _orphans(usage):
            chores += pruning.chores
            if pruning.edits:
                edits.setdefault(path, set()).update(pruning.edits)
        if not edits:
            return texts, [*chores, *_only_listed(usage)]
        changed = {path: apply_tidily(after.tree.text(path), edits[path]) for path in edits}
        texts |= changed
        after = with_texts(after, changed)


def _orphans(usage: Usage) -> Iterator[tuple[str, Pruning]]:
    yield from unused_macros(usage)
    yield from unused_flags(usage)
    for path, (old, new) in usage.changed.items():
        yield from unused_helpers(usage, path)
        yield path, Pruning(_emptied(old, new))


def _only_listed(usage: Usage) -> Iterator[Chore]:
    for path in usage.edited:
        if path in usage.changed:
            yield from unused_variables(usage, path)
            yield from unused_includes(usage, path)
        elif language(path) == "python":
            yield from unused_in_python(path, usage.before.tree.text(path), usage.after.tree.text(path))


def _emptied(old: ParsedSource, new: ParsedSource) -> list[Edit]:
    """The conditionals and anonymous namespaces with nothing left in them."""
    were_empty = _empty_conditionals(old)
    edits = [edit for condition, edit in _empty_conditionals(new).items() if condition not in were_empty]
    if not _EMPTY_NAMESPACE.search(old.text):
        edits += [Edit(*found.span()) for found in _EMPTY_NAMESPACE.finditer(new.text)]
    return edits


def _empty_conditionals(source: ParsedSource) -> dict[str, Edit]:
    return {
        chain[0].condition: Edit(chain[0].start, chain[-1].end)
        for chain in source.chains
        if not any(source.text[arm.end : following.start].strip() for arm, following in pairwise(chain))
    }
