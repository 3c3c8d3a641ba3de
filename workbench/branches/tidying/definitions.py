"""The functions and constants that a C-family file declares outside any class, found by its brackets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.branches.source import COMMENT, LITERAL, ParsedSource

_NOT_CODE = re.compile(rf"{COMMENT}|{LITERAL}", re.DOTALL)
_NAMESPACE = re.compile(r"(?:.*\s)?(?:namespace\b(?P<name>[\w:\s]*)|extern\s*)", re.DOTALL)
_FUNCTION = re.compile(
    r"(?:template\s*<[^(){};]*>\s*)?(?P<specifiers>[\w:<>,*&\s]*[\s*&])(?P<name>\w+)\s*"
    r"\((?:[^()]|\([^()]*\))*\)\s*(?:noexcept\s*)?"
)
_NUMBER = r"bool|char|short|int|long|unsigned|float|double|(?:std::)?(?:size_t|u?int\d+_t)"
_CONSTANT = re.compile(
    rf"(?P<specifiers>(?:(?:static|const|constexpr|inline|{_NUMBER})\s+)+)(?P<name>\w+)\s*"
    r"(?:=\s*(?:true|false|-?\d[\w.]*)\s*)?"
)
# Each of these may have an effect, or be used, though nothing names it. Capitals may hide one in a macro.
_MAY_ACT_UNNAMED = re.compile(
    r"\b(__global__|extern|operator|typedef|using|return|friend|[A-Z_]*[A-Z]{3}[A-Z_\d]*)\b"
)
_CALLED_BY_LIBRARIES = re.compile(
    r"_\w*|[A-Z\d_]+|main|swap|c?r?(begin|end)|get|size|data|(to|from)_\w+|Print\w*|hash_value|format_as"
    r"|make_error_\w+|tag_invoke|serialize|intrusive_ptr_\w+|iter_\w+"
)


class Declared(NamedTuple):
    name: str
    start: int
    end: int
    head: str
    """What comes before its body."""
    is_local: bool
    """Only its own translation unit can use it, and only by its name."""


def code_of(source: ParsedSource) -> str:
    """The text with spaces for its comments, literals and directives."""
    code = list(_NOT_CODE.sub(lambda found: " " * len(found[0]), source.text))
    for directive in source.directives:
        code[directive.hash : directive.stop] = " " * (directive.stop - directive.hash)
    return "".join(code)


def declarations(source: ParsedSource) -> list[Declared]:
    """None at all if the braces do not balance, as when each arm of a conditional opens one."""
    code = code_of(source)
    if code.count("{") != code.count("}"):
        return []
    found = []
    for start, end, head, is_anonymous in _statements(code):
        function = _FUNCTION.fullmatch(head)
        if declared := function or _CONSTANT.fullmatch(head):
            specifiers, name = declared["specifiers"], declared["name"]
            is_private = is_anonymous or "static" in specifiers.split()
            # Without a body, `static Guard guard(device);` is an object, whose constructor runs.
            is_plain = not function or code[end - 1] == "}" or _has_typed_parameters(head)
            acts = _MAY_ACT_UNNAMED.search(specifiers) or (function and _CALLED_BY_LIBRARIES.fullmatch(name))
            found.append(Declared(name, start, end, head, is_private and is_plain and not acts))
    return found


def _has_typed_parameters(head: str) -> bool:
    parameters = head[head.index("(") + 1 :]
    return bool(re.match(rf"\s*(\)|(const|void|{_NUMBER})\b(?!\s*[({{])|[\w:]+\s+\w)", parameters))


def _statements(code: str) -> Iterator[tuple[int, int, str, bool]]:
    """Each one's range and head, and whether an anonymous namespace holds it."""
    namespaces: list[bool] = []
    start = depth = 0
    head = ""
    for mark in re.finditer(r"[{};]", code):
        if not depth:
            head = code[start : mark.start()].lstrip()
            start = mark.start() - len(head)
        if not depth and mark[0] == "{" and (opened := _NAMESPACE.fullmatch(head)):
            namespaces.append(opened["name"] is not None and not opened["name"].strip())
        elif not depth and mark[0] == "}":
            del namespaces[-1:]
        else:
            depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
            if depth:
                continue
            # Braces after anything but a function's head hold an initialiser or a class.
            if mark[0] == ";" or head.rstrip().endswith((")", "noexcept")):
                yield start, mark.end(), head, any(namespaces)
        start = mark.end()
