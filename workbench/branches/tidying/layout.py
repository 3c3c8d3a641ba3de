"""Delete whole lines so that the blank lines around them look as if nothing had been there."""

import re
from collections.abc import Iterable

from workbench.branches.findings import Edit, apply_edits
from workbench.branches.source import BOM

# Text is Latin-1, so no file holds this character.
_SEAM = "\uffff"
_BLANK_LINES = r"(?:[ \t]*\r?\n)*"
_AROUND_SEAMS = re.compile(rf"(?m)^{_BLANK_LINES}(?:{_SEAM}{_BLANK_LINES})+")
_OPENS_A_BLOCK = re.compile(r"(?i)([{:]|^\s*(#\s*)?(if|el(se)?if|else)(n?def)?\b.*)\s*$")
_CLOSES_A_BLOCK = re.compile(r"(?i)[ \t]*(\}|(#\s*)?(endif|else|elif|elseif)\b)|\Z")


def apply_tidily(text: str, edits: Iterable[Edit]) -> str:
    marked = [
        edit._replace(text=f"{_SEAM}{edit.text}{_SEAM}") if _is_of_whole_lines(text, edit) else edit
        for edit in edits
    ]
    return _AROUND_SEAMS.sub(_one_gap, apply_edits(text, marked)).replace(_SEAM, "")


def _is_of_whole_lines(text: str, edit: Edit) -> bool:
    begins_a_line = text[edit.start - 1 : edit.start] in ("", "\n") or text[: edit.start] == BOM
    return begins_a_line and (text[edit.end - 1] == "\n" or edit.end == len(text))


def _one_gap(seams: re.Match[str]) -> str:
    """Of the gaps that have come together, the widest; at the edge of a block, the one that was there."""
    text, gaps = seams.string, seams[0].split(_SEAM)
    previous = text[text.rfind("\n", 0, max(seams.start() - 1, 0)) + 1 : seams.start()]
    # A blank line after a backslash is what ends a macro.
    if previous.rstrip().endswith("\\"):
        return seams[0]
    if not previous or _OPENS_A_BLOCK.search(previous):
        return gaps[0]
    if _CLOSES_A_BLOCK.match(text, seams.end()):
        return gaps[-1]
    return max(gaps, key=lambda gap: gap.count("\n"))
