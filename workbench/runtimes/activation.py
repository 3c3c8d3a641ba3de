"""The variables that a row's `activate` command sets."""

import os
import re
import shlex
import subprocess

from workbench.errors import Unavailable
from workbench.runtimes.redaction import redact
from workbench.runtimes.variables import SYSTEM_PATH, host_variables

_SECONDS = 120
_SHELL_STATE = re.compile(r"_|SHLVL|(OLD)?PWD|BASH_FUNC_.*|BASH_XTRACEFD|SHELLOPTS|PS4")
_SEPARATOR = b"\0workbench\0"
# Prints the variables before the command, a trace of it, and the variables after it.
_SCRIPT = r"""
command=$1; shift
printf '\0workbench\0'; env -0; printf '\0workbench\0'
exec {BASH_XTRACEFD}>&1; PS4='+ '; set -x
eval "$command" >&2 || exit
set +x; printf '\0workbench\0'; env -0
"""
_TRACED_EXPORT = re.compile(r"^\++ (?:export|(?:declare|typeset) -\w*x\w*) (.*)", re.MULTILINE)


def activated_variables(command: str) -> dict[str, str]:
    """In a login shell, because that is where `module` is defined."""
    # A login shell resets PATH.
    script = f"PATH={shlex.quote(os.environ.get('PATH', SYSTEM_PATH))}{_SCRIPT}"
    try:
        done = subprocess.run(
            ["bash", "-lc", script, "-", command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(
            redact(f"activate = {command!r} did not finish in bash within 2 minutes.")
        ) from error
    sections = [os.fsdecode(section) for section in done.stdout.split(_SEPARATOR)[1:]]
    if done.returncode or len(sections) != 3:
        said = redact(done.stderr.decode(errors="replace")).strip()[-500:]
        raise Unavailable(redact(f"activate = {command!r} failed; make it work in `bash -l`. {said}"))
    before, after = _parse_variables(sections[0]), _parse_variables(sections[2])
    # A caller who has run the command already has the same values, so that only the trace shows them.
    exported = _exported_names(sections[1])
    variables = host_variables(after)
    for name, value in after.items():
        if (before.get(name) != value or name in exported) and not _SHELL_STATE.fullmatch(name):
            variables[name] = value
    return variables


def _parse_variables(dump: str) -> dict[str, str]:
    variables = {}
    for entry in dump.split("\0"):
        name, equals, value = entry.partition("=")
        if equals:
            variables[name] = value
    return variables


def _exported_names(trace: str) -> set[str]:
    names = set()
    for arguments in _TRACED_EXPORT.findall(trace):
        try:
            words = shlex.split(arguments)
        except ValueError:  # A value goes on in the next line.
            words = [arguments.lstrip("'")]
        names |= {word.partition("=")[0] for word in words}
    return names
