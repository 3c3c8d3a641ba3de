"""Rewrite both versions of a C-family file, so that raised assertions and removed helpers cancel out."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from workbench.branches.proof.change import BASE, FileChange, LineDifference, read_change
from workbench.branches.proof.declarations import CodeToken, code_of
from workbench.branches.proof.messages import strings_without_releases
from workbench.branches.proof.sides import Sides
from workbench.branches.proof.unused_helpers import UnusedHelpers
from workbench.branches.source import IDENTIFIER, Directive, ParsedSource, count_lines, depth_change

_ASSERTS = ("static_assert", "_Static_assert")
_IN_A_CONDITION = re.compile(r"\d\w*|[-+*/%!<>(),]|[<>=!]=|&&|\|\||and|or|not")


class _Replacement(NamedTuple):
    start: int
    stop: int
    text: str


class RewrittenChange:
    def __init__(self, original: FileChange, sources: Sequence[ParsedSource], sides: Sides) -> None:
        replacements = _raised_assertions(sources, sides.derived.names)
        self.helpers: list[str] = []
        """The unused ones that the change removes."""
        self._needs: list[tuple[range, str]] = []
        base = original.texts[BASE]
        for declaration, name, need in UnusedHelpers(sides.projects, original.path, sources):
            start, last = declaration.tokens[0].start, declaration.tokens[-1]
            if need:
                lines = range(count_lines(base, 0, start) + 1, count_lines(base, 0, last.start) + 2)
                self._needs.append((lines, f"`{name}` does not count as an unused helper: {need}"))
            else:
                self.helpers.append(name)
                replacements[BASE].append(_Replacement(start, last.start + len(last.text), ""))
        rewritten = [_rewrite(text, own) for text, own in zip(original.texts, replacements, strict=True)]
        self._origins = [origins for _, origins in rewritten]
        self.change = (
            read_change(original.path, rewritten[0][0], rewritten[1][0]) if any(replacements) else original
        )

    def in_the_original(self, differences: list[LineDifference]) -> list[LineDifference]:
        """Those in a helper come first, since they tell why it had to stay."""
        explained, others = [], []
        for difference in differences:
            origins = self._origins[difference.side]
            line = origins[min(difference.line, len(origins)) - 1]
            needs = [need for lines, need in self._needs if difference.side == BASE and line in lines]
            if needs:
                explained.append(difference._replace(line=line, why=f"{difference.why}; {needs[0]}"))
            else:
                others.append(difference._replace(line=line))
        return explained + others


def _rewrite(text: str, replacements: list[_Replacement]) -> tuple[str, list[int]]:
    """The new text, and for each of its lines the old line that it comes from."""
    pieces: list[str] = []
    origins, position, line = [1], 0, 1
    for start, stop, new in [*sorted(replacements), _Replacement(len(text), len(text), "")]:
        if start < position:
            continue
        pieces += (text[position:start], new)
        kept = count_lines(text, position, start)
        origins += range(line + 1, line + kept + 1)
        line += kept
        origins += [line] * new.count("\n")
        line += count_lines(text, start, stop)
        position = stop
    return "".join(pieces), origins


def _raised_assertions(
    sources: Sequence[ParsedSource], versions: Collection[str]
) -> list[list[_Replacement]]:
    found = [list(_assertions(source)) if "tatic_assert" in source.text else [] for source in sources]
    old, new = ([[token.text for token in tokens] for tokens in own] for own in found)
    if old == new:
        return [[], []]
    return [[_as_a_conditional(tokens, versions) for tokens in own] for own in found]


def _assertions(source: ParsedSource) -> Iterator[list[CodeToken]]:
    """From the keyword to the closing parenthesis, unless a directive lies between."""
    tokens: list[CodeToken] = []
    depth = 0
    for item in code_of(source):
        if isinstance(item, Directive):
            tokens, depth = [], 0
        elif tokens or item.text in _ASSERTS:
            tokens.append(item)
            depth += depth_change(item.text)
            if len(tokens) > 1 and depth <= 0:
                if item.text == ")":
                    yield tokens
                tokens, depth = [], 0


def _as_a_conditional(tokens: list[CodeToken], versions: Collection[str]) -> _Replacement:
    """An assertion on versions alone stops the same builds as an `#error`, which GCC can decide."""
    start, stop = tokens[0].start, tokens[-1].start + 1
    words = [token.text for token in tokens]
    condition = words[2:-1]
    while condition and condition[-1].startswith('"'):
        condition.pop()
    if condition[-1:] == [","]:
        condition.pop()
    names = sorted({word for word in condition if IDENTIFIER.fullmatch(word) and word in versions})
    if not names or not all(word in names or _IN_A_CONDITION.fullmatch(word) for word in condition):
        return _Replacement(start, stop, strings_without_releases(" ".join(words)))
    # In code, a name that is not defined is an error, not 0.
    undefined = "".join(f"!defined({name}) || " for name in names)
    test = f"\n#if {undefined}!({' '.join(condition)})\n#error its static_assert fails\n#endif\n"
    return _Replacement(start, stop, f"{test}static_assert(true)")
