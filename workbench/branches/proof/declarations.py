"""The functions and variables that a C-family file declares outside any class or function.

The file is read with all arms of its conditionals. Reading stops where that could mislead: at an arm that
leaves a bracket open or closes one that it did not open.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import NamedTuple

from workbench.branches.source import Directive, ParsedSource, tokenize, without_comments

_DEPTH_CHANGES = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class CodeToken(NamedTuple):
    text: str
    start: int


@dataclass
class Declaration:
    in_anonymous_namespace: bool
    tokens: list[CodeToken] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)
    """Those between its first and its last token."""

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]

    @property
    def head(self) -> list[str]:
        """The words before its body."""
        return list(takewhile(lambda word: word != "{", self.words))

    @property
    def start(self) -> int:
        """The index of the first word after a template's parameters. A specialisation has none to skip."""
        words = self.words
        if words[0] != "template" or words[1:3] == ["<", ">"]:
            return 0
        depth = 0
        for index, word in enumerate(words):
            depth += {"<": 1, ">": -1, ">>": -2}.get(word, 0)
            if index and depth <= 0:
                return index + 1
        return 0

    def declares(self, function: str) -> bool:
        return (function, "(") in pairwise(takewhile(lambda word: word != "=", self.head[self.start :]))

    def defines(self, function: str) -> bool:
        return self.tokens[-1].text == "}" and self.declares(function)


def code_of(source: ParsedSource) -> Iterator[CodeToken | Directive]:
    """Its tokens and directives, in order."""
    code = without_comments(source.text)
    position = 0
    for directive in (*source.directives, None):
        stop = directive.hash if directive else len(code)
        for token in tokenize(code[position:stop]):
            position = code.index(token, position)
            yield CodeToken(token, position)
            position += len(token)
        if directive:
            yield directive
            position = directive.end


def declarations_in(source: ParsedSource) -> Iterator[Declaration]:
    # For each open namespace, whether it hides its names from other files. `extern "C"` shows them again.
    namespaces: list[bool] = []
    current, depth = Declaration(False), 0
    depths: dict[Directive, tuple[int, int]] = {}
    for item in code_of(source):
        if isinstance(item, Directive):
            here = (len(namespaces), depth)
            if item.chain and depths.setdefault(item.chain[0], here) != here:
                return
            if current.tokens:
                current.directives.append(item)
            continue
        if not depth and item.text == "}" and namespaces:
            namespaces.pop()
        elif not depth and item.text == "{" and _opens_a_namespace(current.words):
            last = current.words[-1]
            namespaces.append(last == "namespace" or (current.in_anonymous_namespace and last != '"C"'))
        else:
            current.tokens.append(item)
            depth += _DEPTH_CHANGES.get(item.text, 0)
            if depth < 0:
                return
            if depth or not (item.text == ";" or (item.text == "}" and _is_a_function(current.head))):
                continue
            yield current
        current = Declaration(any(namespaces[-1:]))


def _opens_a_namespace(words: list[str]) -> bool:
    return "namespace" in words or words[-2:] == ["extern", '"C"']


def _is_a_function(head: list[str]) -> bool:
    """Its braces have just closed. Those of a class or an initialiser are followed by a semicolon."""
    return "(" in head and head[-1] != "="
