"""Tests of a version in any language, found by the words on a line: plain `if`s, skips, make and shell."""

import re
from collections.abc import Iterator

from workbench.branches.floors import LITERAL, Floor
from workbench.branches.scripts.version_variables import version_variables

AT_THE_MINIMUM = ", the new minimum"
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
    r"(?i)minor|patch|build_?num|capab|arch|_cc\b|_sm\b|ptx|standard|cudnn|nccl|sparse|blas|solver|fft|cmake_(?!cuda)|_abi"
)
_REFUSES = re.compile(r"#\s*error|static_assert|(FATAL|SEND)_ERROR|\braise\b|\bexit\b|\$\(error|\bassert\b")
_LIBRARIES = {
    "cuda": r"(?:cu(?:sparse|blas|solver|fft|rand))",
    "rocm": r"(?:(?:roc|hip)(?:blas|sparse|solver|fft))",
}
_COMPARES_A_PART = re.compile(r"(?i)\b(if|IF)\b.*\b\w*(version|major)\w*\s*(<|>)=?\s*\d")
_REACH = 48
"""How far after a version's name its number may stand."""
_LINES_AFTER_A_QUERY = 20


def version_tests(lines: list[str], floor: Floor) -> Iterator[tuple[int, str]]:
    """The index of each line that compares with a dropped release, or sets one, with the reason."""
    words = floor.words
    spelled = (
        rf"(?i:[\w.]*?(?:(?:{words})[\w.]*?(?:ver(?!b|t|y|if)|major|release)|version[._](?:{words}))[\w.]*"
        rf"|\w*(?:{words})\w*_(?:[gl][te]|at_?least)\b)"
    )
    variables = version_variables(lines, floor.words)
    names = re.compile(rf"(?<![\w.])(?:{spelled}" + "".join(rf"|{name}\b" for name in variables) + ")")
    is_worth_reading = re.compile("|".join((f"(?i:{words})", *variables)))
    for index, line in enumerate(lines):
        for name in names.finditer(line) if is_worth_reading.search(line) else ():
            if _NO_RELEASE.search(name[0].lower().replace(floor.name, "")):
                continue
            is_a_check = bool(_REFUSES.search("".join(lines[index : index + 3])))
            if why := _judge(line, name, floor, name[0] in variables, is_a_check):
                yield index, why
                break
    yield from _tests_of_libraries(lines, floor)


def _judge(
    line: str, name: re.Match[str], floor: Floor, needs_a_relation: bool, is_a_check: bool
) -> str | None:
    operand = _ENDS_AN_OPERAND.split(line[name.end() : name.end() + _REACH])[0]
    mirrored = re.search(rf"(?<![\w.])({LITERAL})['\")]*\s*([<>]=?|[=!]=)[\s(]*$", line[: name.start()])
    candidates = [(found[0], name[0] + operand[: found.start()]) for found in _NUMBER.finditer(operand)]
    if mirrored:
        candidates = [(mirrored[1], mirrored[2].translate(str.maketrans("<>", "><")))]
    for literal, between in candidates:
        release = floor.read(literal)
        if not release:
            continue
        is_compared = bool(_RELATION.search(between) or re.match(r"\s*ifn?eq\b", line))
        is_assigned = bool(re.fullmatch(r"""[\w.]+['"]?[\s:=?(\['"]+""", between)) and not needs_a_relation
        written = ".".join(map(str, release.numbers))
        if floor.drops(release.numbers) and (is_compared or is_assigned):
            return f"it {'tests for' if is_compared else 'names'} {floor.title} {written}"
        # A test at the new minimum has one outcome now, which is the purpose of a check.
        is_at_the_floor = release.numbers == floor.numbers[: len(release.numbers)]
        if (
            is_at_the_floor
            and _AT_THE_FLOOR.search(between)
            and not is_a_check
            and not literal.count(".") > 1
        ):
            return f"it tests for {floor.title} {written}{AT_THE_MINIMUM}"
        return None
    return None


def _tests_of_libraries(lines: list[str], floor: Floor) -> Iterator[tuple[int, str]]:
    """A library's own numbers are not the toolkit's, so each such test is listed."""
    if floor.name not in _LIBRARIES:
        return
    query = re.compile(rf"({_LIBRARIES[floor.name]})_?[Gg]et_?[Vv]ersion\w*\s*\(")
    asked: tuple[int, str] | None = None
    for index, line in enumerate(lines):
        if found := "ersion" in line and query.search(line):
            asked = (index, found[1])
        if asked and index - asked[0] <= _LINES_AFTER_A_QUERY and _COMPARES_A_PART.search(line):
            yield index, f"it tests the version of {asked[1]} at run time, perhaps for a dropped release"
            asked = None
