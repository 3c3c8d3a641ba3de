"""What a build's compilers, linkers and build systems complained of, one entry for each cause."""

import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from workbench.words import counted

DiagnosticSeverity = Literal["error", "warning", "deprecation"]
_SUMMARY_CHARACTERS = 300
# What compilers of different releases spell differently in one message: quotes, spacing, the option's name.
_SPELLING = re.compile(r"\[(?:-W|#)[^\[\]]*\]|[\s'\"`]")


class SourcePlace(msgspec.Struct, frozen=True):
    file: str
    """Relative to the project."""
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class Diagnostic(msgspec.Struct, frozen=True, kw_only=True):
    """One cause, at the first place where it showed."""

    file: str | None = None
    """Relative to the project. For a message about another's header, the file that led there."""
    line: int | None = None
    message: str
    severity: DiagnosticSeverity = "error"
    subject: str | None = None
    """The name, header or library that is missing or deprecated: `thrust::identity`."""
    inside: str | None = None
    """Where the compiler put it, if that is outside the project: `cuda/std/array:173`."""
    quote: str | None = None
    """The text of `line`; if that is not known, the line that the compiler showed."""
    other_places: tuple[SourcePlace, ...] = ()
    places_left_out: int = 0
    notes: tuple[str, ...] = ()
    """The compiler's notes, and what is known of a remedy."""
    consequences: tuple[str, ...] = ()
    """Further errors that most likely follow from this one."""
    consequences_left_out: int = 0
    may_hide_others: bool = False
    """It made the build system or the compiler give up before it had read all the code."""
    tolerated: bool = False
    """An error in a build that succeeded all the same, such as a probe for a feature."""
    side: Literal["baseline", "candidate", "both"] | None = None
    """For a deprecation in a gate's outcome: whose build printed it."""
    causes_left_out: int = 0
    """On the last one of its severity: how many more there were than are stored."""

    @property
    def places(self) -> tuple[SourcePlace, ...]:
        if self.file is None:
            return self.other_places
        return (SourcePlace(self.file, self.line), *self.other_places)

    @property
    def cause(self) -> tuple[str, str]:
        """Equal for two that say the same thing, wherever they say it and whichever compiler does."""
        return self.severity, self.subject or _SPELLING.sub("", self.message)


def summary_line(errors: Sequence[Diagnostic]) -> str:
    """The first error, and how many others there are. Warnings among `errors` are passed over."""
    errors = [error for error in errors if error.severity == "error"]
    if not errors:
        return "it printed no error"
    first = errors[0]
    where = first.places[0] if first.places else first.inside
    text = f"{where}: {first.message}" if where else first.message
    if len(text) > _SUMMARY_CHARACTERS:
        text = f"{text[: _SUMMARY_CHARACTERS - 1]}…"
    others = count_causes(errors) - 1
    return f"{text} (and {counted(others, 'other error')})" if others else text


def count_causes(diagnostics: Sequence[Diagnostic]) -> int:
    """Those that were too many to store count too."""
    return len(diagnostics) + sum(diagnostic.causes_left_out for diagnostic in diagnostics)
