"""Which names a change took away from a C-family file, and who still uses them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from workbench.branches.findings import Edit
from workbench.branches.project import SourceProject
from workbench.branches.source import (
    IDENTIFIER,
    ParsedSource,
    count_lines,
    may_use,
    split_lines,
    without_comments,
)
from workbench.branches.tidying.comments import comment_above
from workbench.branches.tree import language


def names_in(text: str) -> Counter[str]:
    """In strings too: a name there may be looked up at run time."""
    return Counter(IDENTIFIER.findall(without_comments(text)))


def line_at(text: str, position: int) -> int:
    return count_lines(text, 0, position) + 1


def deletion(text: str, start: int, end: int) -> Edit | None:
    """Of the lines from `start` to `end`, with the comment above. None if they hold anything else."""
    line_start = text.rfind("\n", 0, start) + 1
    rest = re.compile(r"[ \t]*(//[^\r\n\\]*)?(\r?\n|\Z)").match(text, end)
    if text[line_start:start].strip() or not rest:
        return None
    lines = ["", *split_lines(text[:line_start])]
    comment = comment_above(lines, len(lines), is_c=True)
    # A comment above several declarations is not this one's alone.
    if comment and re.compile(r"[ \t]*(\r?\n|\Z)").match(text, rest.end()):
        line_start -= sum(len(lines[line]) for line in comment)
    return Edit(line_start, rest.end())


class Usage:
    """A project before and after a change."""

    def __init__(self, before: SourceProject, after: SourceProject) -> None:
        self.before, self.after = before, after
        self.changed: dict[str, tuple[ParsedSource, ParsedSource]] = {}
        for path in after.tree.changes:
            if (
                language(path) == "c"
                and (old := before.tree.source(path))
                and (new := after.tree.source(path))
            ):
                self.changed[path] = (old, new)
        self.lost = {
            path: set(names_in(old.text) - names_in(new.text)) for path, (old, new) in self.changed.items()
        }
        """The names that each file uses less often than it did."""

    def may_edit(self, path: str) -> bool:
        tree = self.after.tree
        is_a_template = path.endswith((".in", ".cmake"))
        return self.after.is_selected(path) and not tree.is_generated(path) and not is_a_template

    def users(self, name: str, among: Iterable[str] | None = None) -> list[str]:
        """The files that may use it, in any language."""
        paths = self._texts if among is None else (path for path in among if path in self._texts)
        return [
            path
            for path in paths
            if (may_use(self._texts[path], name) if language(path) == "c" else name in self._texts[path])
        ]

    def may_be_pasted(self, name: str, path: str) -> bool:
        """Whether `##` could make the name of two words that a compilation of this file reads."""
        includes = self.after.includes
        texts = [self._texts[file] for file in includes.reached_from([path]) | includes.leading_to([path])]
        if not any("##" in text for text in texts):
            return False
        words = {word for text in texts for word in re.findall(r"\w+", without_comments(text))}
        return any(name[:cut] in words and name[cut:] in words for cut in range(1, len(name)))

    @cached_property
    def _texts(self) -> dict[str, str]:
        tree = self.after.tree
        return {path: tree.text(path) for path in (*tree.summaries, *tree.of_language("python"))}
