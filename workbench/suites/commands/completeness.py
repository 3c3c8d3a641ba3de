"""Did a `test` or `bench` command run all of its cases?

A failed case explains why a test program exits non-zero. It does not show that the rest ran: the shell may
have stopped there, pytest may have been interrupted, or an earlier program may have crashed unreported.
So a failure that is excused, or that both sides of a gate share, is harmless only if none of this happened.
"""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from workbench.results.crashes import CRASH_STATUSES, SHELL_SAW_A_CRASH, TIMED_OUT
from workbench.suites.commands.trace import Step, Trace, broken_chain
from workbench.words import COLOUR_CODES

_USE_A_LIST = "Write it as a list, with one test program in each entry."
_MAX_SCRIPT_BYTES = 1 << 20

_FAILED_CASE_STATUSES = {
    re.compile(r"\bpy\.?test(-3)?\b(?![./-])"): range(1, 2),
    re.compile(r"\bctest\b(?![./-])"): range(8, 9),
    re.compile(r"--gtest_output"): range(1, 2),
    # Catch2 2 exits with the number of failed assertions.
    re.compile(r"(-r|--reporters?)[ =](?i:junit)"): range(1, 256),
}
"""The test programs that we know, with the statuses by which each says that a case failed."""
_USUAL_STATUSES = (1, 2, 8, 42)
"""For any other: most programs' own, and those of make, CTest and Catch2 3."""

_NAMES_OUT = re.compile(r"\$\{?OUT\b")
_REPORT_OPTION = {
    "test": re.compile(r"--junit-?xml|--output-junit|--gtest_output"),
    "bench": re.compile(r"--benchmark_out\b|--benchmark-json|--json\b"),
}
_REPORT_FILE = re.compile(r"\.(xml|json)\b")
_LOSES_CASES = re.compile(
    r"--stop-on-failure|--gtest_fail_fast|GTEST_FAIL_FAST=1|--abort(x|-after)?\b|--maxfail|--exitfirst"
    r"|--(stepwise|sw)\b|--gtest_repeat|--max-worker-restart"
)
"""Options with which a failure ends the program, or with which only its last round is reported."""
_SHORT_STOP_OPTION = re.compile(r"\s-(a|[vsq]*x[vsq]*)(?=\s|$)")
_PYTEST_STOPPED = re.compile(
    r"^!+ (.*(?:Interrupt|Exit|stopping after|session-timeout).*?) !+\r?$", re.MULTILINE
)
_CTEST_PROGRESS = re.compile(r"^ *(\d+)/(\d+) Test +#", re.MULTILINE)

_HOUSEKEEPING = re.compile(
    r"(\[|\(\(|(test|export|mkdir|cd|ls|rm|which|type|command|grep|kill|wait|for|case)(\s|$)|\w+=\S*$)"
)
"""Commands that run no test, whatever they mention and however they end."""
_SETS_STATUS = re.compile(r"(exit|return|false)\b")
_RUNS_OTHERS = re.compile(
    r"(^|[\s/])((ba|da|z)?sh|g?make|ninja|tox|nox|just|xargs|parallel|find|source|eval|cmake --build)\s"
    r"|^\. |\.(sh|bash)\b|\bpython[\d.]* +[^-\s]|(^|\s)g?make$"
)
_STARTS_A_SHELL = re.compile(r"\.(sh|bash)\b|(^|[\s/])((ba|da)?sh|g?make)(\s|$)")
_NAMES_THE_SHELL = re.compile(r"(^|[\s/])(ba|da|z)?sh\s")
STOPS_ON_ERROR = re.compile(r"(\bset|sh) +(-\w+ +)*-(\w*e|o errexit)")
_SHELL_SYNTAX = re.compile(r"\b(if|then|elif|else|fi|do|done|esac|time)\b|\d?[<>]+&?\s*\S+|[\s;&|!(){}]")


@dataclass(frozen=True)
class Execution:
    """One command string, after it ran."""

    kind: str
    """`test` or `bench`."""
    trace: Trace
    status: int
    output: str
    sources: Path
    in_list: bool
    """The config gives it as an entry of a list, which says that it runs one test program."""
    reports: int
    """How many result files it wrote."""
    failing_reports: int


def swallowed_crash(execution: Execution) -> str | None:
    """A crash that the script went on from, as `a || status=$?` does."""
    for step in execution.trace.steps:
        if _HOUSEKEEPING.match(step.text):
            continue
        if step.status in CRASH_STATUSES:
            return f"`{step.text}` died of {CRASH_STATUSES[step.status]}"
        if step.status == TIMED_OUT and step.text.startswith("timeout "):
            return f"`{step.text}` timed out"
        runs_a_script = _STARTS_A_SHELL.search(step.text) or shell_script(step.text, execution.sources)
        if runs_a_script and (crash := SHELL_SAW_A_CRASH.search(execution.output)):
            return f"a program that `{step.text}` started crashed ({crash[1]})"
    # A bare `wait` succeeds however its jobs ended. A script may kill its own helpers, though.
    programs = {step.text.partition(" ")[0] for step in execution.trace.steps}
    for crash in SHELL_SAW_A_CRASH.finditer(execution.output) if "wait" in programs else ():
        if crash[1] != "Killed" or programs.isdisjoint(("kill", "pkill")):
            return f"a program in the background crashed ({crash[1]})"
    return None


def why_incomplete(execution: Execution) -> str | None:
    """None if nothing suggests that a case was left out. Otherwise the reason, with its remedy."""
    for check in (
        _stopped_early,
        _lost_report,
        _odd_status,
        _skipped_command,
        _hidden_commands,
        _ignored_status,
    ):
        if reason := check(execution):
            return reason
    return broken_chain(execution.trace)


def _stopped_early(execution: Execution) -> str | None:
    remedy = "Let it run to its end"
    output = COLOUR_CODES.sub("", execution.output)
    if banner := _PYTEST_STOPPED.search(output):
        return f"pytest stopped early ({banner[1]}). {remedy}: no -x, and --continue-on-collection-errors."
    progress = _CTEST_PROGRESS.findall(output)
    if progress and int(progress[-1][0]) < int(progress[-1][1]):
        return f"CTest stopped after {progress[-1][0]} of {progress[-1][1]} tests. {remedy}."
    if not execution.failing_reports:
        return None
    for step in execution.trace.steps:
        option = _LOSES_CASES.search(step.text)
        if not option and (program := _known_program(step.text)):
            option = _SHORT_STOP_OPTION.search(step.text, program.end())
        if option:
            return f"with {option[0].strip()}, a report does not go past the first failure. Leave it out."
        if "--preset" in step.text and _a_preset_stops(execution.sources):
            return f"a CTest preset has stopOnFailure. {remedy}."
    return None


def _a_preset_stops(sources: Path) -> bool:
    presets = (
        path.read_text(errors="replace") for path in sources.glob("CMake*Presets.json") if path.is_file()
    )
    return any(re.search(r'"stopOnFailure"\s*:\s*true', text) for text in presets)


def _lost_report(execution: Execution) -> str | None:
    # A job's status is not in the trace, so with jobs any command that names a report must leave it.
    has_jobs = any(step.text == "wait" for step in execution.trace.steps)
    tests = [step.text for step in execution.trace.steps if _is_test(step.text) and "OUT" in step.text]
    option = _REPORT_OPTION[execution.kind]
    writers = [text for text in tests if option.search(text) or (has_jobs and _REPORT_FILE.search(text))]
    if len(writers) > max(execution.reports, 1):
        return f"{len(writers)} programs left only {execution.reports} of their reports. {_USE_A_LIST}"
    return None


def _odd_status(execution: Execution) -> str | None:
    """Each non-zero status must be a test program's way to say that a case in its own report failed."""
    steps = execution.trace.steps
    failed = []
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        if not step.status or _HOUSEKEEPING.match(step.text) or _SETS_STATUS.match(step.text):
            continue
        expected = _failed_case_statuses([step])
        if expected and step.status not in expected:
            return f"`{step.text}` exited with status {step.status}, which does not mean a failed case."
        # Another program's failure is the script's own business, unless the exit status may be that one's.
        is_dismissed = following is not None and following.text in ("true", ":")
        if expected or (execution.status and not is_dismissed):
            failed.append(step)
    if len(failed) > execution.failing_reports:
        return f"no report accounts for the failure of `{failed[0].text}` or a later command. {_USE_A_LIST}"
    if not execution.status:
        return None
    if execution.status not in (_failed_case_statuses(list(steps)) or _USUAL_STATUSES):
        return f"it exited with status {execution.status}, which does not mean a failed case."
    if not steps:
        return "nothing shows which of its commands ran."
    last = steps[-1].text
    blameless = _SETS_STATUS.match(last) or _is_test(_pipeline_of(last, execution.trace.listing))
    if not blameless and any(_is_test(step.text) for step in steps):
        return f"`{last}` failed, and it is not the program that reported the cases."
    return None


def _skipped_command(execution: Execution) -> str | None:
    """Once a case or its program has failed, all that follows the first test program must still have run."""
    steps, listing = execution.trace.steps, execution.trace.listing
    a_writer_failed = any(
        step.status and _is_test(step.text) and _NAMES_OUT.search(step.text) for step in steps
    )
    if not (steps and (execution.failing_reports or a_writer_failed)):
        return None
    first = next((at for at, step in enumerate(steps) if _is_test(step.text)), len(steps) - 1)
    before, found, rest = listing.partition(steps[first].text)
    rest = _without_other_branches(rest, _indentation(before.rpartition("\n")[2]))
    if not found:
        return f"it does not show what was to follow `{steps[first].text}`. {_USE_A_LIST}"
    ended_by_choice = execution.status or _SETS_STATUS.match(steps[-1].text)
    in_loop = re.search(r"^\s*done\b", listing.rpartition(steps[-1].text)[2], re.MULTILINE)
    if (ended_by_choice and in_loop) or any(step.text.startswith("break") for step in steps[first:]):
        return f"its loop ended at a failure. {_USE_A_LIST}"
    # The longest first, since one command's text may be part of another's.
    for text in sorted({step.text for step in steps[first + 1 :]}, key=len, reverse=True):
        rest = rest.replace(text, " ")
    # What follows `||` is meant to be left out when all goes well.
    for statement in re.sub(r"(?m)\|\|.*?(?=&&|$)", "", rest).splitlines():
        if _SHELL_SYNTAX.sub("", statement):
            return f"`{statement.strip(' ;&')}` never ran. {_USE_A_LIST}"
    return None


def _without_other_branches(rest: str, depth: int) -> str:
    """`rest` follows a command indented by `depth`. The `else` of an `if` around that was not to run."""
    first, *lines = rest.split("\n")
    kept, skipping_at = [first], None
    for line in lines:
        indentation, word = _indentation(line), line.strip().partition(" ")[0].rstrip(";") or line.strip()
        if skipping_at is None and indentation < depth and word in ("else", "elif", ";;"):
            skipping_at = indentation - 4 if word == ";;" else indentation
        if skipping_at is None:
            kept.append(line)
        elif indentation <= skipping_at and word in ("fi", "esac"):
            depth, skipping_at = indentation, None
            kept.append(line)  # It may go on with `&&`.
    return "\n".join(kept)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _hidden_commands(execution: Execution) -> str | None:
    """A script or a build tool that fails may have stopped before its other test programs."""
    if not execution.failing_reports:
        return None
    for step in execution.trace.steps:
        if not step.status or _HOUSEKEEPING.match(step.text):
            continue
        command = _pipeline_of(step.text, execution.trace.listing)
        if (script := shell_script(command, execution.sources)) is not None:
            hides = _goes_on_after_a_test(script)
        else:
            hides = not execution.in_list and runs_others(command)
        if hides:
            return f"`{command}` failed, and does not show whether it ran everything. {_USE_A_LIST}"
    return None


def _ignored_status(execution: Execution) -> str | None:
    """A script that ends well may have gone on past a test program that failed and left no report."""
    for step in execution.trace.steps:
        script = None if _HOUSEKEEPING.match(step.text) else shell_script(step.text, execution.sources)
        if script is None:
            continue
        statements = _statements(script)
        tests = [at for at, statement in enumerate(statements) if _known_program(statement)]
        if len(tests) < 2 and not (tests and "done" in statements[tests[0] :]):
            continue
        stops_on_error = STOPS_ON_ERROR.search(shell_settings(step.text, script))
        for at in tests:
            alternative = statements[at].partition("||")[2].strip()
            is_noted = "$?" in "".join(statements[at + 1 : at + 2]) or statements[at].startswith("if ")
            is_last = at == len(statements) - 1
            if alternative in ("true", ":") or not (alternative or stops_on_error or is_noted or is_last):
                return f"`{step.text}` ignores how `{statements[at]}` ends. {_USE_A_LIST}"
    return None


def shell_script(command: str, sources: Path) -> str | None:
    """The text of the shell script that `command` runs, if it is one that we can read."""
    if inline := re.search(r"sh (?:-\w+ )*-\w*c (['\"])(.*)\1", command, re.DOTALL):
        return inline[2]
    for word in command.split():
        path = (sources / word.strip("'\"")).resolve()
        if path.suffix in (".sh", ".bash") and not path.is_file():
            # After a `cd`, or behind a variable, only its name is known.
            path = next(sources.rglob(glob.escape(path.name)), path).resolve()
        if not (path.is_relative_to(sources.resolve()) and path.is_file()):
            continue
        if path.stat().st_size < _MAX_SCRIPT_BYTES:
            text = path.read_text(encoding="utf-8", errors="replace")
            if path.suffix in (".sh", ".bash") or re.match(r"#!.*sh\b", text):
                return text
    return None


def shell_settings(command: str, script: str) -> str:
    """Where the shell's options can be set: in no comment, nor after `#!` if `command` names the shell."""
    has_first_line = script.startswith("#!") and not _NAMES_THE_SHELL.search(command)
    first_line = script.partition("\n")[0] if has_first_line else ""
    return f"{command}\n{first_line}\n{without_comments(script)}"


def without_comments(script: str) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", script.replace("\\\n", " "))


def _statements(script: str) -> list[str]:
    code = without_comments(script)
    return [statement.strip() for statement in re.split(r"[;\n]|&&", code) if statement.strip()]


def _goes_on_after_a_test(script: str) -> bool:
    statements = _statements(script)
    first = next((at for at, statement in enumerate(statements) if _is_test(statement)), None)
    if first is None or _RUNS_OTHERS.search(statements[first]):
        return True
    harmless = re.compile(r"(exit|fi|esac|echo)\b(?!.*OUT)")
    return not all(harmless.match(statement) for statement in statements[first + 1 :])


def _known_program(text: str) -> re.Match[str] | None:
    if _HOUSEKEEPING.match(text) or text.startswith(("echo ", "printf ", "cat ")):
        return None
    return next((found for program in _FAILED_CASE_STATUSES if (found := program.search(text))), None)


def _failed_case_statuses(steps: list[Step]) -> set[int]:
    """Empty if these steps run no test program that we know."""
    statuses: set[int] = set()
    for step in steps:
        if program := _known_program(step.text):
            statuses.update(_FAILED_CASE_STATUSES[program.re])
    return statuses


def runs_others(command: str) -> bool:
    """Whether it is a script or a build tool, which may hold several test programs."""
    return bool(_RUNS_OTHERS.search(command))


def _is_test(text: str) -> bool:
    """Whether this command may be one that runs tests or writes their report."""
    if _HOUSEKEEPING.match(text):
        return False
    return bool(_known_program(text) or _NAMES_OUT.search(text) or _RUNS_OTHERS.search(text))


def _pipeline_of(command: str, listing: str) -> str:
    pipelines = re.split(r"\n|&&|\|\|", listing)
    return next((text.strip(" (;") for text in reversed(pipelines) if command in text), command)
