"""Draft a suite for a Meson project."""

import re
from collections.abc import Iterator

from workbench.starter import packages, settings
from workbench.starter.draft import Draft, Line, path_word
from workbench.starter.project import Project, within
from workbench.starter.toolkits import Toolkit

_STRING_OR_COMMENT = re.compile(r"('''.*?'''|'(?:[^'\\\n]|\\.)*')|#[^\n]*", re.DOTALL)
_STRING = re.compile(r"'([^'\n]*)'")
_OPTIONAL = re.compile(r"required\s*:\s*(?!\s|true)")
_ON = {"boolean": "true", "feature": "enabled"}


def read_meson(project: Project, folder: str, toolkit: Toolkit) -> Draft:
    draft = Draft(toolkit, "Meson", project.own_files(folder))
    options = configure_meson(draft, project, folder)
    draft.add_command(f"meson setup $BUILD {path_word(folder)} --buildtype=release", options)
    draft.build.append(Line("meson compile -C $BUILD"))
    if any(_calls("test", _build_files(project, folder))):
        draft.test = "meson test -C $BUILD --no-rebuild --logbase $OUT/meson"
    return draft


def configure_meson(draft: Draft, project: Project, folder: str) -> list[Line]:
    """Gives the draft all but its commands, and returns the options."""
    toolkit, text = draft.toolkit, _build_files(project, folder)
    draft.build_text = text
    enabling = [*_calls("project", text), *_calls("add_languages", text)]
    is_a_language = any(toolkit.words[0] in _STRING.findall(call) for call in enabling)
    is_called = bool(project.sources_for(toolkit, folder) and re.search(toolkit.compiler_sign, text))
    draft.uses_toolkit = is_a_language or is_called
    draft.packages |= {"meson": "", "ninja": "", "pkg-config": ""}
    packages.add_for_includes(draft, project.foreign_includes(draft.sources))
    for call in _calls("dependency", text):
        name, *others = _STRING.findall(call) or [""]
        if name.lower() == toolkit.words[0]:
            packages.add_for_libraries(draft, others)
        elif name and not _OPTIONAL.search(call):
            packages.add_required(draft, name, f"dependency('{name}')")
    libraries = [call for call in _calls("find_library", text) if not _OPTIONAL.search(call)]
    packages.add_for_libraries(draft, [name for call in libraries for name in _STRING.findall(call)[:1]])
    if any(
        name.startswith(within(folder, "subprojects/")) and name.endswith(".wrap") for name in project.names
    ):
        draft.download = "Meson may fetch its subprojects"
        draft.packages["git"] = "for its downloads"
    declared = "\n".join(
        _code(project.text(within(folder, name))) for name in ("meson.options", "meson_options.txt")
    )
    options = _options(declared, toolkit)
    if is_a_language and not any("WORKBENCH_ARCH" in option.text for option in options):
        options += map(Line, toolkit.meson_options)
    return options


def _options(text: str, toolkit: Toolkit) -> list[Line]:
    declared = {names[0]: call for call in _calls("option", text) if (names := _STRING.findall(call))}
    on = {name: _ON[kind] for name, call in declared.items() if (kind := _keyword("type", call)) in _ON}
    lines = [Line(f"-D{name}={on[name]}", settings.TURNS_IT_ON) for name in settings.switches(on, toolkit)]
    for name, call in declared.items():
        spelling, default = name.replace("-", "_"), _keyword("value", call)
        if name in on or not settings.PLAIN_NAME.fullmatch(name):
            continue
        if settings.SELECTOR.search(spelling):
            value = settings.chosen_value(_STRING.findall(call.partition("choices")[2]), toolkit)
        elif settings.is_architecture(spelling, toolkit):
            value = settings.architecture_value(name, default, "", toolkit)
        else:
            value = settings.toolkit_value(spelling, default, toolkit)
        if value:
            lines.append(Line(f"-D{name}={value}", settings.BY_NAME))
    return lines


def _keyword(name: str, call: str) -> str:
    found = re.search(rf"\b{name}\s*:\s*\[?\s*'([^'\n]*)'", call)
    return found[1] if found else ""


def _build_files(project: Project, folder: str) -> str:
    names = [name for name in project.own_files(folder) if name.endswith("meson.build")]
    return "\n".join(_code(project.text(name)) for name in names)


def _code(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)


def _calls(function: str, text: str) -> Iterator[str]:
    """The arguments of each, up to the first bracket that closes it or one within it."""
    for found in re.finditer(rf"\b{function}\s*\(((?:'[^'\n]*'|[^')])*+)", text):
        yield found[1]
