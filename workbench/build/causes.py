"""Place a build's messages in the project, and group them by cause."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from workbench.binaries.names import stable_name
from workbench.build import subjects
from workbench.build.messages import ToolMessage
from workbench.build.project_paths import ProjectPaths
from workbench.results.diagnostics import Diagnostic, DiagnosticSeverity, SourcePlace

MOST_CAUSES: dict[DiagnosticSeverity, int] = {"error": 100, "deprecation": 100, "warning": 200}
MOST_PLACES = 50
MOST_NOTES = 4
MOST_CONSEQUENCES = 10
MOST_CHARACTERS = 500
_MOST_QUOTED_CHARACTERS = 160
# These differ between releases and instantiations while the cause stays the same.
_INCIDENTAL = re.compile(r" \(declared at line \d+[^()]*\)| \[with [^\[\]]*\]")
# What nvcc's and GCC's front ends print for something that an earlier error left without a meaning.
_SPOILT = re.compile(r"<error-type>|<error-constant>|<error>|<expression error>|<type error>")
# ptxas and nvlink do not demangle.
_MANGLED = re.compile(r"\b_Z\w+")


@dataclass
class _Cause:
    first: Diagnostic
    # Dictionaries, as sets that keep their order.
    places: dict[SourcePlace, None] = field(default_factory=dict)
    consequences: dict[str, None] = field(default_factory=dict)


def group_by_cause(messages: Iterable[ToolMessage], paths: ProjectPaths) -> list[Diagnostic]:
    """Errors, then deprecations, then warnings, each in the order in which they first showed."""
    causes: dict[tuple[str, str], _Cause] = {}
    cascade = _Cascade()
    for message in messages:
        diagnostic = _placed(message, paths)
        origin = cascade.origin_of(message, diagnostic)
        is_known = diagnostic.cause in causes and (diagnostic.subject or causes[diagnostic.cause] is origin)
        if origin and not is_known:
            origin.consequences[diagnostic.message] = None
            continue
        cause = causes.setdefault(diagnostic.cause, _Cause(diagnostic))
        if cause.first.file is None and diagnostic.file is not None:
            cause.first = diagnostic
        cause.places.update(dict.fromkeys(diagnostic.places))
        cascade.record(message, diagnostic, cause)
    return [_with_own_line(diagnostic, paths) for diagnostic in _bounded(list(causes.values()))]


class _Cascade:
    """Tells which errors only follow from an earlier one."""

    def __init__(self) -> None:
        self._latest: _Cause | None = None
        self._by_site: dict[object, _Cause] = {}
        self._derailed: set[object] = set()
        self._by_undeclared_name: dict[tuple[str | None, str], _Cause] = {}

    def record(self, message: ToolMessage, error: Diagnostic, cause: _Cause) -> None:
        if site := _site(message, error):
            self._latest = self._by_site[site] = cause

    def origin_of(self, message: ToolMessage, error: Diagnostic) -> _Cause | None:
        site = _site(message, error)
        if site is None:
            return None
        if _SPOILT.search(error.message):
            return self._latest
        origin = self._by_site.get(site)
        if error.subject is None or error.line is None:
            if origin and origin.first.cause != error.cause:
                self._derailed.add(site)
            return origin
        # One line may use two missing names. But a parser that has lost its way takes the variable that the
        # line declares for a missing name, there and wherever it is used.
        if origin and site in self._derailed and "::" not in error.subject:
            self._by_undeclared_name[error.file, error.subject] = origin
        return self._by_undeclared_name.get((error.file, error.subject))


def _site(message: ToolMessage, error: Diagnostic) -> object:
    """The line that a compiler's error is about, or the whole file if no line is known."""
    if not message.is_error or message.is_from_configuration or not message.place or not message.place.line:
        return None
    if error.line is None:
        return error.file or message.place.path
    return error.file, error.line, error.inside is None


def _placed(message: ToolMessage, paths: ProjectPaths) -> Diagnostic:
    text = _tidy(message.text, paths)
    severity: DiagnosticSeverity = "warning"
    subject = None
    if message.is_error:
        severity, subject = "error", subjects.missing_name(text) or subjects.missing_file(text)
    elif subjects.is_deprecation(text):
        severity, subject = "deprecation", subjects.deprecated_name(text)
        text = text.removesuffix(" [-Wdeprecated-declarations]")
    inside = None
    if message.place and message.place.line and not paths.place(message.place):
        inside = _cut(f"{paths.short(message.place.path)}:{message.place.line}")
    place = _place_in_project(message, paths)
    # An #error or a #warning is its own message.
    quote = None if text.startswith("#") else message.quote
    notes = dict.fromkeys(_cut(_tidy(note, paths)) for note in message.notes[: 2 * MOST_NOTES])
    return Diagnostic(
        file=place.file if place else None,
        line=place.line if place else None,
        message=_cut(text),
        severity=severity,
        subject=_cut(subject) if subject else None,
        inside=inside,
        quote=_cut(quote, _MOST_QUOTED_CHARACTERS) if quote else None,
        notes=tuple(notes)[:MOST_NOTES],
        may_hide_others=message.is_error and (message.is_from_configuration or message.is_fatal),
    )


def _place_in_project(message: ToolMessage, paths: ProjectPaths) -> SourcePlace | None:
    for printed in (message.place, *message.callers, *message.includers):
        if printed and (place := paths.place(printed)):
            return place
    # A linker names a temporary file of the compiler's, with no line.
    unit = message.place if message.place and not message.place.line else message.unit
    file = paths.source_of(unit) if unit else None
    if file is None:
        return None
    return SourcePlace(file, paths.line_that_includes(file, message.place.path) if message.place else None)


def _tidy(text: str, paths: ProjectPaths) -> str:
    text = _MANGLED.sub(lambda symbol: stable_name(symbol[0]), _INCIDENTAL.sub("", text))
    return paths.shorten_paths(subjects.without_version_namespaces(text)).strip()


def _bounded(causes: list[_Cause]) -> Iterator[Diagnostic]:
    for severity, most in MOST_CAUSES.items():
        alike = [cause for cause in causes if cause.first.severity == severity]
        for number, cause in enumerate(alike[:most], 1):
            others = [place for place in cause.places if place not in cause.first.places]
            yield msgspec.structs.replace(
                cause.first,
                other_places=tuple(others[:MOST_PLACES]),
                places_left_out=len(others[MOST_PLACES:]),
                consequences=tuple(cause.consequences)[:MOST_CONSEQUENCES],
                consequences_left_out=max(len(cause.consequences) - MOST_CONSEQUENCES, 0),
                causes_left_out=len(alike) - most if number == most else 0,
            )


def _with_own_line(diagnostic: Diagnostic, paths: ProjectPaths) -> Diagnostic:
    """nvcc quotes a line with its macros expanded, and an error in a header is quoted from that header."""
    if diagnostic.severity != "error" or diagnostic.file is None or diagnostic.line is None:
        return diagnostic
    text = paths.text_at(diagnostic.file, diagnostic.line)
    return msgspec.structs.replace(diagnostic, quote=_cut(text, _MOST_QUOTED_CHARACTERS) or None)


def _cut(text: str, most: int = MOST_CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
