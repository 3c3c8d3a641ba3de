"""Tests of a version that are no directive of their file: a plain `if`, or an `#if` in a Python string.

`prune` leaves them, so they are listed only if they are mistaken or have one outcome.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

import msgspec

from workbench.branches.source import (
    COMMENT,
    IDENTIFIER,
    LITERAL,
    Directive,
    ParsedSource,
    count_lines,
    depth_change,
    without_comments,
)
from workbench.branches.translation_unit import ProjectAnalysis, TranslationUnit
from workbench.branches.verdicts import Arm, GuardJudge, VersionGuard
from workbench.branches.version_macros import MACROS, TOOLKIT

_NAME = re.compile(rf"\b({'|'.join(MACROS)})\b")
_IF_IN_CODE = re.compile(rf"{COMMENT}|{LITERAL}|(?P<head>\bif\s*(?:constexpr\s*)?\()", re.DOTALL)
_LONG_STRING = re.compile(r"('''|\"\"\").*?\1", re.DOTALL)
_IF_IN_A_STRING = re.compile(r"^[ \t]*#(?:el)?if\b(.*)", re.MULTILINE)
_LONGEST = 1000


def plain_guards(analysis: ProjectAnalysis) -> Iterator[VersionGuard]:
    project, tree = analysis.project, analysis.project.tree
    for path in tree.of_language("c"):
        if tree.summaries[path].names_a_version and project.is_selected(path):
            text = tree.text(path)
            if any(map(_NAME.search, _lines_of_code(text))) and (source := tree.source(path)):
                yield from _in_code(analysis, path, source)
    for path in tree.of_language("python"):
        text = tree.text(path)
        if "#if" in text and "_VER" in text and project.is_selected(path):
            yield from _in_strings(analysis, path, text)


def _lines_of_code(text: str) -> Iterator[str]:
    for found in re.finditer("_VER", text):
        line = text[text.rfind("\n", 0, found.start()) + 1 : found.end() + 20]
        if not line.lstrip().startswith("#"):
            yield line


def _in_code(analysis: ProjectAnalysis, path: str, source: ParsedSource) -> Iterator[VersionGuard]:
    project, logic = analysis.project, analysis.logic
    unit, judge = TranslationUnit(analysis, path, source), GuardJudge(logic, project, path)
    for mark in _IF_IN_CODE.finditer(source.text):
        condition = _in_parentheses(source.text[mark.end() : mark.end() + _LONGEST]) if mark["head"] else ""
        names = set(_NAME.findall(condition))
        index = bisect_left(source.directives, mark.start(), key=lambda directive: directive.hash)
        before = source.directives[index - 1] if index else None
        if not names or (before and before.end > mark.start()) or not names.isdisjoint(project.tree.definers):
            continue
        place = _place(source.text, mark.start(), condition)
        is_an_arm = before and before.chain and before.keyword != "endif"
        reached = unit.reach(before if is_an_arm else before and before.within)
        for name in names:
            # Where the macro is not defined, the code does not compile.
            reached = logic.both(reached, project.having(name) | project.imitated(name, path))
        arm = Arm(place.line, range(0), condition, unit.test_text(_of_the_toolkit(condition), place), True)
        judge.weigh([arm, Arm(place.line, range(0))], reached)
        guard = judge.guard(arm)
        is_the_toolkits = not any(project.imitated(name, path) & judge.supported for name in names)
        has_one_outcome = guard.verdict.startswith("always") and logic.possible(reached) & judge.supported
        if guard.verdict == "suspicious" or (has_one_outcome and is_the_toolkits):
            yield _left_to_the_user(guard, "a plain `if`")


def _in_strings(analysis: ProjectAnalysis, path: str, text: str) -> Iterator[VersionGuard]:
    """What a kernel includes when it is compiled at run time is not known, so only mistakes are told."""
    unit = TranslationUnit(analysis, path, ParsedSource(""))
    for string in _LONG_STRING.finditer(text):
        for found in _IF_IN_A_STRING.finditer(text, *string.span()):
            condition = without_comments(found[1]).strip()
            if not _NAME.search(condition):
                continue
            place = _place(text, found.start(), condition)
            test = unit.test_text(_of_the_toolkit(condition), place)
            if test.suspicion:
                arm = Arm(place.line, range(0), condition, test, is_guard=True)
                yield _left_to_the_user(
                    GuardJudge(analysis.logic, analysis.project, path).guard(arm), "in a string"
                )


def _in_parentheses(text: str) -> str:
    """Up to the parenthesis that closes the one before the text."""
    plain, depth = without_comments(text), 0
    for index, character in enumerate(plain):
        depth += depth_change(character)
        if depth < 0:
            return plain[:index]
    return ""


def _place(text: str, position: int, condition: str) -> Directive:
    line = count_lines(text, 0, position) + 1
    return Directive("if", condition, line, line, position, position, position, position)


def _of_the_toolkit(condition: str) -> str:
    return IDENTIFIER.sub(lambda word: TOOLKIT + word[0] if word[0] in MACROS else word[0], condition)


def _left_to_the_user(guard: VersionGuard, what: str) -> VersionGuard:
    return msgspec.structs.replace(guard, why=f"{guard.why}. It is {what}, which `prune` leaves")
