"""Draft a suite for a project with a Makefile."""

import posixpath
import re

from workbench.build.makefiles import unconditional_lines
from workbench.starter import packages, settings
from workbench.starter.draft import Draft, Line, path_word
from workbench.starter.project import Project, within
from workbench.starter.toolkits import Toolkit

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_INCLUDED = re.compile(r"\.mk$|(^|/)[Mm]ake(file)?\.(inc|def|conf|common)\w*$")
_ASSIGNMENT = re.compile(
    r"^[ \t]*(?:(?:override|export) +)*(\w+)[ \t]*([:?+]*)=[ \t]*(.*?)[ \t]*$", re.MULTILINE
)
_TESTED = re.compile(r"^ *(?:else +)?(?:ifn?def +|ifn?eq *\( *\$[({])(\w+)(?:[)}] *, *(\w+))?", re.MULTILINE)
_USED = re.compile(r"\$[({](\w+)[)}]")
_LIBRARY = re.compile(r"(?<![\w-])-l([\w+-]+)")
_OPPOSITES = {"0": "1", "no": "yes", "NO": "YES", "off": "on", "OFF": "ON", "false": "true", "FALSE": "TRUE"}


def read_make(project: Project, folder: str, toolkit: Toolkit) -> Draft:
    top = next(within(folder, name) for name in MAKEFILES if within(folder, name) in project.names)
    files = project.own_files(folder)
    others = [name for name in files if posixpath.basename(name) in MAKEFILES or _INCLUDED.search(name)]
    text = "\n".join(_code(project.text(name)) for name in dict.fromkeys([top, *others]))
    draft = Draft(toolkit, "Make", files, text)
    has_sources = bool(project.sources_for(toolkit, folder))
    draft.uses_toolkit = has_sources and bool(re.search(toolkit.compiler_sign, text))
    packages.add_for_includes(draft, project.foreign_includes(files))
    packages.add_for_libraries(draft, _LIBRARY.findall("\n".join(unconditional_lines(text))))

    defaults: dict[str, str] = {}
    for name, operator, value in _ASSIGNMENT.findall(text):
        if operator != "+" and not defaults.get(name):
            defaults[name] = value
    architecture = _architecture(text, defaults, toolkit)
    if not architecture:
        draft.export_architecture()
    options = [*_switches(text, defaults, toolkit), *_places(text, defaults, toolkit), *architecture]
    if within(folder, "configure") in project.names:
        draft.doubts.append("It has a `configure` script. If Make needs that, run it first, in `build`.")
    make = f"make -C {path_word(folder)}" if folder else "make"
    draft.add_command(f"{make} -j", options)
    if target := re.search(r"^(check|test)[ \t]*:(?!=)", _code(project.text(top)), re.MULTILINE):
        test = " ".join([make, target[1], *(option.text for option in options)])
        # Such a test takes only plain options, and without one it might compile with the host's toolkit.
        if "$(" in test:
            draft.doubts.append(f"`make {target[1]}` is no test here: it needs options that run a command.")
        else:
            draft.exit_code_test = test
    return draft


def _code(text: str) -> str:
    return re.sub(r"(?m)#.*", "", re.sub(r"\\\r?\n", " ", text)).replace("\r", "")


def _switches(text: str, defaults: dict[str, str], toolkit: Toolkit) -> list[Line]:
    values = {}
    for name, compared in _TESTED.findall(text):
        default = defaults.get(name, "")
        if default in _OPPOSITES or (not default and compared in ("", *_OPPOSITES, *_OPPOSITES.values())):
            values[name] = _OPPOSITES.get(default or compared, compared or "1")
    chosen = {name: values[name] for name in settings.switches(values, toolkit)}
    for name in filter(settings.SELECTOR.search, dict(_TESTED.findall(text))):
        choices = [compared for tested, compared in _TESTED.findall(text) if tested == name]
        if settings.PLAIN_NAME.fullmatch(name) and (value := settings.chosen_value(choices, toolkit)):
            chosen[name] = value
    return [Line(f"{name}={value}", settings.TURNS_IT_ON) for name, value in chosen.items()]


def _places(text: str, defaults: dict[str, str], toolkit: Toolkit) -> list[Line]:
    """On Make's command line they outrank the paths that a Makefile spells out."""
    lines = []
    for name in filter(settings.PLAIN_NAME.fullmatch, dict.fromkeys(_USED.findall(text))):
        if value := settings.toolkit_value(name, defaults.get(name, ""), toolkit):
            lines.append(Line(f"{name}={value}", settings.BY_NAME))
    return lines


def _architecture(text: str, defaults: dict[str, str], toolkit: Toolkit) -> list[Line]:
    lines = []
    for name in filter(settings.PLAIN_NAME.fullmatch, dict.fromkeys(_USED.findall(text))):
        default = defaults.get(name, "")
        if settings.is_architecture(name, toolkit) and (
            value := settings.architecture_value(name, default, text, toolkit)
        ):
            lines.append(Line(f"{name}={value}", settings.BY_NAME))
    return lines
