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
    without_comments,
)
from workbench.branches.tidying.comments import Comments
from workbench.branches.tree import language

_END_OF_A_LINE = re.compile(r"[ \t]*(//[^\r\n\\]*)?(\r?\n|\Z)")
_BLANK_LINE = re.compile(r"[ \t]*(\r?\n|\Z)")


def names_in(text: str) -> Counter[str]:
    """In strings too: a name there may be looked up at run time."""
    return Counter(IDENTIFIER.findall(without_comments(text)))


def line_at(text: str, position: int) -> int:
    return count_lines(text, 0, position) + 1


def deletion(path: str, text: str, start: int, end: int) -> Edit | None:
    """Of the lines from `start` to `end`, with the comment above. None if they hold anything else."""
    line_start = text.rfind("\n", 0, start) + 1
    rest = _END_OF_A_LINE.match(text, end)
    if text[line_start:start].strip() or not rest:
        return None
    comments = Comments(path, text)
    comment = comments.above(line_at(text, start))
    # A comment above several declarations is not this one's alone.
    if comment and _BLANK_LINE.match(text, rest.end()):
        line_start = comments.starts[comment.start]
    return Edit(line_start, rest.end())


class Usage:
    """A project before and after a change."""

    def __init__(self, before: SourceProject, after: SourceProject) -> None:
        self.before, self.after = before, after
        self.changed: dict[str, tuple[ParsedSource, ParsedSource]] = {}
        self.edited = [path for path, text in after.tree.changes.items() if text != before.tree.text(path)]
        for path in self.edited:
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
        # `may_use` is slow. It can hold only for a text with the name's end, or with its start and a paste.
        start, _, rest = name.partition("_")
        end = rest if name.count("_") > 1 else name
        ends_a_word = re.compile(rf"{re.escape(end)}\b")
        found = []
        for path in self._texts.keys() if among is None else self._texts.keys() & set(among):
            text = self._texts[path]
            is_possible = ends_a_word.search(text) or (path in self._pasting and f"{start}_" in text)
            if is_possible and (name in text if language(path) == "python" else may_use(text, name)):
                found.append(path)
        return found

    def is_named_in_another_language(self, name: str) -> bool:
        """Fortran, OpenCL and templates of code get macros too."""
        tree = self.after.tree
        others = (path for path in tree.paths if path not in self._texts and language(path) != "cmake")
        return any(name in tree.text(path) for path in others)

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

    @cached_property
    def _pasting(self) -> set[str]:
        return {path for path, text in self._texts.items() if "##" in text and re.search(r"_[ \t]*##", text)}
