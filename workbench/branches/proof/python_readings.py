"""The distinct ways in which the supported releases read the two versions of a Python or Cython file."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from workbench.branches.project import SourceProject
from workbench.branches.proof.messages import strings_without_releases
from workbench.branches.proof.python_decider import PythonDecider
from workbench.branches.proof.script_samples import samples
from workbench.branches.proof.statements import Reading
from workbench.branches.scripts import python_conditions as python
from workbench.branches.scripts.outline import OutlineItem, Statement, heads_of, python_words, statements_in
from workbench.branches.scripts.python_names import PythonNames, guarded_version_calls

_FUNCTION = re.compile(r"(async\s+|cp?)?def\b")
_COMPLAINS = re.compile(r"raise\s+[\w.]+\(|(sys\.exit|warnings\.warn)\(")


@dataclass
class _PythonReader:
    decide: PythonDecider
    drops_empty_arms = False

    def condition(self, head: Statement) -> bool | str:
        value = self.decide(head.condition)
        # Cython's `IF` is decided when it compiles, so it is not the same as `if`.
        return f"IF {value}" if isinstance(value, str) and head.code[0].isupper() else value

    def effects(self, statement: Statement) -> list[str]:
        code = statement.code
        if (skip := _skip_condition(code)) and self.decide(skip[0]) is skip[1]:
            return []
        if assertion := _assertion(code):
            value = self.decide(assertion[0])
            code = (
                "assert True"
                if value is True
                else f"assert {value}, {strings_without_releases(assertion[1])}"
            )
        elif _COMPLAINS.match(code):
            code = strings_without_releases(code)
        effects = [code]
        if _FUNCTION.match(code):
            effects += sorted(_scope_effects(statement.body))
        if guarded_version_calls(statement):
            effects.append("a call for a version, which may raise")
        return effects

    def obstacle(self, statement: Statement) -> str | None:
        if not python.MENTIONS_A_VERSION.search(statement.code):
            return None
        condition = _condition_of(statement)
        if not condition:
            return "only a version that `if`, `assert` or a skip tests can be decided"
        left = self.decide(condition)
        if isinstance(left, str) and python.MENTIONS_A_VERSION.search(left):
            return f"Python cannot decide `{left[:80]}` from the release alone"
        return None


def python_readings(path: str, outline: list[OutlineItem], project: SourceProject) -> Iterator[Reading]:
    """`outline` holds both versions. A release that gives the answers of an older one is left out."""
    names = PythonNames(outline)
    statements = statements_in(outline)
    conditions = set(filter(None, map(_condition_of, statements)))
    tests = "\n".join(filter(python.MENTIONS_A_VERSION.search, (statement.code for statement in statements)))
    seen = set()
    for sample in samples(project, path, tests):
        decide = PythonDecider(sample, names)
        unmentioned = sample.toolkit.mask & project.universe.unmentioned
        if (key := (tuple(map(decide, conditions)), bool(unmentioned))) not in seen:
            seen.add(key)
            reader = _PythonReader(decide)
            yield Reading(sample.toolkit.label, unmentioned, (reader, reader))


def _condition_of(statement: Statement) -> str:
    test = _skip_condition(statement.code) or _assertion(statement.code)
    return test[0] if test else statement.condition


def _scope_effects(body: list[OutlineItem]) -> set[str]:
    """`yield` and `global` change a whole function, even from a branch that is never taken."""
    effects = set()
    for statement in heads_of(body):
        if _FUNCTION.match(statement.code):
            continue
        words = python_words(statement.code)
        if "global" in words or "nonlocal" in words:
            effects.add(statement.code)
        if "yield" in words:
            effects.add("yield")
        effects |= _scope_effects(statement.body)
    return effects


@cache
def _skip_condition(code: str) -> tuple[str, bool] | None:
    """Of a decorator like `skipIf`, with the value for which it skips nothing."""
    skip = python.skip_condition(code) if code[0] == "@" else None
    return (ast.unparse(skip.condition), skip.runs_if) if skip else None


@cache
def _assertion(code: str) -> tuple[str, str] | None:
    """The condition and the message of one that tests a version."""
    is_one = code.startswith("assert") and python.MENTIONS_A_VERSION.search(code)
    module = python.parse_python(code) if is_one else None
    match module:
        case ast.Module(body=[ast.Assert(test=test, msg=message)]):
            return ast.unparse(test), ast.unparse(message) if message else ""
    return None
