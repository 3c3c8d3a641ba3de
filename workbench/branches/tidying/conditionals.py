"""Apply a pruning so that what is left of each conditional looks as if it had been written that way."""

import re
from collections import Counter
from collections.abc import Iterator

from workbench.branches.findings import Edit, FileFindings
from workbench.branches.tidying.comments import Comments, explains_the_test
from workbench.branches.tidying.layout import apply_tidily
from workbench.branches.tree import language
from workbench.branches.verdicts import Arm, survivors


def tidily_pruned(findings: FileFindings, edits: list[Edit]) -> str:
    is_c = language(findings.path) not in ("python", "cmake")
    comments = Comments(findings.path, findings.text)
    lines, starts = comments.lines, comments.starts
    rewritten = {edit.start for edit in edits}
    edits = list(edits)
    # How much of its indentation each line loses, at which column.
    excess: Counter[tuple[int, int]] = Counter()
    for arms in findings.conditionals():
        kept = survivors(arms) or []
        if is_c and not kept:
            edits = _with_new_echoes(
                findings.text, edits, starts[arms[0].line], starts[_last_line(lines, arms) + 1]
            )
        if len(kept) != 1 or starts[arms[0].line] not in rewritten:
            continue
        comment = comments.above(arms[0].line)
        if comment and _goes_with_it(lines, comment, arms, kept[0]):
            edits.append(Edit(starts[comment.start], starts[comment.stop]))
        # A script's arm is moved to the left as it is pruned.
        if is_c:
            for place, width in _excess_indentation(lines, arms, kept[0].body):
                excess[place] += width
    for (line, column), width in excess.items():
        start = starts[line] + column
        edits.append(Edit(start, start + min(width, _indent(lines[line][column:]))))
    return apply_tidily(findings.text, [edit for edit in edits if edit.start < edit.end or edit.text])


def _with_new_echoes(text: str, edits: list[Edit], start: int, end: int) -> list[Edit]:
    """A comment on `#else` or `#endif` that quoted a simplified condition quotes the new one."""
    first_line = range(start, text.find("\n", start))
    simpler = next((edit for edit in edits if edit.start in first_line and edit.text), None)
    if not simpler:
        return edits
    old = text[simpler.start : simpler.end]
    echo = re.compile(rf"\s*(//\s*{re.escape(old)}|/\*\s*{re.escape(old)}\s*\*/)\s*")
    return [
        edit._replace(text=text[edit.start : edit.end].replace(old, simpler.text))
        if start < edit.start < end and echo.fullmatch(text, edit.start, edit.end)
        else edit
        for edit in edits
    ]


def _last_line(lines: list[str], arms: list[Arm]) -> int:
    """That of its `endif`, or in Python the last of its body."""
    after = arms[-1].body.stop or arms[-1].line
    has_an_endif = after < len(lines) and re.match(r"(?i)\s*#?\s*endif\b", lines[after])
    return after if has_an_endif else after - 1


def _goes_with_it(lines: list[str], comment: range, arms: list[Arm], kept: Arm) -> bool:
    conditions = " ".join(arm.condition for arm in arms)
    if explains_the_test("".join(lines[comment.start : comment.stop]), conditions):
        return True
    # A decorator has no `else` line, and the comment above it is its function's.
    if not arms[-1].line:
        return False
    # With nothing left between it and the next gap, it can only have been about what is gone.
    last = _last_line(lines, arms)
    stands_apart = not lines[comment.start - 1].strip() or lines[comment.start - 1].rstrip().endswith(
        ("{", ";", ")")
    )
    is_followed_by_a_gap = re.match(r"\s*(\}|$)", "".join(lines[last + 1 : last + 2]))
    has_words = re.search(r"\w+ \w+", "".join(lines[comment.start : comment.stop]))
    is_a_heading = re.search(r"[-=*#/]{8}", "".join(lines[comment.start : comment.stop]))
    return not kept.body and bool(stands_apart and is_followed_by_a_gap and has_words) and not is_a_heading


def _excess_indentation(
    lines: list[str], arms: list[Arm], body: range
) -> Iterator[tuple[tuple[int, int], int]]:
    """What the lines of the remaining arm were indented by for the sake of its `#if`."""
    head = lines[arms[0].line]
    text = "".join(lines[body.start : body.stop])
    # Spaces at the start of a line may belong to a string.
    if 'R"' in text or re.search(r'(?m)^[^"\n]*(?:"[^"\n]*"[^"\n]*)*"[^"\n]*\\\r?$', text):
        return
    written = [line for line in body if lines[line].strip()]
    directives = [line for line in written if lines[line].lstrip().startswith("#")]
    code = [
        line for line in written if line not in directives and not lines[line - 1].rstrip().endswith("\\")
    ]

    # Nested directives may be indented after the `#`, as in `#  define`.
    gaps = [_gap(lines[line]) for line in directives]
    if gaps and (width := min(gaps) - _gap(head)) > 0:
        yield from (((line, _indent(lines[line]) + 1), width) for line in directives)

    moved = directives
    if code and _is_indented_like_code(lines, arms[0].line, _last_line(lines, arms)):
        moved = [line for line in written if line in code or _indent(lines[line])]
    if moved and (width := min(_indent(lines[line]) for line in moved) - _indent(head)) > 0:
        yield from (((line, 0), width) for line in moved)


def _is_indented_like_code(lines: list[str], first: int, last: int) -> bool:
    """Whether the `#if` stands where a statement would. Many styles keep it at the left margin instead."""

    def is_code(line: str) -> bool:
        return bool(line.strip()) and not line.lstrip().startswith(("#", "//", "/*", "*"))

    before = next(filter(is_code, reversed(lines[:first])), "").rstrip()
    after = next(filter(is_code, lines[last + 1 :]), "")
    column = _indent(lines[first])
    if before.endswith("{"):
        return column > _indent(before)
    if before and not before.endswith((";", "}")):
        return False
    return column == _indent(before) or (column == _indent(after) and bool(re.match(r"\s*\w+\b(?!:)", after)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _gap(directive: str) -> int:
    return _indent(directive.partition("#")[2])
