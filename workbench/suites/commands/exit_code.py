"""Judge an entry of `exit_code_tests`. The config has made sure that it is one program."""

import re
from pathlib import Path

from workbench.errors import CellError, Unavailable, WorkbenchError
from workbench.results.crashes import TIMED_OUT, crash_behind_exit
from workbench.results.inner_tests import count_inner_tests, stopped_in_a_test
from workbench.results.model import CaseResult
from workbench.runtimes.process import last_lines
from workbench.suites.commands.completeness import runs_others, shell_script
from workbench.suites.commands.reports import CAUSE_LENGTH
from workbench.suites.commands.unheeded import unheeded_statements

NO_ORDINARY_FAILURE = TIMED_OUT
"""From this status on, the program timed out, could not be started, or died of a signal."""
_MAKE_IGNORED = re.compile(r"^g?make(\[\d+\])?: .*\(ignored\)$", re.MULTILINE)
_RAN_NOTHING = re.compile(
    r"^(g?make: (Nothing to be done for .*|.* is up to date\.)"
    r"|ninja: no work to do\.|No tests were found!!!)$",
    re.MULTILINE,
)
_UNHEEDED_ERROR = re.compile(
    r"^=+\d*=+ (ERROR SUMMARY: |RACECHECK SUMMARY: .*\()[1-9]\d* errors?\b.*|^\S+:\d+: runtime error: .*",
    re.MULTILINE,
)
"""compute-sanitizer, Valgrind and UBSan exit 0 after these unless they are told otherwise."""
_CTEST_LEFT_OUT = re.compile(r"^The following tests (did not run|FAILED):", re.MULTILINE)
_PASSES = re.compile(r"^(?:# PASS|Ok): +(\d+) *$", re.MULTILINE)
"""As Automake and Meson count them."""
_PYTHON_FILE = re.compile(r"(?:cd +(\S+) *&& *)?(?:\S+ +)*?\S*python[\d.]* +(?:-[^m]\w* +)*(\S+\.py)(?!\S)")
_DEFINES_TESTS = re.compile(r"^(def test|class Test|class \w+\(.*TestCase\))", re.MULTILINE)
_CALLS_TESTS = re.compile(r"__name__ *==|^(?!\s*def ).*\b(test\w*|main|globals)\(", re.MULTILINE)


def judge(
    name: str, command: str, status: int, log: Path, sources: Path
) -> tuple[CaseResult, WorkbenchError | None]:
    """With what keeps the exit code from being the whole truth."""
    output = log.read_text(encoding="utf-8", errors="replace")
    inner = count_inner_tests(output)
    title = f"`exit_code_tests.{name}`"
    if status:
        cause = f"it exited with status {status}\n{last_lines(log)[-CAUSE_LENGTH:]}".strip()
        case = CaseResult(name=name, status="fail", cause=cause, log=str(log), inner=inner)
    else:
        case = CaseResult(name=name, status="pass", inner=inner)
    if crash := crash_behind_exit(output):
        return case, CellError(f"in {title}, a program crashed ({crash}).")
    if status and (runs_others(command) or shell_script(command, sources) is not None):
        problem = (
            "failed, and does not show whether it ran everything. Give each program an entry of its own."
        )
    elif stopped_in_a_test(output):
        problem = "ended in the middle of a test."
    elif status:
        return case, None
    elif inner and (inner.failed or not inner.passed):
        problem = f"exited 0, but says that {inner.passed} of its tests passed and {inner.failed} failed."
    elif said := _MAKE_IGNORED.search(output) or _RAN_NOTHING.search(output):
        problem = f"exited 0, but printed `{said[0]}`."
    elif said := _UNHEEDED_ERROR.search(output):
        problem = (
            f"exited 0, but printed `{said[0][:CAUSE_LENGTH]}`. Have the checker fail, "
            "with --error-exitcode=1 or -fno-sanitize-recover."
        )
    elif _CTEST_LEFT_OUT.search(output) or set(_PASSES.findall(output)) == {"0"}:
        problem = "exited 0, but a test runner in it skipped tests or saw them fail. Run that in `test`."
    elif not inner and (file := _tests_never_called(command, sources)):
        problem = f"runs {file}, which defines tests and calls none. Run it with pytest, in `test`."
    elif statement := next(unheeded_statements(command, sources), None):
        problem = (
            f"would exit 0 even if `{statement}` failed. Give each program an entry of its own, "
            "or have the script stop at a failure, as `set -eo pipefail` does."
        )
    else:
        return case, None
    if not status:
        case = CaseResult(name=name, status="missing", cause=f"it {problem}", log=str(log))
    return case, Unavailable(f"{title} {problem}")


def _tests_never_called(command: str, sources: Path) -> str | None:
    """A file that was written for pytest does nothing under plain Python, and so succeeds."""
    if not (found := _PYTHON_FILE.match(re.sub("['\"]", "", command.strip()))):
        return None
    path = (sources / (found[1] or ".") / found[2]).resolve()
    if not (path.is_relative_to(sources.resolve()) and path.is_file()):
        return None
    text = path.read_text(errors="replace")
    return found[2] if _DEFINES_TESTS.search(text) and not _CALLS_TESTS.search(text) else None
