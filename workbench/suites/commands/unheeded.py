"""Find the statements of a shell script or a Make recipe whose failure would not reach its exit code."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from workbench.suites.commands.completeness import (
    STOPS_ON_ERROR,
    shell_script,
    shell_settings,
    without_comments,
)

_DEEPEST = 4
_MAKE = re.compile(r"(?:cd +(\S+) *&& *)?(?:[^|&]*?[\s/])??(?:g?make|\$[({]MAKE[)}])(\s.*|$)")
_MAKE_CANNOT_FAIL = re.compile(
    r"\s(-[a-z]*[intq][a-z]*|--(ignore-errors|dry-run|just-print|recon|touch|question))(?=\s|$)"
)
_MAKE_IS_SILENT = re.compile(
    r"^\.SILENT\b|^(-[a-z]*s[a-z]*|--silent|--quiet)$|^MAKEFLAGS.*\s--?s", re.MULTILINE
)
_SHELL_FLAGS = re.compile(r"^(?:\.SHELLFLAGS[ :+]*=|SHELL[ :]*= *(?:\S*/env +)?\S+)(.*)", re.MULTILINE)
_PREPARES = re.compile(r"(source|\.|module|conda|spack) ")
_RULE = re.compile(r"^([^\t\n:=#.][^\n:=#]*):(?!=)(.*)\n((?:(?:\t.*|#.*|)(?:\n|$))*+)", re.MULTILINE)
# What follows these is the statement that counts.
_PREAMBLE = re.compile(r"^\s*((then|else|do)\b\s*)?(((cd|mkdir|echo|test) |\[)[^&|]*&&\s*)*")
_NO_TEST = re.compile(
    r"(\w+=(\S*|\"[^\"]*\"|\$\(.*\))|\w+ *\(\) *\{?|[{}()]|;;)$|\[|\(\("
    r"|(set|export|local|cd|pushd|popd|mkdir|rm|cp|echo|printf|trap|shift|ulimit)(\s|$)"
    r"|(for|case|esac|fi|done|exit|return)(\s|$)"
)
_CAPTURES_A_PROGRAM = re.compile(r"(\$\(|`)\s*\"?(\./|\$\{?BUILD\b)")
_ASKS_A_QUESTION = re.compile(r"\w+ +(! +)?(\[|\(\(|(test|read|command -v|which) )")
_ENDS_WELL = re.compile(r"\|\|\s*(true|:|exit 0|continue|(echo|printf)\b[^;&]*)\s*$")
_CAN_FAIL_BY_CHOICE = re.compile(
    r"\b(exit|return) +[^0\s]|\|\| *exit\b(?! +0)|(^|\n)\s*(\[|test |\(\().*\s*\Z"
)


def unheeded_statements(command: str, sources: Path, depth: int = _DEEPEST) -> Iterator[str]:
    """In the project's script or Make target that `command` runs, and in those that this runs in turn."""
    if depth == 0:
        return
    if make := _MAKE.match(command.strip()):
        if _MAKE_CANNOT_FAIL.search(make[2]):
            yield command
        scripts = _recipe(make[1] or ".", make[2].split(), sources)
    else:
        script = shell_script(command, sources)
        scripts = [] if script is None else [script]
    for script in scripts:
        yield from _in_script(script, command)
        for statement in _statements(script):
            if not _NO_TEST.match(statement):
                yield from unheeded_statements(statement, sources, depth - 1)


def _in_script(script: str, command: str) -> Iterator[str]:
    settings, statements = shell_settings(command, script), _statements(script)
    will_stop = bool(STOPS_ON_ERROR.search(settings)) and "set +e" not in settings
    can_fail = bool(_CAN_FAIL_BY_CHOICE.search(without_comments(script)))
    from_the_start = STOPS_ON_ERROR.search(shell_settings(command, script.partition("\n")[0]))
    too_early = 0 if from_the_start else _before_set_e(statements)
    for place, (statement, following) in enumerate(zip_longest(statements, statements[1:])):
        stops = will_stop and (place >= too_early or bool(_PREPARES.match(statement)))
        captures = _CAPTURES_A_PROGRAM.search(statement)
        if _NO_TEST.match(statement) and not captures:
            continue
        bare = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d?|&>""", "", statement)
        if re.match(r"(if|elif|while|until) ", statement):
            is_heeded = can_fail or bool(_ASKS_A_QUESTION.match(statement))
        elif captures and not re.match(r"\w+=", statement):
            is_heeded = False
        elif "||" in bare:
            is_heeded = can_fail and not _ENDS_WELL.search(bare)
        else:
            # `set -e` does not act on what stands before `&&`, or after `!`.
            ends_the_script = following is None or (stops and "&&" not in bare and not bare.startswith("!"))
            is_heeded = ends_the_script or (can_fail and "$?" in following)
        loses_pipe = re.search(r"(?<!\|)\|(?!\|)", bare) and "pipefail" not in settings
        if loses_pipe or bare.endswith("&") or not is_heeded:
            yield statement


def _before_set_e(statements: list[str]) -> int:
    """How many run before it. A function's may stand earlier and run later."""
    for place, statement in enumerate(statements):
        if STOPS_ON_ERROR.search(statement) or re.match(r"function |\w+ *\(\)", statement):
            return place
    return 0


def _statements(script: str) -> list[str]:
    code = without_comments(script)
    parts = re.findall(r"""(?:'[^']*'|"[^"]*"|[^;\n])+""", code)
    return list(filter(None, (_PREAMBLE.sub("", part).strip() for part in parts)))


def _recipe(folder: str, arguments: list[str], sources: Path) -> list[str]:
    """What Make hands to each shell, for the targets and what they need."""
    folder = _option(arguments, "-C", "--directory") or folder
    named = _option(arguments, "-f", "--file")
    names = (named,) if named else ("GNUmakefile", "makefile", "Makefile")
    paths = [(sources / folder.strip("'\"") / name).resolve() for name in names]
    found = [path for path in paths if path.is_relative_to(sources.resolve()) and path.is_file()]
    text = found[0].read_text(errors="replace").replace("\\\n", " ") if found else ""
    rules = [(set(targets.split()), needs.split(), recipe) for targets, needs, recipe in _RULE.findall(text)]
    wanted = set(arguments)
    if rules and not any(targets & wanted for targets, _, _ in rules):
        wanted = set(rules[0][0])
    for _ in range(_DEEPEST):
        wanted |= {name for targets, needs, _ in rules if targets & wanted for name in needs}
    is_silent = any(map(_MAKE_IS_SILENT.search, (text, *arguments)))
    flags = " ".join(_SHELL_FLAGS.findall(text))
    scripts = []
    for recipe in (recipe for targets, _, recipe in rules if targets & wanted):
        lines = [_shell_line(line, is_silent) for line in recipe.splitlines()]
        scripts += ["\n".join(lines)] if re.search(r"(?m)^\.ONESHELL\b", text) else lines
    return [f"set {flags}\n{script}" for script in scripts]


def _shell_line(line: str, is_silent: bool) -> str:
    """Unless it is silent, Make itself says when it has ignored an error."""
    code = line.lstrip("\t@+-").replace("$$", "$")
    return f"{code} || true" if is_silent and re.match(r"[\t@+]*-", line) else code


def _option(arguments: list[str], short: str, long: str) -> str | None:
    found = re.search(rf"(?:^| )(?:{short} ?|{long}[ =])(\S+)", " ".join(arguments))
    return found[1].strip("'\"") if found else None
