"""`[suite.NAME]`: a user's own build and tests."""

import re
from typing import Literal

from workbench.errors import UsageError
from workbench.matrix.tables import ConfigTable, Name, Positive

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\`$]|\\.|\$(?!\())*+"|\\.""", re.DOTALL)
_VARIABLE = re.compile(r"\$\{[\w#%:/.,=+-]+\}|\$\w+")
_CHANGES_FOLDER = re.compile(r"cd +\S+ *&& *")
_SHELL_SYNTAX = re.compile(r"""[;&|`(){}>\n'"]|(?<!\S)[!#]""")
_BEFORE_THE_PROGRAM = re.compile(
    r"(\w+=\S*\s*|(env|time|nice|exec|command|timeout|-\S*|[\d.]+[smh]?)(\s+|$))*"
)
_TESTS_NOTHING = re.compile(
    r"(.*/)?(true|:|\.|source|eval|echo|printf|exit|cd|export|set|setsid|coproc|trap|<.*)"
)
_INLINE_SCRIPT = re.compile(r"(?<![\w.-])(ba|da|z|k)?sh\s+(-\S+\s+(\w+\s+)?)*(-\w*c|<)")
_LAUNCHER = re.compile(r"(.*/)?(python[\d.]*|(ba|da|z)?sh|mpirun|mpiexec|srun|compute-sanitizer|valgrind)")
_GLOB = re.compile(r"[*?\[]")
_HIDES_THE_STATUS = re.compile(r"(.*/)?(find|(cuda-|roc)?gdb)")
_SILENT_MAKE = re.compile(r"(?<![\w.-])g?make\s(.*\s)?(-[a-z]*s[a-z]*|--silent|--quiet)(?!\S)")
_WRITES_JUNIT = re.compile(r"(?<![\w.-])(ctest|py\.?test)(?![\w./-])|\bmeson\s+test\b")


class UserSuite(ConfigTable, frozen=True):
    packages: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    build: str | None = None
    test: str | tuple[str, ...] | None = None
    """One shell command, or several that each run and are judged alone."""
    exit_code_tests: dict[Name, str] = {}
    """Programs that write no report, by the name of the case that each one is."""
    bench: str | tuple[str, ...] | None = None
    timeout: Positive = 3600
    network: Literal["none", "build"] = "none"


def check_suite(suite: UserSuite, place: str) -> None:
    if not (suite.build or suite.test or suite.exit_code_tests or suite.bench):
        raise UsageError(f"{place} does nothing; give it `build`, `test` or `bench`.")
    for name, command in suite.exit_code_tests.items():
        if problem := _why_not_one_program(command):
            raise UsageError(f"{place} exit_code_tests.{name} {problem}")


def _why_not_one_program(command: str) -> str | None:
    """Only then is the shell's exit code the program's."""
    remedy = "Its exit code must be one program's: write `[cd FOLDER &&] [NAME=VALUE] PROGRAM ARGUMENTS`."
    code = _QUOTED.sub(_as_one_word, command.strip().replace("\\\n", " "))
    code = _VARIABLE.sub("$", code)
    if folder := _CHANGES_FOLDER.match(code):
        code = code if _SHELL_SYNTAX.search(folder[0].replace("&&", "")) else code[folder.end() :]
    if syntax := _SHELL_SYNTAX.search(code):
        return f"has {syntax[0]!r}. {remedy}"
    if _INLINE_SCRIPT.search(code):
        return f"starts a shell of its own. {remedy}"
    program, rest = _program_of(code)
    # A variable may be empty, and an empty command succeeds.
    if not program.strip("$") or _TESTS_NOTHING.fullmatch(program):
        return f"names no program to test. {remedy}"
    if _GLOB.search(program):
        return f"would run only the first program that {program} matches. Give each an entry of its own."
    if _HIDES_THE_STATUS.fullmatch(program) and "-return-child-result" not in rest:
        return f"runs {program}, which exits 0 however the programs that it starts end. {remedy}"
    if _SILENT_MAKE.search(code):
        return "silences Make, which then does not say that it ignored an error or ran nothing. Drop -s."
    if runner := _WRITES_JUNIT.search(code):
        return (
            f"runs {runner[0]}, which also exits 0 when it skips every test. Have it write JUnit, in `test`."
        )
    return None


def _program_of(code: str) -> tuple[str, str]:
    """With its arguments. Behind `python` or `mpirun`, it is what that one starts."""
    program, _, rest = _BEFORE_THE_PROGRAM.sub("", code, count=1).replace("\t", " ").partition(" ")
    if _LAUNCHER.fullmatch(program):
        # A variable here may hold its options, or the value of one.
        return _program_of(re.sub(r"(?<!\S)(--tool +\S+|\$+(?= ))", "", rest).strip())
    return program, rest


def _as_one_word(quoted: re.Match[str]) -> str:
    text = _VARIABLE.sub("$", quoted[0].strip("'\"").removeprefix("\\"))
    return re.sub(r"[^\w$/.:-]", "_", text)
