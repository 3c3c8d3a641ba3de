"""What the tokens of a condition do with each macro in them, read without evaluating anything."""

import hashlib
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from workbench.branches.source import IDENTIFIER, tokenize

_KEYWORDS = {"defined", "and", "or", "not", "not_eq", "bitand", "bitor", "xor", "compl", "true", "false"}


def stand_in(kind: str, text: str) -> str:
    """The name of a macro that plays the part of something unknown."""
    return f"WORKBENCH_{kind}_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"


def split_calls(condition: str) -> tuple[list[str], dict[str, list[str]]]:
    """The condition's tokens, with a stand-in for each call, and the tokens of each call."""
    tokens: list[str] = []
    calls = {}
    call: list[str] = []
    for token, following in pairwise([*tokenize(condition), ""]):
        if call or (following == "(" and IDENTIFIER.fullmatch(token) and token not in _KEYWORDS):
            call.append(token)
            if token == ")" and call.count("(") == call.count(")"):
                tokens.append(stand_in("CALL", " ".join(call)))
                calls[tokens[-1]], call = call, []
        else:
            tokens.append(token)
    return tokens + call, calls


def value_uses(tokens: list[str]) -> Iterator[tuple[str, Literal["truth", "threshold", "arithmetic"]]]:
    """Each macro whose value these tokens use, and what they do with it."""
    for index, name in macros_in(tokens):
        if is_probed(tokens, index):
            continue
        if threshold_of(tokens, index) is not None:
            yield name, "threshold"
        elif is_measured(tokens, index):
            yield name, "arithmetic"
        else:
            yield name, "truth"


def alias_in(body: list[str]) -> str | None:
    """The macro for which this body is only another name."""
    words = [token for token in body if token not in ("(", ")")]
    is_one = len(words) == 1 and IDENTIFIER.fullmatch(words[0]) and "(" not in body[body.index(words[0]) :]
    return words[0] if is_one and words[0] not in _KEYWORDS else None


def macros_in(tokens: list[str]) -> Iterator[tuple[int, str]]:
    """A word next to `##` is only a part of a name."""
    for index, token in enumerate(tokens):
        is_pasted = "##" in tokens[max(index - 1, 0) : index + 2]
        if IDENTIFIER.fullmatch(token) and token not in _KEYWORDS and not is_pasted:
            yield index, token


def is_probed(tokens: list[str], index: int) -> bool:
    """Whether `defined` applies to this token."""
    before = tokens[max(index - 2, 0) : index]
    return before[-1:] == ["defined"] or before == ["defined", "("]


def threshold_of(tokens: list[str], index: int) -> int | None:
    """The number, if this token stands in a whole operand like `NAME < 5`."""
    before, _, relation, number, after = ["", *tokens, "", "", ""][index : index + 5]
    whole = {before, after} <= {"", "(", ")", "&&", "||", "?", ":"}
    plain = relation in ("<", "<=", ">", ">=", "==", "!=") and re.fullmatch(r"(0|[1-9]\d{0,17})L?", number)
    return int(number.removesuffix("L")) if whole and plain else None


def is_measured(tokens: list[str], index: int) -> bool:
    """Whether an operator other than a logical one may apply to this token."""
    before = next((token for token in reversed(tokens[:index]) if token != "("), "")
    after = next((token for token in tokens[index + 1 :] if token != ")"), "")
    return not {before, after} <= {"", "!", "&&", "||", "?", "and", "or", "not"}
