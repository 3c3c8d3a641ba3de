"""Choose the `-D` options under which a CMake project builds for one toolkit."""

import posixpath
import re

from workbench.starter import settings
from workbench.starter.cmake_variables import UNKNOWN, is_boolean, is_true
from workbench.starter.cmake_walk import Walk
from workbench.starter.draft import Line
from workbench.starter.project import Project
from workbench.starter.toolkits import Toolkit
from workbench.vendors import VENDORS

_MOST_SELECTORS = 4
_TESTS = ("add_test", "gtest_discover_tests", "gtest_add_tests", "catch_discover_tests")
_DOWNLOADS = ("fetchcontent_makeavailable", "fetchcontent_populate", "externalproject_add", "cpmaddpackage")


class Configuration:
    """The options chosen so far, and what the project does under them."""

    def __init__(self, project: Project, folder: str, toolkit: Toolkit) -> None:
        self._project, self._folder, self._toolkit = project, folder, toolkit
        self._given: dict[str, str] = {}
        self.options: list[Line] = []
        self.walk = Walk(project, folder, {})
        self.has_switch = False

    def settle(self) -> None:
        self._turn_on()
        if not self.uses_toolkit or self._has_default_selector():
            self._select()
        self._turn_on_tests()
        self._give_standard_options()
        self._give_required()
        self._give_architecture()

    @property
    def uses_toolkit(self) -> bool:
        return _uses(self.walk, self._toolkit)

    @property
    def enables_language(self) -> bool:
        return _enables_language(self.walk, self._toolkit)

    @property
    def has_own_architecture(self) -> bool:
        return any(settings.is_architecture(name, self._toolkit) for name in self._given)

    @property
    def has_tests(self) -> bool:
        return bool(self.walk.named(*_TESTS))

    @property
    def download(self) -> str | None:
        return _download(self.walk)

    @property
    def text(self) -> str:
        """Of the files that are read."""
        return "\n".join(map(self._project.text, dict.fromkeys(self.walk.files)))

    def _turn_on(self) -> None:
        """One switch may uncover another."""
        for _ in range(2):
            for name in settings.switches(self._yes_or_no_settings(), self._toolkit):
                if name not in self._given:
                    self._give(name, "ON", settings.TURNS_IT_ON)
                    self.has_switch |= "gpu" not in name.lower()

    def _has_default_selector(self) -> bool:
        """What a project falls back to without one may be its authors' own machine."""
        return any(map(settings.SELECTOR.search, self.walk.tested_unset)) and not self.has_switch

    def _select(self) -> None:
        """For a setting such as MODEL, the value under which the project is seen to use the toolkit."""
        names = [
            *self._required(),
            *self.walk.declared,
            *self.walk.tested_unset,
            *self.walk.variables.used_unset,
        ]
        selectors = [name for name in dict.fromkeys(names) if settings.SELECTOR.search(name)]
        for name in list(filter(settings.PLAIN_NAME.fullmatch, selectors))[:_MOST_SELECTORS]:
            word = self._toolkit.words[0]
            choice = settings.chosen_value(self._choices(name), self._toolkit)
            folder = settings.chosen_value(map(posixpath.basename, self._project.folders), self._toolkit)
            for value in dict.fromkeys(filter(None, (choice, word, word.upper(), folder))):
                trial = self._trial(name, value)
                if _uses(trial, self._toolkit) and (trial.files != self.walk.files or not self.uses_toolkit):
                    self._give(name, value, settings.TURNS_IT_ON)
                    return

    def _turn_on_tests(self) -> None:
        name = None if self.has_tests else settings.tests_switch(self._yes_or_no_settings())
        if name is None:
            return
        trial = self._trial(name, "ON")
        if trial.absent_folders != self.walk.absent_folders or _download(trial) != self.download:
            self.options.append(Line(f"# -D{name}=ON", "its tests need a download or a submodule"))
        elif trial.named(*_TESTS):
            self._give(name, "ON", "guessed: builds the tests")

    def _give_standard_options(self) -> None:
        toolkit = self._toolkit
        is_a_language = self.enables_language or not toolkit.cmake_as_cxx
        self.options += map(Line, toolkit.cmake_as_language if is_a_language else toolkit.cmake_as_cxx)
        if self.walk.named("gtest_discover_tests"):
            note = "a build has no GPU, so it must not start the tests"
            self.options.append(Line("-DCMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE=PRE_TEST", note))

    def _give_required(self) -> None:
        for name in self._required():
            if any(option.text.startswith(f"-D{name}=") for option in self.options):
                continue
            value = (
                self._architecture(name)
                or settings.chosen_value(self._choices(name), self._toolkit)
                or settings.toolkit_value(name, "", self._toolkit)
            )
            if value:
                self._add(name, value, "required; its value is guessed")
            else:
                self.options.append(Line(f"# -D{name}=", "seems to be required: give it a value"))

    def _give_architecture(self) -> None:
        """Also the toolkit's folder, where the project has a default for that."""
        for name in [*self.walk.declared, *self.walk.variables.used_unset]:
            if name in self._given or name.startswith("CMAKE_") or not settings.PLAIN_NAME.fullmatch(name):
                continue
            # The project works these out itself, or they are those of CMake's own module.
            if name in self.walk.internal or name.startswith("FETCHCONTENT_"):
                continue
            value = self._architecture(name)
            if not value and re.match(self._toolkit.usual_home, default := self.walk.declared.get(name, "")):
                value = settings.toolkit_value(name, default, self._toolkit)
            if value and not any(option.text.startswith(f"-D{name}=") for option in self.options):
                self._add(name, value, settings.BY_NAME)

    def _architecture(self, name: str) -> str | None:
        if not settings.is_architecture(name, self._toolkit):
            return None
        default = self.walk.declared.get(name, "")
        value = settings.architecture_value(name, default, self.text, self._toolkit)
        is_needed = name in self.walk.variables.used_unset or name in self._required()
        return value or (self._toolkit.usual_arch if is_needed and "_" in name else None)

    def _required(self) -> list[str]:
        """Settings without which the project stops, and those that a command of its own calls required."""
        names = []
        for call in self.walk.calls:
            if call.name == "message" and call.arguments[:1] == ["FATAL_ERROR"] and call.is_certain:
                names += [
                    name for name in call.unset if re.search(rf"NOT (DEFINED )?{_word(name)}", call.condition)
                ]
            elif re.search(r"(flag|option|var\w*)_required|required?_(flag|option|var)", call.name):
                names += [name for name in call.arguments[:1] if name not in self.walk.assigned]
        plain = filter(settings.PLAIN_NAME.fullmatch, dict.fromkeys(names))
        return [name for name in plain if name not in self._given]

    def _yes_or_no_settings(self) -> list[str]:
        declared = self.walk.declared.items()
        names = [name for name, default in declared if is_boolean(default) or default in (UNKNOWN, "AUTO")]
        undeclared = [name for name in self.walk.tested_unset if re.search("USE|WITH|ENABLE|BUILD", name)]
        return names if settings.switches(names, self._toolkit) else [*names, *undeclared]

    def _choices(self, name: str) -> list[str]:
        compared = re.findall(rf'{_word(name)}\}}?"? +(?:STREQUAL|MATCHES) +"?([\w-]+)', self.text)
        listed = [call.arguments for call in self.walk.named("set_property") if name in call.arguments[:2]]
        return [*compared, *(word for arguments in listed for word in arguments[4:])]

    def _trial(self, name: str, value: str) -> Walk:
        return Walk(self._project, self._folder, self._given | {name: value})

    def _give(self, name: str, value: str, note: str) -> None:
        was_on = is_true(self.walk.declared.get(name, "")) and value == "ON"
        self.walk = self._trial(name, value)
        self._add(name, value, "" if was_on else note)

    def _add(self, name: str, value: str, note: str) -> None:
        self._given[name] = value
        # A selector whose default is OFF was first taken for a switch.
        self.options = [option for option in self.options if not option.text.startswith(f"-D{name}=")]
        self.options.append(Line(f"-D{name}={value}", note))


def _word(name: str) -> str:
    return rf"\b{re.escape(name)}\b"


def _enables_language(walk: Walk, toolkit: Toolkit) -> bool:
    language = VENDORS[toolkit.vendor].language
    enabled = [call.arguments[1:] for call in walk.named("project")]
    enabled += [call.arguments for call in walk.named("enable_language")]
    return any(language in arguments for arguments in enabled)


def _uses(walk: Walk, toolkit: Toolkit) -> bool:
    packages = [call.arguments[0] for call in walk.named("find_package") if "QUIET" not in call.arguments]
    flags = [
        word for call in walk.calls if call.name != "message" for word in call.arguments if word[:1] == "-"
    ]
    included = [posixpath.basename(posixpath.dirname(name)) for name in walk.files if name.endswith(".cmake")]
    return (
        _enables_language(walk, toolkit)
        or any(re.fullmatch(toolkit.cmake_packages, name, re.IGNORECASE) for name in packages)
        or any(re.match(toolkit.compiler_sign, flag) for flag in flags)
        or any(toolkit.words[0] == folder.partition("-")[0] for folder in included)
    )


def _download(walk: Walk) -> str | None:
    calls = walk.named(*_DOWNLOADS) + [call for call in walk.named("file") if call.arguments[0] == "DOWNLOAD"]
    return calls[0].arguments[0].replace(UNKNOWN, "…") if calls else None
