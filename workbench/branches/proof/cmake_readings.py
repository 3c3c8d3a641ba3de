"""The distinct ways in which the supported releases read the two versions of a CMake file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from workbench.branches.project import SourceProject
from workbench.branches.proof.change import BASE, HEAD
from workbench.branches.proof.cmake_answers import Answers, answers_in
from workbench.branches.proof.cmake_decider import CMakeTest
from workbench.branches.proof.cmake_flags import without_flags
from workbench.branches.proof.cmake_minimums import CMakeMinimums
from workbench.branches.proof.messages import without_releases
from workbench.branches.proof.script_samples import ReleaseSample, samples
from workbench.branches.proof.sides import Sides
from workbench.branches.proof.statements import Reading
from workbench.branches.scripts.cmake_variables import COMPARES_A_VERSION
from workbench.branches.scripts.outline import OutlineItem, Statement, statements_in

_COMPLAINS = re.compile(r'(?i:message)\s*\(\s*"?(FATAL_ERROR|SEND_ERROR|(AUTHOR_)?WARNING|DEPRECATION)\b')


@dataclass
class _CMakeDecider:
    tests: Mapping[Statement, CMakeTest]
    commands: Mapping[str, str]
    """What stands for each command."""
    drops_empty_arms: bool
    answers: Answers

    def condition(self, head: Statement) -> bool | str:
        return self.tests[head].left_by(self.answers)

    def effects(self, statement: Statement) -> list[str]:
        code = self.commands[statement.code]
        return [code] if code else []

    def obstacle(self, statement: Statement) -> str | None:
        if statement in self.tests:
            return next(self.tests[statement].obstacles(self.answers), None)
        # CMake ignores what `else` has in its parentheses.
        if COMPARES_A_VERSION.search(statement.code) and not re.match(r"(?i)else\s*\(", statement.code):
            return "only a version that `if` or `elseif` tests can be decided"
        return None


def cmake_readings(path: str, outlines: list[list[OutlineItem]], sides: Sides) -> Iterator[Reading]:
    """Where a variable is sure to be set, the build has that toolkit. So toolkits are combined."""
    statements = [statements_in(outline) for outline in outlines]
    keeps_matches = any("CMAKE_MATCH_" in statement.code for own in statements for statement in own)
    tests = [
        _tests(project, path, own, keeps_matches)
        for project, own in zip(sides.projects, statements, strict=True)
    ]
    commands = _commands(path, statements, sides)
    for releases in product(*_distinct_releases(sides.head, path, tests)):
        answers = {comparison: answer for _, own in releases for comparison, answer in own.items()}
        base, head = (
            _CMakeDecider(tests[side], commands, not keeps_matches, answers) for side in (BASE, HEAD)
        )
        toolkits = [sample.toolkit for sample, _ in releases]
        unmentioned = sum(toolkit.mask for toolkit in toolkits) & sides.head.universe.unmentioned
        yield Reading(" with ".join(toolkit.label for toolkit in toolkits), unmentioned, (base, head))


def _tests(
    project: SourceProject, path: str, statements: list[Statement], keeps_matches: bool
) -> dict[Statement, CMakeTest]:
    cmake = project.scripts.cmake
    return {
        head: CMakeTest(
            head.condition, cmake.versions_at(path, head.line), cmake.assignments.own(path), keeps_matches
        )
        for head in statements
        if head.condition
    }


def _distinct_releases(
    project: SourceProject, path: str, tests: list[dict[Statement, CMakeTest]]
) -> list[list[tuple[ReleaseSample, Answers]]]:
    """For each platform that the file asks about, the oldest release that gives each set of answers."""
    comparisons = {comparison for own in tests for test in own.values() for comparison in test.comparisons}
    tried = list(samples(project, path, " ".join(sorted({comparison.number for comparison in comparisons}))))
    found: dict[str, dict[object, tuple[ReleaseSample, Answers]]] = {}
    for sample, answers in answers_in(tried, comparisons):
        if answers:
            own = found.setdefault(sample.toolkit.platform, {})
            own.setdefault(frozenset(answers.items()), (sample, answers))
    if found:
        return [list(own.values()) for own in found.values()]
    promised = [sample for sample in tried if sample.toolkit.mask & project.universe.promised]
    return [[(sample, {}) for sample in (promised or tried)[:1]]]


def _commands(path: str, statements: list[list[Statement]], sides: Sides) -> dict[str, str]:
    old, new = (Counter(statement.code for statement in own) for own in statements)
    minimums = CMakeMinimums(sides.head, path)
    commands = {code: code for code in old + new}

    def is_gone(macro: str) -> bool:
        return macro in sides.switches.sites and macro in sides.gone

    for code in new - old:
        commands[code] = minimums.neutral(code, is_new=True)
    for code in old - new:
        commands[code] = without_flags(minimums.neutral(code, is_new=False), is_gone)
    return {
        code: without_releases(left) if _COMPLAINS.match(code) else left for code, left in commands.items()
    }
