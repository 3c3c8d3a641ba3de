"""Guess what a project's own settings mean from their names and defaults."""

import re
from collections.abc import Iterable

from workbench.starter.toolkits import Toolkit, rivals
from workbench.vendors import VENDORS

PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]{0,80}", re.ASCII)
"""A setting's name or value that needs no quotes in a shell. No other is written."""
SELECTOR = re.compile(r"(^|_)(model|back_?ends?|platform|runtime|device|accelerator|gpu|api|lang)$", re.I)
"""The name of a setting that takes the back end as its value."""
TURNS_IT_ON = "guessed: turns the back end on"
BY_NAME = "guessed from its name"
_VERB = "use|with|enabled?|build|have|force|backend|plugin"
_ANOTHER_MEANING = re.compile(
    r"(^|_)(no|not|disable|without|skip|has|found|is|tests?|examples?|static|debug|fetch|system)(_|$)", re.I
)
_TESTS = re.compile(rf"(\w+_)?(({_VERB})_(unit_?)?test(s|ing)?|tests)", re.I)


def switches(names: Iterable[str], toolkit: Toolkit) -> list[str]:
    """Of these yes-or-no settings, the one that names the toolkit, and one that names any GPU."""
    plain = [name for name in names if PLAIN_NAME.fullmatch(name) and not _ANOTHER_MEANING.search(name)]
    foreign = "|".join(word for rival in rivals(toolkit) for word in rival.words)
    plain = [name for name in plain if not re.search(rf"(^|[_-])({foreign})([_-]|$)", name, re.I)]
    found = []
    for words in (toolkit.words, ("gpu",)):
        candidates = [name for word in words for name in sorted(plain, key=len) if _is_switch(name, word)]
        found += candidates[:1]
    return found


def tests_switch(names: Iterable[str]) -> str | None:
    matching = [name for name in names if PLAIN_NAME.fullmatch(name) and _TESTS.fullmatch(name)]
    return min(matching, key=len, default=None)


def toolkit_value(name: str, default: str, toolkit: Toolkit) -> str | None:
    """For a setting that says where the toolkit or its compiler is."""
    program = VENDORS[toolkit.vendor].compilers[0].program
    if re.fullmatch(rf"{toolkit.usual_home}/?", default):
        return toolkit.home
    if re.fullmatch(rf"{toolkit.usual_home}/bin/{program}", default):
        return f"$(command -v {program})"
    if below := re.fullmatch(rf"{toolkit.usual_home}(/(bin|include|lib|lib64))/?", default):
        return toolkit.home + below[below.re.groups - 1]
    if re.fullmatch(toolkit.home_variable, name, re.I):
        return toolkit.home
    if not default and re.fullmatch(toolkit.compiler_variable, name, re.I):
        return f"$(command -v {program})"
    return None


def is_architecture(name: str, toolkit: Toolkit) -> bool:
    return bool(toolkit.arch_variable and re.fullmatch(toolkit.arch_variable, name, re.I))


def architecture_value(name: str, default: str, text: str, toolkit: Toolkit) -> str | None:
    """The cell's architecture, in the form of the setting's default, or else of its use in `text`."""
    for pattern, value in toolkit.arch_forms:
        if len(default) < 2000 and re.fullmatch(pattern, default.strip(), re.I):
            return value
    reference = rf"\$[({{]{re.escape(name)}[)}}]"
    if re.search(rf"(sm|compute)_{reference}", text):
        return toolkit.usual_arch
    if re.search(rf"-(arch|gpu-architecture|offload-arch|amdgpu-target)[= ]+{reference}", text):
        return "$WORKBENCH_ARCH"
    return None


def chosen_value(choices: Iterable[str], toolkit: Toolkit) -> str | None:
    plain = [choice for choice in choices if PLAIN_NAME.fullmatch(choice)]
    for word in toolkit.choice.split("|"):
        if matching := [choice for choice in plain if word in re.split("[_-]", choice.lower())]:
            return min(sorted(matching), key=len)
    return None


def _is_switch(name: str, word: str) -> bool:
    before = rf"(\w+[_-])?({_VERB})[_-]|[a-z0-9]+[_-]"
    return bool(re.fullmatch(rf"({before})?{word}([_-](enabled?|support|backend|on))?", name, re.I))
