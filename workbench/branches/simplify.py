"""Drop the operands of `&&` and `||` that no longer matter, keeping the rest as it was typed.

C++ may spell them `and` and `or`, and CMake spells them `AND` and `OR`.
"""

import re
from collections.abc import Callable, Iterator

from workbench.branches.source import depth_change, without_comments

MAX_OPERANDS = 24
CONNECTIVE = re.compile(r"&&|\|\||\b(?:and|or)\b|(?<![^\s)])(?:AND|OR)(?![^\s(])")
_PUNCTUATION = re.compile(rf"[()?]|{CONNECTIVE.pattern}")
_NEGATION = re.compile(r"!|(not|NOT)\b")
_SYMBOLS = {"and": "&&", "or": "||"}
_Range = tuple[int, int]


def simplified(condition: str, may_go: Callable[[str], bool], is_same: Callable[[str], bool]) -> str:
    """`condition` may hold comments and line splices; the callbacks get text without them."""
    if len(CONNECTIVE.findall(condition)) >= MAX_OPERANDS:
        return condition
    plain = without_comments(condition)
    for (start, end), cut, group in _operands(plain, (0, len(plain))):
        operand, others = plain[start:end], plain[: cut[0]] + plain[cut[1] :]
        if not _shields(operand, others) and may_go(operand) and is_same(others):
            shorter = condition[: cut[0]] + condition[cut[1] :]
            rest = (group[0], group[1] - (cut[1] - cut[0]))
            return simplified(_without_idle_parentheses(shorter, rest), may_go, is_same)
    return condition


def _shields(operand: str, others: str) -> bool:
    """`defined(X)` adds nothing to `X >= 9`, but without it -Wundef warns."""
    tested = re.fullmatch(r"[!(\s]*defined[\s(]+(\w+)[\s)]*", operand)
    return bool(tested and re.search(rf"\b{tested[1]}\b", others))


def _operands(text: str, whole: _Range) -> Iterator[tuple[_Range, _Range, _Range]]:
    """Each operand, what to cut to be rid of it, and the group that holds it; outermost first."""
    whole = _trimmed(text, whole)
    parts = _split(text, whole, "||") or _split(text, whole, "&&")
    for index, part in enumerate(parts):
        # The first operand takes the operator after it along, and any other the one before it.
        cut = (parts[index - 1][1], part[1]) if index else (part[0], parts[1][0])
        yield part, cut, whole
    for part in parts:
        yield from _operands(text, part)
    negation = _NEGATION.match(text, *whole)
    start = negation.end() if negation else whole[0]
    if not parts and _is_parenthesized(text[start : whole[1]].strip()):
        yield from _operands(text, (text.index("(", start) + 1, whole[1] - 1))


def _trimmed(text: str, part: _Range) -> _Range:
    piece = text[part[0] : part[1]]
    return part[1] - len(piece.lstrip()), part[0] + len(piece.rstrip())


def _split(text: str, whole: _Range, operator: str) -> list[_Range]:
    parts, start, depth = [], whole[0], 0
    for mark in _PUNCTUATION.finditer(text, *whole):
        depth += depth_change(mark[0])
        if not depth and mark[0] == "?":
            return []
        if not depth and _SYMBOLS.get(mark[0].lower(), mark[0]) == operator:
            parts.append(_trimmed(text, (start, mark.start())))
            start = mark.end()
    return [*parts, _trimmed(text, (start, whole[1]))] if parts else []


def _is_parenthesized(text: str) -> bool:
    depth = 0
    for index, character in enumerate(text):
        depth += depth_change(character)
        if not depth:
            return 0 < index == len(text) - 1
    return False


def _without_idle_parentheses(text: str, group: _Range) -> str:
    before, inside, after = text[: group[0]], text[group[0] : group[1]], text[group[1] :]
    lone = _is_parenthesized(inside) or re.fullmatch(r"!?defined ?\(\w+\)", inside)
    if lone and before.endswith("(") and after.startswith(")"):
        return before[:-1] + inside + after[1:]
    return text
