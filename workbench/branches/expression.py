"""The grammar of `#if`, after macro expansion."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from workbench.branches.logic import Condition, TooHard
from workbench.branches.source import Definition

WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitand": "&", "bitor": "|", "xor": "^"}
WORDS |= {"compl": "~", "true": "1", "false": "0"}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_NUMBER = re.compile(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|0[0-7]*|[1-9][0-9]{0,19})([uUlLzZ]{0,3})")


class VendorValue(NamedTuple):
    """The value that the configuration gives to this macro."""

    macro: str


class Opaque(msgspec.Struct, frozen=True):
    """Any value at all. Equal texts stand for equal values."""

    text: str


Meaning: TypeAlias = Definition | VendorValue | Opaque | None
MacroState: TypeAlias = tuple[tuple[Condition, Meaning], ...]
"""What a macro means under each of some conditions that exclude one another; none is undefined."""


class NumberNode(msgspec.Struct, frozen=True):
    value: int
    unsigned: bool = False


class MacroNode(msgspec.Struct, frozen=True):
    name: str
    state: MacroState


class TruthNode(msgspec.Struct, frozen=True):
    condition: Condition


class OperatorNode(msgspec.Struct, frozen=True):
    operator: str
    operands: "tuple[ParsedCondition, ...]"


ParsedCondition: TypeAlias = NumberNode | MacroNode | TruthNode | OperatorNode
Token: TypeAlias = str | MacroNode | TruthNode


def parse(tokens: Sequence[Token]) -> ParsedCondition:
    waiting = list(reversed(tokens))
    expression = _conditional(waiting)
    if waiting:
        raise TooHard("it is not a valid condition")
    return expression


def walk(expression: ParsedCondition) -> Iterator[ParsedCondition]:
    waiting = [expression]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, OperatorNode):
            waiting += node.operands


def _accept(waiting: list[Token], token: str) -> bool:
    """Takes the next token, which is the last of `waiting`, if it is this one."""
    if waiting and waiting[-1] == token:
        waiting.pop()
        return True
    return False


def _expect(waiting: list[Token], token: str) -> None:
    if not _accept(waiting, token):
        raise TooHard(f"it lacks a `{token}`")


def _conditional(waiting: list[Token]) -> ParsedCondition:
    test = _binary(waiting, 0)
    if not _accept(waiting, "?"):
        return test
    chosen = _conditional(waiting)
    _expect(waiting, ":")
    return OperatorNode("?", (test, chosen, _conditional(waiting)))


def _binary(waiting: list[Token], level: int) -> ParsedCondition:
    left = _unary(waiting)
    while waiting and isinstance(operator := waiting[-1], str) and _PRECEDENCE.get(operator, -1) >= level:
        waiting.pop()
        left = OperatorNode(operator, (left, _binary(waiting, _PRECEDENCE[operator] + 1)))
    return left


def _unary(waiting: list[Token]) -> ParsedCondition:
    if not waiting:
        raise TooHard("it lacks an operand")
    token = waiting.pop()
    if not isinstance(token, str):
        return token
    if token in ("!", "~", "-", "+"):
        return OperatorNode(token, (_unary(waiting),))
    if token == "(":
        inner = _conditional(waiting)
        _expect(waiting, ")")
        return inner
    if token.isidentifier():
        return NumberNode(0)
    if re.fullmatch(r"'[ -&(-\[\]-~]'", token):
        return NumberNode(ord(token[1]))
    if number := _NUMBER.fullmatch(token.replace("'", "")):
        digits = number[1]
        value = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
        return NumberNode(value, "u" in number[2].lower() or value >= 2**63)
    raise TooHard(f"`{token[:20]}` has no value here")
