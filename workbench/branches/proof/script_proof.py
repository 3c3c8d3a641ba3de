"""Compare two versions of a script, after Python or CMake itself has decided each test of a version."""

import re
from collections.abc import Callable, Iterator

from workbench.branches.project import SourceProject
from workbench.branches.proof.change import BASE, HEAD, CannotJudge, FileChange, HunkJudgement, LineDifference
from workbench.branches.proof.cmake_readings import cmake_readings
from workbench.branches.proof.lines import differing
from workbench.branches.proof.python_readings import python_readings
from workbench.branches.proof.python_scopes import rebound_names
from workbench.branches.proof.sides import Sides
from workbench.branches.proof.statements import Reading, specialised
from workbench.branches.scripts.outline import (
    OutlineItem,
    cmake_words,
    misindented,
    outline_cmake,
    outline_python,
    python_words,
    statements_in,
)
from workbench.branches.source import NEWLINE, Unbalanced, count_lines
from workbench.branches.tree import language

_ACTIVE_COMMENT = re.compile(r"\A#!.*|#[ \t]*(?:cython|distutils)[ \t]*:.*|#(?:cmake)?define.*")


def prove_script(change: FileChange, sides: Sides) -> list[HunkJudgement]:
    is_cmake = language(change.path) == "cmake"
    texts = [NEWLINE.sub("\n", text) for text in change.texts]
    try:
        outlines = list(map(outline_cmake if is_cmake else outline_python, texts))
        differences = list(_changed_comments(texts))
        if is_cmake:
            readings = cmake_readings(change.path, outlines, sides)
        else:
            differences += _indentation_errors(*outlines)
            differences += rebound_names(texts)
            readings = python_readings(change.path, outlines[BASE] + outlines[HEAD], sides.head)
        for reading in readings:
            split = cmake_words if is_cmake else python_words
            differences += _differences(reading, outlines, split, sides.head, change.path)
    except Unbalanced as problem:
        return change.unjudged(f"line {problem.line}: {problem}")
    except CannotJudge as problem:
        return change.unjudged(str(problem))
    return change.judged(differences, "the same statements in every supported configuration")


def _differences(
    reading: Reading,
    outlines: list[list[OutlineItem]],
    split: Callable[[str], list[str]],
    project: SourceProject,
    path: str,
) -> Iterator[LineDifference]:
    before, after = (list(specialised(*side)) for side in zip(outlines, reading.deciders, strict=True))
    by_line = [{statement.line: statement for statement in statements_in(outline)} for outline in outlines]
    found = [(side, by_line[side][line]) for side, (line, _) in differing(before, after, split)]
    obstacles = (reading.deciders[side].obstacle(statement) for side, statement in found)
    doubt = next(filter(None, obstacles), None)
    if reading.unmentioned:
        doubt = project.ask_about(reading.unmentioned, path)
    for side, statement in found:
        why = f"{reading.label} {('loses', 'gains')[side]} `{' '.join(statement.code.split())[:80]}`"
        if doubt:
            yield LineDifference(side, statement.line, "unjudged", f"{why}, but {doubt}", reading.label)
        else:
            yield LineDifference(side, statement.line, "changed", why, reading.label)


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
