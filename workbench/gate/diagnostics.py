"""Compare what two builds' compilers said."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from workbench.api_index import ABSENT, read_index
from workbench.results.diagnostics import Diagnostic

# An error, and the deprecation that announced it, where neither is about a name in the code.
_ANNOUNCEMENTS = (
    (re.compile(r"Unsupported gpu architecture"), re.compile(r"architectures")),
    (re.compile(r"requires at least C\+\+"), re.compile(r"C\+\+ ?\d\d is deprecated")),
)
_SIZED_INTEGER = re.compile(r"(std::)?u?int(8|16|32|64|ptr)_t")
_NEEDS_CSTDINT = "Include <cstdint>, which older releases of gcc did for you, or give the row an older `gcc`."


@dataclass(frozen=True)
class DiagnosticChanges:
    errors: tuple[Diagnostic, ...]
    """Why the candidate did not build; empty if it did."""
    new_warnings: tuple[Diagnostic, ...]
    deprecations: tuple[Diagnostic, ...]
    """Those of both sides, each with its `side`."""


def compare_diagnostics(baseline: Sequence[Diagnostic], candidate: Sequence[Diagnostic]) -> DiagnosticChanges:
    announced = _of(baseline, "deprecation")
    return DiagnosticChanges(
        errors=tuple(
            _with_history(_with_remedy(error, announced)) for error in _new_errors(baseline, candidate)
        ),
        new_warnings=tuple(_new_warnings(_of(baseline, "warning"), _of(candidate, "warning"))),
        deprecations=tuple(_by_side(announced, _of(candidate, "deprecation"))),
    )


def _of(diagnostics: Sequence[Diagnostic], severity: str) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.severity == severity]


def _new_errors(baseline: Sequence[Diagnostic], candidate: Sequence[Diagnostic]) -> list[Diagnostic]:
    harmless = {error.cause: error for error in _of(baseline, "error") if error.tolerated}
    errors = [error for error in _of(candidate, "error") if not error.tolerated]
    new = [error for error in errors if not _was_printed(error, harmless.get(error.cause))]
    # A failed build is never left without a reason.
    return new or errors


def _new_warnings(baseline: Sequence[Diagnostic], candidate: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    known = {warning.cause: warning for warning in baseline}
    for warning in candidate:
        if not _was_printed(warning, known.get(warning.cause)):
            yield warning


def _was_printed(diagnostic: Diagnostic, earlier: Diagnostic | None) -> bool:
    """Files are compared and lines are not, since the two sides may have different sources."""
    if earlier is None:
        return False
    if earlier.places_left_out:
        return True
    return {place.file for place in diagnostic.places} <= {place.file for place in earlier.places}


def _by_side(baseline: Sequence[Diagnostic], candidate: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """What the upgrade brings comes first."""
    before = {deprecation.cause for deprecation in baseline}
    after = {deprecation.cause for deprecation in candidate}
    for deprecation in candidate:
        if deprecation.cause not in before:
            yield msgspec.structs.replace(deprecation, side="candidate")
    for deprecation in candidate:
        if deprecation.cause in before:
            yield msgspec.structs.replace(deprecation, side="both")
    for deprecation in baseline:
        if deprecation.cause not in after:
            yield msgspec.structs.replace(deprecation, side="baseline")


def _with_remedy(error: Diagnostic, deprecations: Sequence[Diagnostic]) -> Diagnostic:
    for deprecation in deprecations:
        if _announces(deprecation, error):
            note = f"The baseline warned: {deprecation.message}"
            return msgspec.structs.replace(error, notes=(note, *error.notes))
    return error


def _with_history(error: Diagnostic) -> Diagnostic:
    if _SIZED_INTEGER.fullmatch(error.subject or ""):
        return msgspec.structs.replace(error, notes=(_NEEDS_CSTDINT, *error.notes))
    name = read_index().find(error.subject.removeprefix("::")) if error.subject else None
    # A name that every release has is missing for some other reason, such as an include.
    if name is None or ABSENT not in name.group.states:
        return error
    return msgspec.structs.replace(error, notes=(f"{name.name} was {name.history()}.", *error.notes))


def _announces(deprecation: Diagnostic, error: Diagnostic) -> bool:
    if deprecation.subject and error.subject:
        # Either may lack the scope: an error names it as the code did, and Clang deprecates a bare name.
        shorter, longer = sorted((deprecation.subject, error.subject), key=len)
        return f"::{longer}".endswith(f"::{shorter}")
    if error.subject and deprecation.inside:
        return deprecation.inside.rpartition(":")[0] == error.subject
    return any(
        broken.search(error.message) and warned.search(deprecation.message)
        for broken, warned in _ANNOUNCEMENTS
    )
