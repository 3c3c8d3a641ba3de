"""Say why a build failed when no compiler, linker or build system did."""

import re
from collections.abc import Sequence

from workbench.build.causes import MOST_CHARACTERS
from workbench.build.compiler_output import NO_CAUSE
from workbench.build.project_paths import ProjectPaths
from workbench.results.diagnostics import Diagnostic

_MOST_LINES = 6
# Progress, and what Make, Ninja and pip add to any failure.
_ROUTINE = re.compile(
    r"g?make(?:\[\d+\])?: (?:\*\*\* (?:\[|Waiting)|Entering|Leaving|Target .* not remade)"
    r"|ninja: (?:build stopped|Entering)|\[ *\d+(?:%|/\d+)\] |\[(?:end of output|notice)\]|\[\d+ lines of"
    r"|note: This (?:error originates|is an issue)|hint: See above|[×│╰]|exit code: \d+|Failed to build"
    r"|[\W_]*$|\d+ +\|"
)
_TELLING = re.compile(r"error|fatal|fail|not found|no such|cannot|denied|unsupported", re.IGNORECASE)
# The number counts lines that were put before the user's command.
_SHELL_LINE = re.compile(r"^bash: (?:-c: )?line \d+: ")


def last_words(lines: Sequence[str], paths: ProjectPaths) -> Diagnostic:
    """The line that most looks like a reason is the message, and the others around it are notes."""
    last: list[str] = []
    for line in map(str.strip, reversed(lines)):
        if line and not _ROUTINE.match(line) and not NO_CAUSE.search(line):
            last.insert(0, paths.shorten_paths(_SHELL_LINE.sub("", line))[:MOST_CHARACTERS])
        if len(last) == _MOST_LINES:
            break
    if not last:
        return Diagnostic(message="the build printed no reason")
    telling = [line for line in last if _TELLING.search(line)]
    message = (telling or last)[-1]
    return Diagnostic(message=message, notes=tuple(line for line in last if line != message))
