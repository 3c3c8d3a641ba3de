"""The comment that stands right above a line, and whether it is about a test of a version."""

import re
from functools import cached_property
from itertools import accumulate

from workbench.branches.scripts.outline import Statement, outline_cmake, outline_python, statements_in
from workbench.branches.source import split_lines, without_comments
from workbench.branches.tree import language

_FOR_A_TOOL_OR_THE_LAW = re.compile(
    r"(?i)copyright|licen[sc]e|spdx|clang-format|cmake-format|nolint|noqa|pylint|fmt:|type:|cython:|distutils:"
    r"|coding[:=]|#!|#\s*cmakedefine|IWYU|LCOV|falls?.?thr|[@\\](\{|\}|(end)?cond|file|defgroup)|\\\s*\n"
)
_VERSION = re.compile(
    r"(?i)(?:cuda|ctk|nvcc|rocm|hip|oneapi|cudnn|nccl|toolkit|version)\W{0,5}v?(\d+)(?:\.(\d+))?"
)
_SPEAKS_OF_A_CHANGE = re.compile(
    r"(?i)\b(since|before|after|until|older|newer|earlier|later|prior|from|only|added|introduc|available|requir"
    r"|need|support|deprecat|remov|chang|renam|work-?around|fall-?back|bug|lacks?|missing|new|old)|[<>]|\d\+"
)


class Comments:
    def __init__(self, path: str, text: str) -> None:
        self._language, self._text = language(path) or "c", text
        self.lines = ["", *split_lines(text)]
        """They count from 1."""
        self.starts = list(accumulate(map(len, self.lines), initial=0))

    def above(self, line: int) -> range:
        """Empty if there is none, or none that only people read."""
        first = line
        if self._language == "c" and self.lines[line - 1].rstrip().endswith("*/"):
            first = next((number for number in range(line - 1, 0, -1) if "/*" in self.lines[number]), line)
        else:
            while re.match(
                r"\s*//" if self._language == "c" else r"\s*#(?!\[|.*\]=*\])", self.lines[first - 1]
            ):
                first -= 1
        found = range(first, line)
        is_continued = self.lines[first - 1].rstrip().endswith("\\")
        if not found or is_continued or _FOR_A_TOOL_OR_THE_LAW.search(self.text_of(found)):
            return range(0)
        return found if self._is_a_whole_comment(found) else range(0)

    def text_of(self, lines: range) -> str:
        return "".join(self.lines[lines.start : lines.stop])

    def _is_a_whole_comment(self, lines: range) -> bool:
        """The end of a string, or of a longer comment, may look like one."""
        if self._language == "c":
            start, end = self.starts[lines.start], self.starts[lines.stop]
            # Inside a comment, the line end before it would have become a space.
            return self._code[start - 1 : start] in ("", "\n") and not self._code[start:end].strip()
        return not any(statement.line < lines.start <= statement.last_line for statement in self._statements)

    @cached_property
    def _code(self) -> str:
        return without_comments(self._text)

    @cached_property
    def _statements(self) -> list[Statement]:
        return statements_in((outline_cmake if self._language == "cmake" else outline_python)(self._text))


def explains_the_test(comment: str, condition: str) -> bool:
    """Whether each of its sentences tells of a change at a release, the first at the one that is tested."""
    if comment.lstrip().startswith(("/**", "/*!", "///", "//!")):
        return False
    tested = re.findall(r"\d+", condition)
    named = [
        found for found in _VERSION.finditer(comment) if any(number.startswith(found[1]) for number in tested)
    ]
    sentences = [sentence for sentence in re.split(r"[.!?]\s", comment) if re.search("[A-Za-z]", sentence)]
    return bool(named) and all(_VERSION.search(one) and _SPEAKS_OF_A_CHANGE.search(one) for one in sentences)
