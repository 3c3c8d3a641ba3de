"""Tests of a version in any language, found by the words on a line: plain `if`s, skips, make and shell."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from workbench.branches.configurations import triple
from workbench.branches.floors import LITERAL, Floor
from workbench.branches.scripts.version_variables import version_variables

_ORDERS = r"[<>]=?|-[lg][te]\b|LESS|GREATER|_[GL][TE]\b|(?i:at_?least|newer|older|less|greater)"
_RELATION = re.compile(rf"{_ORDERS}|[=!]=|-(eq|ne)\b|EQUAL|\bifn?eq\b|\bin\b|startswith|MATCHES")
_AT_THE_FLOOR = re.compile(
    r"(?<![<-])<(?![<=])|>=|-lt\b|-ge\b|LESS\b|GREATER_EQUAL|_(GE|LT)\b|(?i:at_?least)"
)
_NUMBER = re.compile(
    rf"(?<![\w.])(?:{LITERAL})(?![A-KM-Za-wyz_])|(?<=\w)\(\s*\d+\s*,\s*\d+\s*(?:,\s*\d+\s*)?\)"
)
_ENDS_AN_OPERAND = re.compile(r"&&|\|\||\b(and|or|AND|OR)\b|[;?]|//|\s#")
_NO_RELEASE = re.compile(
    r"minor|patch|build_?num|capab|arch|_(cc|sm|abi)\b|ptx|cudnn|nccl|sparse|blas|solver|fft"
)
_REFUSES = re.compile(r"#\s*error|(FATAL|SEND)_ERROR|\braise\b|\bexit\b|\$\(error|\A.*assert")
_LIBRARIES = {
    "cuda": r"(?:cu(?:sparse|blas|solver|fft|rand))",
    "rocm": r"(?:(?:roc|hip)(?:blas|sparse|solver|fft))",
}
_COMPARES_A_PART = re.compile(r"(?i)\b(if|IF)\b.*\b\w*(version|major)\w*\s*(<|>)=?\s*\d")
_REACH = 48
"""How far after a version's name its number may stand."""
_LINES_AFTER_A_QUERY = 20
_SMALL = 100
"""A number below this may be the major version of something that comes with the toolkit."""


class VersionTest(NamedTuple):
    line: int
    why: str
    against: Literal["dropped", "minimum", "unknown"]
    """The release that it compares with."""


def version_tests(lines: list[str], floor: Floor) -> Iterator[VersionTest]:
    """The lines that compare with a dropped release or the new minimum, or that choose a dropped one."""
    words = floor.words
    spelled = (
        rf"(?i:[\w.]*?(?:(?:{words})[\w.]*?(?:ver(?!b|t|y|if)|major|release)|version[._](?:{words}))[\w.]*"
        rf"|\w*(?:{words})\w*_(?:[gl][te]|at_?least)\b)"
    )
    variables = version_variables(lines, words)
    names = re.compile(rf"(?<![\w.])(?:{spelled}" + "".join(rf"|{name}\b" for name in variables) + ")")
    is_worth_reading = re.compile("|".join((f"(?i:{words})", *variables)))
    for number, line in enumerate(lines, 1):
        for name in names.finditer(line) if is_worth_reading.search(line) else ():
            if _NO_RELEASE.search(name[0].lower().replace(floor.name, "")):
                continue
            test = _test_at(number, name, floor, is_a_guess=name[0] in variables)
            # A test at the new minimum has one outcome now, which is just what a check is for.
            is_a_check = _REFUSES.search("\n".join(lines[number - 1 : number + 2]))
            if test and not (test.against == "minimum" and is_a_check):
                yield test
                break
    yield from _tests_of_libraries(lines, floor)


def _test_at(number: int, name: re.Match[str], floor: Floor, is_a_guess: bool) -> VersionTest | None:
    for literal, between in _numbers_beside(name):
        release = floor.read(literal)
        if not release:
            if not is_a_guess and re.search("[<>]", between) and 1 < triple(literal)[0] < _SMALL:
                return VersionTest(number, f"it tests a version that may go with {floor.title}'s", "unknown")
            continue
        is_compared = _RELATION.search(between) or re.match(r"\s*ifn?eq\b", name.string)
        is_assigned = not is_a_guess and re.fullmatch(r"""[\w.]+['"]?[\s:=?(\['"]+""", between)
        named = f"{floor.title} {'.'.join(map(str, release.numbers))}"
        if floor.drops(release.numbers) and (is_compared or is_assigned):
            return VersionTest(number, f"it {'tests for' if is_compared else 'names'} {named}", "dropped")
        has_a_patch = triple(literal)[2] > 0
        is_the_minimum = release.numbers == floor.numbers[: len(release.numbers)] and not has_a_patch
        if is_the_minimum and _AT_THE_FLOOR.search(between):
            return VersionTest(number, f"it tests for {named}, the minimum", "minimum")
        return None
    return None


def _numbers_beside(name: re.Match[str]) -> list[tuple[str, str]]:
    """Each with the text that leads up to it, as if the name came first."""
    line = name.string
    if before := re.search(rf"(?<![\w.])({LITERAL})['\")]*\s*([<>]=?|[=!]=)[\s(]*$", line[: name.start()]):
        return [(before[1], before[2].translate(str.maketrans("<>", "><")))]
    operand = _ENDS_AN_OPERAND.split(line[name.end() : name.end() + _REACH])[0]
    return [(found[0], name[0] + operand[: found.start()]) for found in _NUMBER.finditer(operand)]


def _tests_of_libraries(lines: list[str], floor: Floor) -> Iterator[VersionTest]:
    """A library's own numbers are not the toolkit's, so each such test is listed."""
    if floor.name not in _LIBRARIES:
        return
    query = re.compile(rf"({_LIBRARIES[floor.name]})_?[Gg]et_?[Vv]ersion\w*\s*\(")
    asked: tuple[int, str] | None = None
    for index, line in enumerate(lines):
        if found := "ersion" in line and query.search(line):
            asked = (index, found[1])
        if asked and index - asked[0] <= _LINES_AFTER_A_QUERY and _COMPARES_A_PART.search(line):
            yield VersionTest(index + 1, f"it tests the version of {asked[1]} at run time", "unknown")
            asked = None
