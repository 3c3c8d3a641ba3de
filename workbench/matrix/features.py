"""Expressions over versions and features, such as `cuda >= 11.6 and not fp64`.

They have three values. None is "unknown": a fact about the run while we are only building.
"""

import difflib
import operator
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from workbench.errors import UsageError
from workbench.matrix import systems
from workbench.matrix.schema import Expectation, Row
from workbench.vendors import COMPILERS, VENDORS

_MAKERS = [record.maker.lower() for record in VENDORS.values()]
COMPONENTS = (
    *VENDORS,
    *("driver", "gcc", "glibc", "cupy"),
    *dict.fromkeys(compiler.component for compiler in COMPILERS),
    *(library for record in VENDORS.values() for library in record.components),
)
TARGET_FLAGS = tuple(f"target-{maker}" for maker in _MAKERS)
BUILD_FLAGS = ("true", "false", *TARGET_FLAGS)
RUN_FLAGS = ("gpu", *(f"gpu-{maker}" for maker in _MAKERS), "cpu", "cpu-amd", "fp64", "fp16")
VERSIONS, VARY = "versions.", "vary."
"""Before the name of a row's package or variable."""
MAX_TOKENS = 400

_COMPILER_NAMES = "|".join(dict.fromkeys(("gcc", *(compiler.name for compiler in COMPILERS))))
_SETTINGS = {
    "compiler": (_COMPILER_NAMES, "clang"),
    "host": (_COMPILER_NAMES, "gcc"),
    "os": (systems.PATTERN, "debian-13"),
}
"""Features whose value is a word, each with a pattern for it and an example."""

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

Truth = bool | None
VersionNumbers = tuple[int, ...]


@dataclass(frozen=True)
class Facts:
    versions: Mapping[str, VersionNumbers | None]
    """A component that is left out is absent; one that maps to None is unknown."""
    flags: Mapping[str, Truth]
    settings: Mapping[str, str | None] = field(default_factory=dict)
    """Words, such as the `os`. They are absent or unknown as components are."""


Expression = Callable[[Facts], Truth]


def numbers(version: str) -> VersionNumbers | None:
    """The leading dotted numbers of a version."""
    match = re.match(r"\d{1,18}(\.\d{1,18})*", version)
    return tuple(map(int, match[0].split("."))) if match else None


def agree(one: str, other: str) -> bool:
    """Whether two versions are the same as far as both go."""
    first, second = numbers(one), numbers(other)
    return bool(first and second and all(a == b for a, b in zip(first, second, strict=False)))


def is_release_of(version: str, wanted: str) -> bool:
    """Whether `version` is `wanted` or one of its patches: 3.24.3 is one of 3.24, and 4 one of 4.0."""
    actual, asked = numbers(version), numbers(wanted)
    return bool(actual and asked and (*actual, *[0] * len(asked))[: len(asked)] == asked)


@cache
def parse(text: str) -> Expression:
    tokens = deque(_tokens(text))
    if len(tokens) > MAX_TOKENS or tokens.count("(") + tokens.count("not") > MAX_TOKENS // 4:
        raise UsageError("the expression is too long; split it over several [[expect]] tables.")
    expression = _either(tokens)
    if tokens:
        raise UsageError(f"expected `and` or `or` before `{tokens[0]}`.")
    return expression


def check_expectation(expectation: Expectation, place: str, rows: Sequence[Row] = ()) -> None:
    conditions = {key: getattr(expectation, key) for key in ("xfail", "unsupported", "requires", "slower")}
    if all(text is None for text in conditions.values()):
        raise UsageError(f"{place} needs one of {', '.join(conditions)}.")
    if not expectation.reason.strip():
        raise UsageError(f"{place}: `reason` is empty; say why, or link to the report.")
    if expectation.failure is not None and expectation.xfail is None:
        raise UsageError(f"{place}: `failure` describes an `xfail`; add one, or remove `failure`.")
    for key, text in conditions.items():
        try:
            if text is not None:
                parse(text)
                _check_against_rows(_tokens(text), rows)
        except UsageError as error:
            raise UsageError(f"{place}: {key} = {text[:200]!r}: {error}") from error


def _tokens(text: str) -> list[str]:
    return re.findall(r"""'[^']*'|"[^"]*"|[<>=!]=|[\w.-]+|\S""", text)


def _unquoted(token: str) -> str:
    return token[1:-1] if len(token) > 1 and token[0] in "'\"" else token


def _check_against_rows(tokens: Sequence[str], rows: Sequence[Row]) -> None:
    """Only the matrix can show that a package, a variable or a value is misspelt."""
    packages = {key.removeprefix("pip:") for row in rows for key in row.versions}
    for place, token in enumerate(tokens):
        if place and tokens[place - 1] in _COMPARISONS:
            continue
        if token.startswith(VERSIONS) and token.removeprefix(VERSIONS) not in packages:
            raise UsageError(f"no row has `{token}`. Add it to a row's `versions`, or correct its name.")
        if token.startswith(VARY):
            values = [value for row in rows for value in row.vary.get(token.removeprefix(VARY), ())]
            if not values:
                raise UsageError(f"no row has `{token}`. Add it to a row's `vary`, or correct its name.")
            if _unquoted(tokens[place + 2]) not in values:
                known = ", ".join(map(repr, dict.fromkeys(values)))
                raise UsageError(f"no row gives `{token}` the value {tokens[place + 2]}. It has {known}.")


def _either(tokens: deque[str]) -> Expression:
    return _chain(tokens, "or", _both, decisive=True)


def _both(tokens: deque[str]) -> Expression:
    return _chain(tokens, "and", _operand, decisive=False)


def _chain(
    tokens: deque[str], word: str, part: Callable[[deque[str]], Expression], decisive: bool
) -> Expression:
    parts = [part(tokens)]
    while _take(tokens, word):
        parts.append(part(tokens))

    def evaluate(facts: Facts) -> Truth:
        values = {part(facts) for part in parts}
        if decisive in values:
            return decisive
        return None if None in values else not decisive

    return evaluate


def _operand(tokens: deque[str]) -> Expression:
    if _take(tokens, "not"):
        inner = _operand(tokens)
        return lambda facts: None if (value := inner(facts)) is None else not value
    if _take(tokens, "("):
        group = _either(tokens)
        if not _take(tokens, ")"):
            raise UsageError("a `(` is not closed.")
        return group
    if not tokens:
        raise UsageError("it ends where a feature is expected.")
    name = tokens.popleft()
    if name in COMPONENTS or name.startswith(VERSIONS):
        return _component(name, tokens)
    if name in _SETTINGS or name.startswith(VARY):
        return _setting(name, tokens)
    if name in (*BUILD_FLAGS, *RUN_FLAGS):
        return lambda facts: name == "true" or facts.flags.get(name, False)
    known = (*COMPONENTS, *_SETTINGS, *BUILD_FLAGS, *RUN_FLAGS)
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"Did you mean `{close[0]}`?" if close else f"The features are {', '.join(known)}."
    raise UsageError(
        f"unknown feature `{name}`. {hint} A row's own are `versions.PACKAGE` and `vary.VARIABLE`."
    )


def _setting(name: str, tokens: deque[str]) -> Expression:
    pattern, example = _SETTINGS.get(name, (r"'.*'|\".*\"|[\w.-]+", "Debug"))
    sign, written = (tokens.popleft() if tokens else "" for _ in range(2))
    wanted = _unquoted(written)
    if sign not in ("==", "!=") or not re.fullmatch(
        pattern, wanted if name in _SETTINGS else written, re.DOTALL
    ):
        raise UsageError(f"compare `{name}` by == or != with one of its values, as in `{name} == {example}`.")

    def evaluate(facts: Facts) -> Truth:
        if name not in facts.settings:
            return False
        actual = facts.settings[name]
        return None if actual is None else (actual == wanted) == (sign == "==")

    return evaluate


def _component(name: str, tokens: deque[str]) -> Expression:
    if not tokens or tokens[0] not in _COMPARISONS:
        return lambda facts: name in facts.versions and (None if facts.versions[name] is None else True)
    compare = _COMPARISONS[tokens.popleft()]
    written = tokens.popleft() if tokens else ""
    if not re.fullmatch(r"\d+(\.\d+)*", written) or not (wanted := numbers(written)):
        raise UsageError(f"compare `{name}` with a version, such as 12.4.")

    def evaluate(facts: Facts) -> Truth:
        if name not in facts.versions:
            return False
        actual = facts.versions[name]
        if actual is None or (len(actual) < len(wanted) and actual == wanted[: len(actual)]):
            return None
        # As precise as written: 12.9.1 is `== 12.9`, and not `> 12.9`.
        return bool(compare(actual[: len(wanted)], wanted))

    return evaluate


def _take(tokens: deque[str], word: str) -> bool:
    return bool(tokens) and tokens[0] == word and bool(tokens.popleft())
