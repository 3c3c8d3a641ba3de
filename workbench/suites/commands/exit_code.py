"""Judge an entry of `exit_code_tests`. The config has made sure that it is one program."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from workbench.errors import CellError, Unavailable, WorkbenchError
from workbench.results.crashes import TIMED_OUT, crash_behind_exit
from workbench.results.inner_tests import count_inner_tests, stopped_in_a_test
from workbench.results.model import CaseResult
from workbench.runtimes.process import last_lines
from workbench.suites.commands.completeness import STOPS_ON_ERROR, runs_others, shell_script
from workbench.suites.commands.reports import CAUSE_LENGTH

NO_ORDINARY_FAILURE = TIMED_OUT
"""From this status on, the program timed out, could not be started, or died of a signal."""
_MAKE_IGNORED = re.compile(r"^g?make(\[\d+\])?: .*\(ignored\)$", re.MULTILINE)
_RAN_NOTHING = re.compile(
    r"^(g?make: (Nothing to be done for .*|.* is up to date\.)"
    r"|ninja: no work to do\.|No tests were found!!!)$",
    re.MULTILINE,
)
_MAKE = re.compile(r"(?:cd +(\S+) *&& *)?(?:\w+=\S* +)*g?make\b(.*)")
_MAKE_RUNS_NOTHING = re.compile(r"\s(-[a-z]*[ntq][a-z]*|--(dry-run|just-print|recon|touch|question))(?=\s|$)")
_NO_TEST = re.compile(
    r"(\w+=(\S*|\"[^\"]*\"|\$\(.*\))|\w+ *\(\) *\{?|[{}()]|;;)$|\[|\(\("
    r"|(set|export|local|cd|pushd|popd|mkdir|rm|cp|echo|printf|trap|shift|ulimit|for|case|esac|fi|done|exit|return)\b"
)
_ASKS_A_QUESTION = re.compile(r"\w+ +(! +)?(\[|\(\(|(test|read|command -v|which) )")
_ENDS_WELL = re.compile(r"\|\|\s*(true|:|exit 0|continue|(echo|printf)\b[^;&]*)\s*$")
_RULE = re.compile(r"^([^\t\n:=#.][^\n:=#]*):(?!=)(.*)\n((?:(?:\t.*|#.*|)(?:\n|$))*+)", re.MULTILINE)
_DEEPEST_SCRIPT = 4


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
    elif statement := next(_unheeded_in(command, sources, _DEEPEST_SCRIPT), None):
        problem = (
            f"would exit 0 even if `{statement}` failed. Give each program an entry of its own, "
            "or have the script stop at a failure, as `set -eo pipefail` does."
        )
    else:
        return case, None
    if not status:
        case = CaseResult(name=name, status="missing", cause=f"it {problem}", log=str(log))
    return case, Unavailable(f"{title} {problem}")


def _unheeded_in(command: str, sources: Path, depth: int) -> Iterator[str]:
    """The statements whose failure would go unnoticed, in the shell script or Make recipe that it runs."""
    if depth == 0:
        return
    if make := _MAKE.match(command.strip()):
        if _MAKE_RUNS_NOTHING.search(make[2]):
            yield command
        scripts = _recipe(make[1] or ".", make[2].split(), sources)
    else:
        script = shell_script(command, sources)
        scripts = [] if script is None else [script]
    for script in scripts:
        yield from _unheeded(script, command)
        for statement in _statements(script):
            if not _NO_TEST.match(statement):
                yield from _unheeded_in(statement, sources, depth - 1)


def _unheeded(script: str, command: str) -> Iterator[str]:
    settings = f"{command}\n{script}"
    stops = bool(STOPS_ON_ERROR.search(settings)) and "set +e" not in script
    statements = _statements(script)
    for statement, following in zip_longest(statements, statements[1:]):
        if _NO_TEST.match(statement):
            continue
        bare = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d?|&>""", "", statement)
        loses_pipe = re.search(r"(?<!\|)\|(?!\|)", bare) and "pipefail" not in settings
        if re.match(r"(if|elif|while|until) ", statement):
            is_heeded = bool(_ASKS_A_QUESTION.match(statement) or re.search(r"\bexit +[^0\s]", script))
        else:
            # `set -e` does not act on what stands before `&&`.
            is_heeded = following is None or "$?" in following or "||" in bare or (stops and "&&" not in bare)
        if loses_pipe or bare.endswith("&") or _ENDS_WELL.search(bare) or not is_heeded:
            yield statement


def _statements(script: str) -> list[str]:
    code = re.sub(r"(?m)(^|\s)#.*", "", script.replace("\\\n", " "))
    parts = re.findall(r"""(?:'[^']*'|"[^"]*"|[^;\n])+""", code)
    # What `cd` or `mkdir` precedes is the statement that counts.
    parts = [re.sub(r"^\s*((then|else|do)\b\s*)?((cd|mkdir|echo) [^&|]*&&\s*)*", "", part) for part in parts]
    return [part.strip() for part in parts if part.strip()]


def _recipe(folder: str, arguments: list[str], sources: Path) -> list[str]:
    """The recipes' lines, for the targets and what they need. Make gives each a shell of its own."""
    if "-C" in arguments[:-1]:
        folder = arguments[arguments.index("-C") + 1]
    paths = [
        (sources / folder.strip("'\"") / name).resolve() for name in ("GNUmakefile", "makefile", "Makefile")
    ]
    found = [path for path in paths if path.is_relative_to(sources.resolve()) and path.is_file()]
    text = found[0].read_text(errors="replace").replace("\\\n", " ") if found else ""
    rules = _RULE.findall(text)
    targets_of_rules = {target for targets, _, _ in rules for target in targets.split()}
    lines: list[str] = []
    wanted = set(arguments) if set(arguments) & targets_of_rules else {rule[0].strip() for rule in rules[:1]}
    for _ in range(_DEEPEST_SCRIPT):
        wanted |= {
            name for targets, needs, _ in rules if wanted & set(targets.split()) for name in needs.split()
        }
    for targets, _, recipe in rules:
        if wanted & set(targets.split()):
            lines += [line.lstrip("\t@+-").replace("$$", "$") for line in recipe.splitlines()]
    return lines
