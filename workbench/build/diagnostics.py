"""What matters in a compiler's output."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from workbench.build.causes import group_by_cause
from workbench.build.compiler_output import read_messages
from workbench.build.last_words import last_words
from workbench.build.messages import plain_lines
from workbench.build.project_paths import ProjectPaths
from workbench.build.subjects import missing_file
from workbench.build.toolkit_packages import package_note
from workbench.errors import Unavailable
from workbench.results.diagnostics import Diagnostic

MAX_WARNINGS = 200
_WARNING = re.compile(r"\bwarning\b( #[\w-]+)? ?:", re.IGNORECASE)
_ERROR = re.compile(r"\berror\b ?:|\bfatal\b|undefined reference|cannot find", re.IGNORECASE)
_KILLED = 128 + 9
# As compiler drivers, linkers, make and the shell report it; a quoted line of source must not match.
_OUT_OF_MEMORY = re.compile(
    r"Killed signal terminated program|internal compiler error: Killed|unable to execute command: Killed"
    r"|(died due to|terminated with) signal 9\b|\] (Error 137|Killed)$|FAILED: \[code=137\]|code 137\b"
    r"|^(.*: )?(line \d+: +\d+ )?Killed\b|^virtual memory exhausted|^[\w+.-]+: out of memory"
    r"|^(LLVM ERROR|Catastrophic error): out of memory|^\w+ fatal +: Memory allocation failure"
    r"|^[\w/+.-]+: .*memory exhausted$|^Subprocess killed$",
    re.MULTILINE,
)


def read_diagnostics(
    output: str, *, sources: Path, build: Path | None, vendor: str, failed: bool, packages: Sequence[str] = ()
) -> tuple[Diagnostic, ...]:
    """One entry for each cause, errors first. A build that `failed` has at least one error.

    `sources` is the copy of the project in which the build began, and has to exist still.
    `packages` are those that the suite lists.
    """
    lines = plain_lines(output)
    paths = ProjectPaths(sources, build)
    diagnostics = group_by_cause(read_messages(lines), paths)
    errors = [_with_package(error, vendor, packages) for error in diagnostics if error.severity == "error"]
    others = diagnostics[len(errors) :]
    if not failed:
        errors = [msgspec.structs.replace(error, tolerated=True) for error in errors]
    elif not errors:
        errors = [last_words(lines, paths)]
    return (*errors, *others)


def _with_package(error: Diagnostic, vendor: str, packages: Sequence[str]) -> Diagnostic:
    missing = missing_file(error.message)
    note = package_note(missing, vendor, packages) if missing else None
    return msgspec.structs.replace(error, notes=(note, *error.notes)) if note else error


def require_healthy_host(status: int | None, output: str) -> None:
    """Call it on a failed build. One that lacked disk or memory says nothing of the toolchain."""
    if "No space left on device" in output or "Disk quota exceeded" in output:
        raise Unavailable("the disk is full. Free some with `workbench clean`, or use another --cache-dir.")
    if status == _KILLED or _OUT_OF_MEMORY.search(output):
        raise Unavailable(
            "the compiler was killed, probably for memory. Run fewer compilers at once with --jobs."
        )


def warnings_in(output: str) -> tuple[str, ...]:
    lines = dict.fromkeys(line.strip()[:500] for line in output.splitlines() if _WARNING.search(line))
    return tuple(lines)[:MAX_WARNINGS]


def first_error(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()] or ["it printed nothing"]
    return next((line for line in lines if _ERROR.search(line)), lines[-1])[:500]
