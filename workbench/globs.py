"""Globs over the names of cases."""

import fnmatch
import re
import shlex
from collections.abc import Collection, Sequence
from typing import Literal

from workbench.errors import Unavailable


def repeated_name(name: str, place: Literal["command", "file"], number: object) -> str:
    """The name of a case that an earlier command of its suite, or file of its command, reported too."""
    return f"{name} ({place} {number})"


def case_pattern(globs: Sequence[str]) -> re.Pattern[str]:
    """`*` crosses slashes. Brackets are plain text, since test names are full of them.

    A name also stands for its repeats, so that no selection takes one and hides the other.
    """
    forms = [
        form
        for glob in globs
        for form in (glob, repeated_name(glob, "command", "*"), repeated_name(glob, "file", "*"))
    ]
    return re.compile("|".join(fnmatch.translate(form.replace("[", "[[]")) for form in forms) or r"(?!)")


def unmatched(globs: Sequence[str], names: Collection[str]) -> str | None:
    """A mistyped glob must not shrink a selection unnoticed."""
    for glob in globs:
        if not any(map(case_pattern([glob]).match, names)):
            return f"no case matches {shlex.quote(glob)}."
    return None


def require_matches(globs: Sequence[str], names: Collection[str], remedy: str) -> None:
    if problem := unmatched(globs, names):
        raise Unavailable(f"{problem} {remedy}")
