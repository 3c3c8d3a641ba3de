"""Raise the number in `static_assert(CUDART_VERSION >= 11000, "…")`."""

import re
from collections.abc import Iterator, Sequence

from workbench.branches.findings import Edit, apply_edits
from workbench.branches.floors import Floor
from workbench.branches.project import SourceProject
from workbench.branches.raising.checks import in_message
from workbench.branches.source import Directive, ParsedSource, count_lines, without_comments
from workbench.branches.translation_unit import ProjectAnalysis, TranslationUnit

_ASSERTION = re.compile(
    r'\bstatic_assert\s*\(\s*(?P<macro>\w+)\s*>=\s*(?P<literal>\d{1,9})\s*(?:,(?P<message>(?:\s*"[^"\n]*")+)\s*)?\)'
)


def raise_assertions(project: SourceProject, floors: Sequence[Floor]) -> dict[str, str]:
    tree, texts = project.tree, {}
    paths = [path for path in tree.of_language("c") if _ASSERTION.search(tree.text(path))]
    analysis = ProjectAnalysis(project) if paths else None
    for path in paths:
        source = tree.source(path)
        if analysis and source and project.is_selected(path) and not tree.is_generated(path):
            edits = [edit for floor in floors for edit in _edits(analysis, path, source, floor)]
            if edits:
                texts[path] = apply_edits(source.text, edits)
    return texts


def _edits(analysis: ProjectAnalysis, path: str, source: ParsedSource, floor: Floor) -> Iterator[Edit]:
    project, logic = analysis.project, analysis.logic
    unit = TranslationUnit(analysis, path, source)
    for found in _ASSERTION.finditer(without_comments(source.text)):
        macro, literal, at = found["macro"], found["literal"], found.start()
        old = floor.read(literal)
        if not re.search(f"(?i){floor.words}", macro) or not old or not floor.drops(old.numbers):
            continue
        line = count_lines(source.text, 0, at) + 1
        place = Directive("if", macro, line, line, at, at, at, at)
        newly_refused = unit.test_text(f"{macro} >= {literal} && {macro} < {old.floor}", place).truth
        refused = logic.possible(newly_refused) & project.compiled_in(path)
        if refused and not refused & project.universe.supported:
            yield Edit(*found.span("literal"), old.floor)
            if found["message"]:
                start, end = found.span("message")
                yield Edit(start, end, in_message(source.text[start:end], old, literal, floor))
