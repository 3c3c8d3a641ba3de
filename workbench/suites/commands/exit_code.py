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
