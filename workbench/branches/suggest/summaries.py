"""What `suggest` tells a person."""

from workbench.branches.suggest.suggestions import Suggestion, Suggestions
from workbench.reports.document import Block, Document, Heading, Table, Text, printable
from workbench.words import counted

_MOST_PLACES = 6


def suggestion_lines(suggestion: Suggestion) -> list[str]:
    notes = [_status(suggestion), f"evidence: {suggestion.evidence}", _effect(suggestion)]
    return [printable(line) for line in (*suggestion.lines, *(f"    {note}" for note in notes))]


def totals(suggestions: Suggestions, written_to: str | None) -> list[str]:
    proven = sum(suggestion.proven for suggestion in suggestions.found)
    lines = [f"{problem}." for problem in suggestions.problems]
    if not suggestions.found:
        lines.append("The tree shows no further fact that bears on a guard.")
    if proven and written_to:
        lines.append(f"Added {counted(proven, 'proven fact')} to [branches] in {written_to}.")
    elif proven:
        lines.append(f"{counted(proven, 'proven fact')}, which --write adds to [branches].")
    if unproven := len(suggestions.found) - proven:
        lines.append(
            f"{counted(unproven, 'fact')} that the tree does not prove; add what you know to be true."
        )
    return [printable(line) for line in lines]


def suggestions_document(suggestions: Suggestions, written_to: str | None) -> Document:
    rows = [("; ".join(one.lines), _status(one), one.evidence, _effect(one)) for one in suggestions.found]
    blocks: list[Block] = [Heading("Facts for [branches]"), *map(Text, totals(suggestions, written_to))]
    if rows:
        blocks.append(Table(("fact", "status", "evidence", "guards"), rows))
    return blocks


def _status(suggestion: Suggestion) -> str:
    return f"not proven: {suggestion.doubt}" if suggestion.doubt else "proven"


def _effect(suggestion: Suggestion) -> str:
    settles = suggestion.settles
    if not settles:
        return f"narrows {counted(suggestion.narrows, 'guard')}, which a higher floor may then settle"
    places = [f"{guard.file}:{guard.line} ({guard.after})" for guard in settles[:_MOST_PLACES]]
    more = f" and {len(settles) - len(places)} more" if len(settles) > len(places) else ""
    return f"settles {counted(len(settles), 'guard')}: {', '.join(places)}{more}"
