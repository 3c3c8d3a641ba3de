"""Raise the number in the code that refuses an old release, and in its message."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from workbench.branches.findings import FileFindings
from workbench.branches.floors import LITERAL, Floor, WrittenRelease
from workbench.branches.project import SourceProject
from workbench.branches.prune import with_texts
from workbench.branches.scan import examine
from workbench.branches.source import split_lines
from workbench.branches.tree import language
from workbench.branches.verdicts import Arm
from workbench.vendors import VENDORS

# Only with these relations is the number that of the oldest release which passes.
THRESHOLD = re.compile(
    r"""(?:(?<![<>=-])<(?![<=])|(?<!>)>=|\b(?:VERSION_)?(?:LESS|GREATER_EQUAL)\b)\s*(?:[\w.]+\((?=['"]))?['"]?"""
    rf"(?P<literal>{LITERAL})"
)
_MAJOR_AND_MINOR = re.compile(
    r"(\w+)\s*(?:<|>)\s*(?P<major>\d+)[\s)]*\|\|[\s(]*\1\s*==\s*(?P<again>\2)[\s)]*&&[\s(]*"
    r"\w+\s*(?:<|>=)\s*(?P<minor>\d+)"
)
_ANY_COMPARISON = re.compile(r"[<>]=?|[=!]=|\b(?:VERSION_)?(?:LESS|GREATER|EQUAL)")
_STOPS = {
    "c": re.compile(r"#\s*(error|pragma\s+GCC\s+error)\b|\b_?(?i:static_assert)\s*\(\s*(false|0)\b"),
    "cmake": re.compile(r'(?i:message)\s*\(\s*"?(FATAL|SEND)_ERROR'),
    "python": re.compile(r"(?m)^\s*(raise\b|assert False\b|(sys\.)?exit\()"),
}


class _Raised(NamedTuple):
    """One check, with the new text of some lines."""

    path: str
    arms: list[Arm]
    lines: dict[int, str]


def raise_checks(project: SourceProject, floors: Sequence[Floor]) -> dict[str, str]:
    """The new text of each file with a check that can rise without refusing a supported release."""
    proposals = [
        proposal
        for findings in examine(project)
        for arms in findings.conditionals()
        if (proposal := _propose(project, findings, arms, floors))
    ]
    if not proposals:
        return {}
    # A number's encoding is a guess, so each proposal is weighed like any other guard.
    trial = _texts(project, proposals)
    weighed = {
        (findings.path, arms[0].line): arms
        for findings in examine(with_texts(project, trial), trial)
        for arms in findings.conditionals()
    }
    sound = [
        one for one in proposals if _has_the_same_dead_arms(one.arms, weighed[one.path, one.arms[0].line])
    ]
    return _texts(project, sound)


def in_message(text: str, old: WrittenRelease, literal: str, floor: Floor) -> str:
    """The text with the floor in place of the old release, as a person writes it or as the code does."""
    major, minor = (*old.numbers, 0)[:2]
    new = floor.dotted if len(old.numbers) > 1 else old.floor
    spellings = [rf"{major}\.{minor}(?:\.0)?"]
    if not minor:
        spellings.append(rf"(?<=[A-Za-z=][ vV]){major}")
    text = re.sub(rf"(?<![\d.+])(?:{'|'.join(spellings)})(?!\d|\.[\dx])", new, text)
    return re.sub(rf"\b{literal}\b", old.floor, text) if literal.isdigit() and len(literal) > 4 else text


def _propose(
    project: SourceProject, findings: FileFindings, arms: list[Arm], floors: Sequence[Floor]
) -> _Raised | None:
    path = findings.path
    if not any(arm.legacy for arm in arms) or project.tree.is_generated(path):
        return None
    lines = ["", *split_lines(findings.text)]
    stops = _STOPS[language(path) or "c"]
    for index, arm in enumerate(arms):
        if not arm.legacy or not stops.search("".join(lines[arm.body.start : arm.body.stop])):
            continue
        deciding = arm if arm.condition else arms[index - 1]
        head = range(deciding.line, max(deciding.body.start, deciding.line + 1))
        if not _is_the_projects(project, path, lines, deciding):
            return None
        for floor in floors:
            # A library such as cuSPARSE has numbers of its own, which only look like the toolkit's.
            is_about_it = re.search(f"(?i){floor.words}", deciding.condition)
            raised = is_about_it and _raised_condition(deciding.condition, floor)
            if raised:
                return _Raised(path, arms, _new_lines(lines, arms, head, arm.body, raised, floor))
    return None


class _NewCondition(NamedTuple):
    old: WrittenRelease
    literal: str
    is_in_two_parts: bool


def _raised_condition(condition: str, floor: Floor) -> _NewCondition | None:
    comparisons = len(_ANY_COMPARISON.findall(condition))
    if comparisons == 3 and (pair := _MAJOR_AND_MINOR.search(condition)) and floor.numbers[1]:
        literal = f"{pair['major']}.{pair['minor']}"
    elif comparisons == 1 and (threshold := THRESHOLD.search(condition)):
        literal = threshold["literal"]
    else:
        return None
    old = floor.read(literal)
    if old and floor.name not in VENDORS and comparisons == 1:
        number = floor.in_library_macro(condition)
        old = (
            old._replace(floor=str(number))
            if number and literal.isdigit() and number > int(literal)
            else None
        )
    return _NewCondition(old, literal, comparisons == 3) if old and floor.drops(old.numbers) else None


def _new_lines(
    lines: list[str], arms: list[Arm], head: range, body: range, new: _NewCondition, floor: Floor
) -> dict[int, str]:
    def raised_threshold(found: re.Match[str]) -> str:
        if found["literal"] != new.literal:
            return found[0]
        return found[0].removesuffix(new.literal) + new.old.floor

    def raised_pair(found: re.Match[str]) -> str:
        text = found[0]
        for part, number in (("minor", 1), ("again", 0), ("major", 0)):
            start, end = (position - found.start() for position in found.span(part))
            text = text[:start] + str(floor.numbers[number]) + text[end:]
        return text

    changed = {line: in_message(lines[line], new.old, new.literal, floor) for line in body}
    # The lines of `else` and `endif` may repeat the condition.
    ends = [arm.body.stop if arm.body.start else arm.line for arm in arms]
    repeats = [
        line for line in ends if line < len(lines) and re.match(r"(?i)\s*#?\s*(else\b|endif)", lines[line])
    ]
    for numbers in (head, *([line] for line in repeats)):
        text = "".join(lines[line] for line in numbers)
        if new.is_in_two_parts:
            text = _MAJOR_AND_MINOR.sub(raised_pair, text)
        else:
            text = THRESHOLD.sub(raised_threshold, text)
        changed |= zip(numbers, split_lines(text), strict=True)
    return changed


def _is_the_projects(project: SourceProject, path: str, lines: list[str], arm: Arm) -> bool:
    """In Python, a check inside a function is likely to be that of one feature."""
    if language(path) == "cmake":
        return bool(
            project.scripts.cmake.versions_at(path, arm.line).keys() & set(re.findall(r"\w+", arm.condition))
        )
    if language(path) != "python" or path.endswith("setup.py"):
        return True
    outermost = next((line for line in lines[arm.line : 0 : -1] if re.match(r"[A-Za-z]", line)), "")
    return not re.match(r"(async|c?p?def|class)\b", outermost)


def _has_the_same_dead_arms(before: list[Arm], after: list[Arm]) -> bool:
    return all(old.legacy == new.legacy for old, new in zip(before, after, strict=True))


def _texts(project: SourceProject, proposals: list[_Raised]) -> dict[str, str]:
    lines: dict[str, list[str]] = {}
    for path, _, changed in proposals:
        if path not in lines:
            lines[path] = split_lines(project.tree.text(path))
        for number, text in changed.items():
            lines[path][number - 1] = text
    return {path: "".join(text) for path, text in lines.items()}
