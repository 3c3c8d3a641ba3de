"""Run a user's command string under bash, and have bash say which of its commands ran and how each ended."""

import re
from dataclasses import dataclass
from pathlib import Path

_LISTING, _STEPS = "listing", "steps"
# One line, so that bash's messages keep the user's line numbers. `declare -f` prints the script in the same
# spelling that $BASH_COMMAND uses, and the DEBUG trap fires before each command, with the last one's status.
_PRELUDE = (
    "__trace=$WORKBENCH_TRACE; "
    f"""(eval "script() {{ $WORKBENCH_SCRIPT"$'\\n}}'; declare -f script) """
    f""">"$__trace/{_LISTING}" 2>&1 || true; """
    "unset WORKBENCH_TRACE WORKBENCH_SCRIPT; set -o functrace; "
    f"""trap '{{ printf "%s %s\\0" "$?" "$BASH_COMMAND" >>"$__trace/{_STEPS}"; }} 2>/dev/null' DEBUG; """
)
_SUBSTITUTED = re.compile(r"[$<]\(.*\)|`.*`", re.DOTALL)
_ASKS_A_QUESTION = re.compile(r"\[|\(\(|(test|which|type|hash|command -v|grep|pkg-config)(\s|$)")
_HANDLES_FAILURE = re.compile(r"\|\||^\s*(if|elif|while|until)\b")


@dataclass(frozen=True)
class Step:
    """One simple command that ran."""

    text: str
    """As written, before variables are expanded."""
    status: int
    """A pipeline's status is that of its last step."""


@dataclass(frozen=True)
class Trace:
    listing: str
    """The whole script as bash spells it: a statement a line, with no comments."""
    steps: tuple[Step, ...]


def shell(script: str) -> list[str]:
    return ["bash", "-e", "-o", "pipefail", "-c", script]


def traced_shell(script: str, folder: Path) -> tuple[list[str], dict[str, str]]:
    """The command line and the variables that run `script` and leave its trace in `folder`."""
    return shell(_PRELUDE + script), {"WORKBENCH_TRACE": str(folder), "WORKBENCH_SCRIPT": script}


def read_trace(folder: Path, final_status: int) -> Trace:
    texts: list[str] = []
    statuses = []
    for record in _read(folder / _STEPS).split("\0")[:-1]:
        status_before, _, text = record.partition(" ")
        # What `$(…)` runs is part of the command around it, whose status comes with the next record.
        if texts and any(text in inner for inner in _SUBSTITUTED.findall(texts[-1])):
            continue
        texts.append(text)
        statuses.append(int(status_before) if status_before.isdecimal() else 0)
    steps: list[Step] = []
    for text, status in zip(texts, [*statuses[1:], final_status], strict=False):
        # Inside an EXIT trap, and on entering a function, bash names the last command again.
        if not text.startswith("trap ") and (not steps or steps[-1].text != text):
            steps.append(Step(text, status))
    body = _read(folder / _LISTING).partition("{")[2]
    return Trace(body, tuple(steps))


def broken_chain(trace: Trace) -> str | None:
    """Even under `set -e`, a shell goes on to the next line after `python gen.py && nvcc …` fails."""
    statements = [line for line in trace.listing.splitlines() if not _HANDLES_FAILURE.search(line)]
    for step in trace.steps:
        if step.status and not _ASKS_A_QUESTION.match(step.text):
            before_and = re.compile(rf"(?<![\w./-]){re.escape(step.text)}[ )]* &&")
            if any(map(before_and.search, statements)):
                return (
                    f"it went on after `{step.text}` failed, and left out what follows its `&&`. "
                    "Put each command on a line of its own, or use `if` for one that may fail."
                )
    return None


def _read(path: Path) -> str:
    # The command could have put a link here, to have us read a file that it may not.
    if path.is_symlink() or not path.is_file():
        return ""
    return path.read_text(encoding="utf-8", errors="replace")
