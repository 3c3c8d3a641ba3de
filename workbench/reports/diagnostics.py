"""A build's errors, warnings and deprecations, for a person to act on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.reports.document import Block, Code, Heading, Text, printable
from workbench.results.diagnostics import Diagnostic, count_causes
from workbench.words import counted

MOST_IN_FULL = 15
"""Later errors get one line each."""
MOST_WARNINGS = 15
_MOST_FILES, _MOST_LINES, _MOST_CONSEQUENCES = 6, 6, 2
_BRIEF_CHARACTERS = 200


def describe_errors(errors: Sequence[Diagnostic], title: str = "Build errors") -> Iterator[Block]:
    if not errors:
        return
    yield Heading(f"{title}: {counted(count_causes(errors), 'cause')}")
    yield Code("\n\n".join("\n".join(_in_full(error)) for error in errors[:MOST_IN_FULL]))
    if rest := errors[MOST_IN_FULL:]:
        yield Text("The others, in brief; --format json has their places and notes.", "muted")
        yield Code("\n".join(_brief(_headline(error)) for error in rest))
    if left_out := count_causes(errors) - len(errors):
        yield Text(f"And {left_out:,} more, which only the build's log has.", "muted")
    if any(error.may_hide_others for error in errors):
        yield Text("The build gave up before it had read all the code, so more errors may follow.", "warning")


def describe_warnings(title: str, diagnostics: Sequence[Diagnostic]) -> Iterator[Block]:
    if not diagnostics:
        return
    total = count_causes(diagnostics)
    yield Heading(f"{title}: {total:,}")
    shown = diagnostics[:MOST_WARNINGS]
    lines = []
    for diagnostic in shown:
        side = f"[{diagnostic.side}] " if diagnostic.side else ""
        lines.append(side + _headline(diagnostic))
        lines += [f"    {detail}" for detail in _elsewhere(diagnostic)]
    yield Code("\n".join(lines))
    if total > len(shown):
        names = [diagnostic.subject for diagnostic in diagnostics[MOST_WARNINGS:] if diagnostic.subject]
        among = f", among them {', '.join(names)}" if names else ""
        yield Text(f"And {total - len(shown):,} more{among}; see --format json.", "muted")


def annotations(diagnostics: Sequence[Diagnostic], prefix: str) -> Iterator[str]:
    """GitHub's workflow commands. `prefix` leads from the top of the repository to the project.

    There is one for each cause and not for each place, because GitHub shows only ten of a level.
    """
    for diagnostic in diagnostics:
        level = "error" if diagnostic.severity == "error" else "warning"
        file = prefix + diagnostic.file if diagnostic.file else None
        message = "\n".join([diagnostic.message, *_elsewhere(diagnostic), *diagnostic.notes])
        yield annotation(level, file, diagnostic.line, message)


def annotation(level: str, file: str | None, line: int | None, message: str, title: str = "workbench") -> str:
    """One workflow command. Whatever its parts hold, it is one line, and they stay text."""
    properties = []
    if file:
        properties.append(f"file={_escaped_property(file)}")
    if file and line:
        properties.append(f"line={line}")
    properties.append(f"title={_escaped_property(title)}")
    return f"::{level} {','.join(properties)}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _escaped_property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")


def _headline(diagnostic: Diagnostic) -> str:
    where = diagnostic.places[0] if diagnostic.file else diagnostic.inside
    return f"{where}: {diagnostic.message}" if where else diagnostic.message


def _in_full(error: Diagnostic) -> Iterator[str]:
    yield _headline(error)
    # A quote follows the place that it is from.
    if error.quote and error.line:
        yield f"    | {error.quote}"
    if error.file and error.inside:
        yield f"    inside {error.inside}"
    if error.quote and not error.line:
        yield f"    | {error.quote}"
    for detail in _elsewhere(error):
        yield f"    {detail}"
    for note in error.notes:
        yield f"    note: {note}"
    for consequence in error.consequences[:_MOST_CONSEQUENCES]:
        yield f"    then: {_brief(consequence)}"
    if more := len(error.consequences[_MOST_CONSEQUENCES:]) + error.consequences_left_out:
        yield f"    then: {counted(more, 'more error')}"


def _elsewhere(diagnostic: Diagnostic) -> Iterator[str]:
    lines_by_file = defaultdict(list)
    for place in diagnostic.other_places:
        lines_by_file[place.file].append(place.line)
    files, unlisted = [], len(diagnostic.other_places) + diagnostic.places_left_out
    for file, lines in list(lines_by_file.items())[:_MOST_FILES]:
        numbers = ",".join(str(line) for line in lines[:_MOST_LINES] if line)
        files.append(f"{file}:{numbers}" if numbers else file)
        unlisted -= len(lines[:_MOST_LINES])
    if unlisted:
        files.append(f"and {counted(unlisted, 'more place')}")
    if files:
        yield f"also at {'; '.join(files)}"


def _brief(text: str) -> str:
    return text if len(text) <= _BRIEF_CHARACTERS else f"{text[: _BRIEF_CHARACTERS - 1]}…"
