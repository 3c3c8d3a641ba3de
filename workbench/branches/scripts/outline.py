"""A script as statements and conditionals, with no more parsing than that takes."""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

from workbench.branches.source import BOM, MAX_NESTING, Unbalanced, count_lines

_PYTHON_STRING = (
    r"(?P<string>\"\"\"(?:[^\"\\]++|\\.|\"(?!\"\"))*+\"\"\"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
    r"|\"(?:[^\"\\\r\n]++|\\\r?.)*+\"|'(?:[^'\\\r\n]++|\\\r?.)*+')"
)
_PYTHON = re.compile(
    _PYTHON_STRING + r"|(?P<gap>#[^\r\n]*|\\(?:\r\n?|\n))|(?P<end>\r\n?|\n|\Z)|[(\[{}\])]",
    re.DOTALL,
)
_CMAKE = re.compile(
    r"(?P<gap>#\[(?P<a>=*)\[.*?\](?P=a)\]|#[^\r\n]*)"
    r"|(?P<string>\"(?:[^\"\\]++|\\.)*+\"|\[(?P<b>=*)\[.*?\](?P=b)\])|\\.|(?P<end>\r\n?|\n|\Z)|[()]",
    re.DOTALL,
)
_PYTHON_WORD = re.compile(rf"\w*{_PYTHON_STRING}|\w+|\S", re.DOTALL)
_CMAKE_WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*"|\[(=*)\[.*?\]\1\]|\\.|[^\s()])+|[()]', re.DOTALL)
_DEPTH_CHANGES = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_PYTHON_HEAD = re.compile(r"(if|elif|else|IF|ELIF|ELSE)\b(.*):", re.DOTALL)
_CMAKE_HEAD = re.compile(r"(if|elseif|else|endif)\s*\((.*)\)", re.DOTALL | re.IGNORECASE)


@dataclass(eq=False)
class Statement:
    line: int
    last_line: int
    indent: str
    code: str
    """Without comments."""
    spans_lines_in_a_string: bool
    body: "list[OutlineItem]" = field(default_factory=list)
    condition: str = ""
    """For the head of an arm, unless it is an `else`."""

    @property
    def end_line(self) -> int:
        return self.body[-1].end_line if self.body else self.last_line


@dataclass(eq=False)
class Conditional:
    heads: list[Statement]
    closing: Statement | None = None
    """CMake's `endif`."""

    @property
    def end_line(self) -> int:
        return (self.closing or self.heads[-1]).end_line


OutlineItem: TypeAlias = Statement | Conditional


def heads_of(items: list[OutlineItem]) -> list[Statement]:
    """The statements of one block, with the head of each arm but not its body."""
    heads: list[Statement] = []
    for item in items:
        heads += item.heads if isinstance(item, Conditional) else [item]
    return heads


def statements_in(items: list[OutlineItem]) -> list[Statement]:
    """At any depth, in order."""
    found: list[Statement] = []
    for statement in heads_of(items):
        found += (statement, *statements_in(statement.body))
    return found


def python_words(code: str) -> list[str]:
    return [word[0] for word in _PYTHON_WORD.finditer(code)]


def cmake_words(code: str) -> list[str]:
    return [word[0] for word in _CMAKE_WORD.finditer(code)]


def misindented(items: list[OutlineItem]) -> Statement | None:
    """The first statement whose block Python or Cython would refuse."""
    block = heads_of(items)
    for statement in block:
        if statement.indent != block[0].indent or statement.code.endswith(":") != bool(statement.body):
            return statement
        if inner := misindented(statement.body):
            return inner
    return None


def outline_python(text: str) -> list[OutlineItem]:
    top: list[OutlineItem] = []
    blocks: list[tuple[int, list[OutlineItem]]] = [(-1, top)]
    for statement in _statements(text, _PYTHON):
        while blocks[-1][0] >= len(statement.indent):
            blocks.pop()
        block, head = blocks[-1][1], _PYTHON_HEAD.fullmatch(statement.code)
        continues = bool(block) and re.match(r"(elif|else|ELIF|ELSE)\b", statement.code)
        if continues and not head and isinstance(last := block[-1], Conditional):
            # An arm on one line: nothing may be done to this conditional.
            block[-1:] = last.heads
        if head and head[1].lower() == "if":
            block.append(Conditional([]))
        if head and block and isinstance(last := block[-1], Conditional):
            statement.condition = head[2].strip()
            last.heads.append(statement)
        else:
            block.append(statement)
        blocks.append((len(statement.indent), statement.body))
        _check_depth(len(blocks), statement)
    return top


def outline_cmake(text: str) -> list[OutlineItem]:
    top: list[OutlineItem] = []
    open_ones: list[Conditional] = []
    for statement in _statements(text, _CMAKE):
        head = _CMAKE_HEAD.fullmatch(statement.code)
        keyword = head[1].lower() if head else ""
        block = open_ones[-1].heads[-1].body if open_ones else top
        if head and keyword in ("if", "elseif"):
            statement.condition = head[2].strip() or "FALSE"
        if keyword == "if":
            open_ones.append(Conditional([statement]))
            block.append(open_ones[-1])
            _check_depth(len(open_ones), statement)
        elif not keyword:
            block.append(statement)
        elif not open_ones:
            raise Unbalanced(statement.line, f"this {keyword}() has no if()")
        elif keyword == "endif":
            open_ones.pop().closing = statement
        else:
            open_ones[-1].heads.append(statement)
    if open_ones:
        raise Unbalanced(open_ones[-1].heads[0].line, "this if() has no endif()")
    return top


def _check_depth(depth: int, statement: Statement) -> None:
    if depth > MAX_NESTING:
        raise Unbalanced(statement.line, f"blocks nest more than {MAX_NESTING} deep")


def _statements(text: str, landmarks: re.Pattern[str]) -> list[Statement]:
    """A statement ends with the first line end that is outside all brackets and strings."""
    text = text.removeprefix(BOM)
    statements = []
    pieces: list[str] = []
    start = position = depth = 0
    line, long_string = 1, False
    for mark in landmarks.finditer(text):
        pieces += (text[position : mark.start()], " " if mark["gap"] or mark["end"] else mark[0])
        position = mark.end()
        long_string |= bool(mark["string"] and count_lines(text, *mark.span()))
        depth += _DEPTH_CHANGES.get(mark[0], 0)
        if mark["end"] is None or depth > 0:
            continue
        last_line, code = line + count_lines(text, start, mark.start()), "".join(pieces)
        if code.strip():
            statements.append(
                Statement(line, last_line, code[: -len(code.lstrip())], code.strip(), long_string)
            )
        pieces, start, depth, line, long_string = [], position, 0, last_line + 1, False
    if depth:
        raise Unbalanced(line, "a bracket here is never closed")
    return statements
