"""The comment that stands right above a line, and whether it is about a test of a version."""

import re
from collections.abc import Sequence

_FOR_A_TOOL_OR_THE_LAW = re.compile(
    r"(?i)copyright|licen[sc]e|spdx|clang-format|cmake-format|nolint|noqa|pylint|fmt:|type:|cython:|distutils:"
    r"|coding[:=]|#!|#\s*cmakedefine|IWYU|LCOV|[@\\](\{|\}|(end)?cond|file|defgroup)|\\\s*\n"
)
_VERSION = re.compile(
    r"(?i)(?:cuda|ctk|nvcc|rocm|hip|oneapi|cudnn|nccl|toolkit|version)\W{0,5}v?(\d+)(?:\.(\d+))?"
)
_SPEAKS_OF_A_CHANGE = re.compile(
    r"(?i)\b(since|before|after|until|older|newer|earlier|later|prior|from|only|added|introduc|available|requir"
    r"|need|support|deprecat|remov|chang|renam|work-?around|fall-?back|bug|lacks?|missing|new|old)|[<>]|\d\+"
)


def comment_above(lines: Sequence[str], line: int, is_c: bool) -> range:
    """`lines` count from 1. Empty if there is none, or none that only people read."""
    first = line
    if is_c and lines[line - 1].rstrip().endswith("*/"):
        first = next((number for number in range(line - 1, 0, -1) if "/*" in lines[number]), line)
        if not re.fullmatch(r"\s*/\*(?:(?!\*/).)*\*/\s*", "".join(lines[first:line]), re.DOTALL):
            first = line
    else:
        marker = r"\s*//" if is_c else r"\s*#(?!\[|.*\]=*\])"
        while re.match(marker, lines[first - 1]):
            first -= 1
    # A comment in the middle of a continued line, or at the end of a longer one, is not ours to judge.
    text = "".join(lines[max(first - 1, 0) : line])
    if "\\\n" in text or _FOR_A_TOOL_OR_THE_LAW.search("".join(lines[first:line])):
        return range(0)
    return range(first, line)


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
