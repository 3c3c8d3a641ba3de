"""Compare two versions of a script, after Python or CMake itself has decided each test of a version."""

import ast
import re
import shutil
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

from workbench.branches.project import SourceProject
from workbench.branches.proof.change import HEAD, FileChange, HunkJudgement, LineDifference
from workbench.branches.proof.cmake_decider import CMakeDecider
from workbench.branches.proof.lines import differing
from workbench.branches.proof.python_decider import PythonDecider
from workbench.branches.proof.python_scopes import rebound_names
from workbench.branches.proof.script_samples import ReleaseSample, samples
from workbench.branches.scripts import cmake_conditions as cmake
from workbench.branches.scripts import python_conditions as python
from workbench.branches.scripts.outline import (
    Conditional,
    OutlineItem,
    Statement,
    cmake_words,
    heads_of,
    misindented,
    outline_cmake,
    outline_python,
    python_words,
    statements_in,
)
from workbench.branches.scripts.python_names import PythonNames, guarded_version_calls
from workbench.branches.source import NEWLINE, Unbalanced, count_lines
from workbench.branches.tree import language
from workbench.words import counted

Decider: TypeAlias = PythonDecider | CMakeDecider
_FUNCTION = re.compile(r"(async\s+|cp?)?def\b")
_ACTIVE_COMMENT = re.compile(r"\A#!.*|#[ \t]*(?:cython|distutils)[ \t]*:.*|#(?:cmake)?define.*")


def prove_script(change: FileChange, project: SourceProject) -> list[HunkJudgement]:
    is_cmake = language(change.path) == "cmake"
    if is_cmake:
        read_outline, split, mentions = outline_cmake, cmake_words, cmake.COMPARES_A_VERSION
    else:
        read_outline, split, mentions = outline_python, python_words, python.MENTIONS_A_VERSION
    texts = [NEWLINE.sub("\n", text) for text in change.texts]
    try:
        base, head = map(read_outline, texts)
    except Unbalanced as problem:
        return change.unjudged(f"line {problem.line}: {problem}")
    tests = [statement.code for statement in statements_in(base + head) if mentions.search(statement.code)]
    if is_cmake and tests and not shutil.which("cmake"):
        return change.unjudged("judging a CMake condition takes cmake; install it")

    differences = list(_changed_comments(texts))
    if not is_cmake:
        differences += _indentation_errors(base, head)
        differences += rebound_names(texts)

    tried = list(samples(project, change.path, "\n".join(tests)))
    if is_cmake:
        deciders: Iterator[tuple[ReleaseSample, Decider]] = _cmake_deciders(tried, project, texts)
    else:
        deciders = _python_deciders(tried, base + head, project)
    seen = set()
    for sample, decide in deciders:
        before, after = (list(_specialised(outline, decide, [], 0)) for outline in (base, head))
        label, unmentioned = sample.toolkit.label, sample.toolkit.mask & project.universe.unmentioned
        # Most releases leave the same statements as an older one, which is the one to name.
        if (key := (tuple(before), tuple(after), bool(unmentioned))) in seen:
            continue
        seen.add(key)
        found = list(differing(before, after, split))
        doubt = project.ask_about(unmentioned, change.path) if unmentioned else None
        if any(mentions.search(text) for _, (_, text) in found):
            doubt = "a test of a version there cannot be decided"
        for side, (line, text) in found:
            why = f"{label} {('loses', 'gains')[side]} `{text.partition(' ')[2][:80]}`"
            if doubt:
                differences.append(LineDifference(side, line, "unjudged", f"{why}, but {doubt}", label))
            else:
                differences.append(LineDifference(side, line, "changed", why, label))
    return change.judged(differences, f"the same statements in {counted(len(tried), 'configuration')}")


def _cmake_deciders(
    tried: list[ReleaseSample], project: SourceProject, texts: list[str]
) -> Iterator[tuple[ReleaseSample, Decider]]:
    platforms: set[str] = {sample.toolkit.platform for sample in tried}
    own = cmake.own_variables(project, "\n".join(texts))
    for sample in tried:
        yield sample, CMakeDecider(sample, texts[0], own, platforms)


def _python_deciders(
    tried: list[ReleaseSample], outline: list[OutlineItem], project: SourceProject
) -> Iterator[tuple[ReleaseSample, Decider]]:
    """Leaves out each sample that answers every condition as an earlier one did."""
    names = PythonNames(outline)
    statements = statements_in(outline)
    conditions = {statement.condition for statement in statements if statement.condition}
    skips = (_skip_condition(statement.code) for statement in statements if statement.code[0] == "@")
    conditions |= {skip[0] for skip in skips if skip}
    seen = set()
    for sample in tried:
        decide = PythonDecider(sample, names)
        answers = tuple(decide(condition, []) for condition in conditions)
        if (key := (answers, bool(sample.toolkit.mask & project.universe.unmentioned))) not in seen:
            seen.add(key)
            yield sample, decide


def _changed_comments(texts: list[str]) -> Iterator[LineDifference]:
    """Those that a compiler, the shell or `configure_file` reads."""
    found = [{comment[0]: comment.start() for comment in _ACTIVE_COMMENT.finditer(text)} for text in texts]
    for side, text in enumerate(texts):
        for comment in sorted(found[side].keys() - found[1 - side].keys()):
            line = count_lines(text, 0, found[side][comment]) + 1
            yield LineDifference(side, line, "unjudged", f"`{comment[:80]}` is more than a comment")


def _indentation_errors(base: list[OutlineItem], head: list[OutlineItem]) -> Iterator[LineDifference]:
    """Those that the change brings in. For Cython, which Python cannot parse, no other syntax is checked."""
    if (broken := misindented(head)) and not misindented(base):
        yield LineDifference(
            HEAD, broken.line, "changed", f"line {broken.line} is wrongly indented or has no body"
        )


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


def _specialised(
    items: list[OutlineItem], decide: Decider, earlier: list[Statement], depth: int
) -> Iterator[tuple[int, str]]:
    """The statements that are left once the tests of versions are decided: their lines, depth and code."""
    earlier = list(earlier)
    for item in items:
        if isinstance(item, Conditional):
            yield from _specialised_arms(item, decide, earlier, depth)
            continue
        if isinstance(decide, CMakeDecider):
            earlier = cmake.sure_to_have_run(earlier, item)
            if decide.requires_another_toolkit(item):
                yield item.line, f"{depth} {item.code}"
                return
        if not _is_idle_skip(item, decide):
            yield item.line, f"{depth} {item.code}"
            if _FUNCTION.match(item.code):
                yield from ((item.line, f"{depth} {effect}") for effect in sorted(_scope_effects(item.body)))
            if guarded_version_calls(item):
                yield item.line, f"{depth} a call for a version, which may raise"
            yield from _specialised(item.body, decide, earlier, depth + 1)


def _specialised_arms(
    conditional: Conditional, decide: Decider, earlier: list[Statement], depth: int
) -> Iterator[tuple[int, str]]:
    is_first = True
    for head in conditional.heads:
        value = decide(head.condition, earlier) if head.condition else True
        if value is False:
            continue
        if value is True and is_first:
            yield from _specialised(head.body, decide, earlier, depth)
            return
        if value is True:
            keyword, value = "else", ""
        else:
            keyword = "if" if is_first else "elif"
        # Cython's `IF` is decided when it compiles, so it is not the same as `if`.
        if isinstance(decide, PythonDecider) and head.code[0].isupper():
            keyword = keyword.upper()
        yield head.line, f"{depth} {keyword} {value}"
        yield from _specialised(head.body, decide, earlier, depth + 1)
        if not value:
            return
        is_first = False


def _is_idle_skip(statement: Statement, decide: Decider) -> bool:
    """Whether this is a decorator like `skipIf` that skips nothing here."""
    skip = _skip_condition(statement.code) if statement.code[0] == "@" else None
    return skip is not None and decide(skip[0], []) is skip[1]


@cache
def _skip_condition(code: str) -> tuple[str, bool] | None:
    skip = python.skip_condition(code)
    return (ast.unparse(skip.condition), skip.runs_if) if skip else None
