"""Whether a `-D` in CMake reaches every compilation that tests its macro. In doubt, it does not."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from workbench.branches.includes import Includes
from workbench.branches.scripts.cmake_commands import Choice, Command
from workbench.branches.scripts.cmake_files import CMakeFiles
from workbench.branches.scripts.cmake_stray_uses import (
    MAKES_A_TARGET,
    compiles_outside_its_targets,
    file_names,
    hands_files_up,
    is_computed,
    may_find,
    replaces_flags,
)
from workbench.branches.scripts.installed_headers import InstalledHeaders
from workbench.branches.scripts.other_builds import BUILD_FILE, compiling_scripts
from workbench.branches.tree import UNITS, SourceTree, suffix

_FOR_A_FOLDER = ("add_definitions", "add_compile_definitions", "add_compile_options")
_FOR_A_TARGET = ("target_compile_definitions", "target_compile_options")
_SUFFIXES = {"C": {"c"}, "CXX": {"cc", "cpp", "cxx"}, "CUDA": {"cu"}, "HIP": {"hip"}}
_FLAGS_OF_A_LANGUAGE = re.compile(r"CMAKE_(C|CXX|CUDA|HIP)_FLAGS")
_FOR_A_LANGUAGE = re.compile(r"\$<\$<COMPILE_LANGUAGE:(C|CXX|CUDA|HIP)>:")
# An example that borrows private sources, and is built by hand, is not what `[support]` makes promises for.
_EXAMPLE = re.compile(r"(^|/)(examples?|samples?|tutorials?)/")


class FlagReach:
    def __init__(
        self, tree: SourceTree, cmake: CMakeFiles, includes: Includes, installed: InstalledHeaders
    ) -> None:
        self._tree, self._includes, self._installed = tree, includes, installed
        self._cmake, self._commands = cmake, cmake.commands

    def choices_of_every_user(self, site: Command, macro: str) -> set[Choice] | None:
        """If the site's flag reaches them all, the arms outside which none of them is built. Else none."""
        testers = self._testers(macro)
        if not site.runs_once or any(path in self._installed for path in testers):
            return None
        if not all(map(_EXAMPLE.search, self.other_builds(macro))):
            return None
        units = {unit for unit in self._units(macro) if not _EXAMPLE.search(unit) or self._is_named(unit)}
        names = self._names(macro)
        if not units or any(compiles_outside_its_targets(command, names) for command in self._commands):
            return None
        # One that no target has is built in some other way, and so without the flag.
        targets = [command for command in self._commands if MAKES_A_TARGET.fullmatch(command.name)]
        if not all(any(self._may_compile(target, {unit}) for target in targets) for unit in units):
            return None
        if any(map(replaces_flags, self._commands)) or f"-U{macro}" in self._tree.build_text:
            return None
        sinks = [sink for sink in self._sinks(site) if self._fits_the_language(sink, units)]
        for sink in sinks:
            is_for_the_folder = sink.name not in _FOR_A_TARGET and set(sink.choices) <= set(site.choices)
            if is_for_the_folder and self._covers_by_folder(site, sink, units):
                return set()
        return self._cover_by_target(site, [sink for sink in sinks if sink.name in _FOR_A_TARGET], units)

    def other_builds(self, macro: str) -> list[str]:
        """The scripts of other build systems that may compile a test of the macro, without the flag."""
        units = self._units(macro)
        found = []
        for path in self._tree.paths:
            if not BUILD_FILE.search(path[-60:]):
                continue
            text, folder = self._tree.text(path), posixpath.dirname(path)
            is_above = "cmake" not in text.lower() and any(_is_under(unit, folder) for unit in units)
            if is_above or any(posixpath.basename(unit) in text for unit in units):
                found.append(path)
        names = self._names(macro)
        return found + [path for path, words in self._words_of_scripts.items() if names & words]

    @cached_property
    def _words_of_scripts(self) -> dict[str, set[str]]:
        texts = compiling_scripts(self._tree)
        return {path: set(re.findall(r"[\w+.-]+", text)) for path, text in texts.items()}

    def _names(self, macro: str) -> set[str]:
        """Headers too, since one may be compiled at run time."""
        return set(map(posixpath.basename, self._includes.leading_to(self._testers(macro))))

    def _testers(self, macro: str) -> list[str]:
        summaries = self._tree.summaries.items()
        return [path for path, summary in summaries if macro in summary.tested or macro in summary.in_bodies]

    def _units(self, macro: str) -> set[str]:
        return {path for path in self._includes.leading_to(self._testers(macro)) if suffix(path) in UNITS}

    def _is_named(self, unit: str) -> bool:
        """Whether some CMake file may mean it, by its stem or by a pattern."""
        stem = posixpath.basename(unit).rpartition(".")[0]
        pattern = re.compile(rf"\b{re.escape(stem)}\b|\*\.{re.escape(suffix(unit))}\b|aux_source_directory")
        return any(map(pattern.search, self._cmake.texts.values()))

    def _sinks(self, site: Command) -> Iterator[Command]:
        """The commands that hand the site's flag to the compiler."""
        if site.name in (*_FOR_A_FOLDER, *_FOR_A_TARGET):
            yield site
            return
        variable = _assigned(site)
        if not variable or {"CACHE", "PARENT_SCOPE"} & set(site.arguments) or "$<" in site.statement.code:
            return
        later = [
            other for other in self._commands[self._commands.index(site) + 1 :] if not other.excludes(site)
        ]
        anytime = [other for other in self._commands if not other.runs_once]
        if any(_may_overwrite(other, variable) for other in (*later, *anytime)):
            return
        if _FLAGS_OF_A_LANGUAGE.fullmatch(variable):
            yield site
        for other in later:
            is_a_sink = other.name in (*_FOR_A_FOLDER, *_FOR_A_TARGET) and other.runs_once
            if (
                is_a_sink
                and f"${{{variable}}}" in other.statement.code
                and _is_under(other.path, site.folder)
            ):
                yield other

    def _fits_the_language(self, sink: Command, units: set[str]) -> bool:
        code = sink.statement.code
        language = _FOR_A_LANGUAGE.search(code) or _FLAGS_OF_A_LANGUAGE.fullmatch(_assigned(sink))
        if "$<" in _FOR_A_LANGUAGE.sub("", code, count=1):
            return False
        if not language:
            return True
        names = {posixpath.basename(unit) for unit in units}
        for command in self._commands:
            sets_a_language = command.name.startswith("set_") and "LANGUAGE" in command.arguments
            if sets_a_language and ("$" in command.statement.code or names & file_names(command)):
                return False
        return set(map(suffix, units)) <= _SUFFIXES[language[1]]

    def _covers_by_folder(self, site: Command, sink: Command, units: set[str]) -> bool:
        """A folder's flags go to the subfolders that are added after them, unless those are built alone."""
        earlier = self._commands[: self._commands.index(sink)]
        apart = [other for other in self._commands if self._project_of(other) != self._project_of(sink)]
        below = {
            other
            for other in (*earlier, *apart)
            if other.folder != sink.folder and _is_under(other.path, sink.folder)
        }
        if any(_is_under(unit, other.folder) for unit in units for other in below):
            return False
        inside = [one for one in self._commands if _is_under(one.path, sink.folder) and one not in below]
        targets = [one for one in inside if MAKES_A_TARGET.fullmatch(one.name)]
        for target in (target for target in targets if self._may_compile(target, units)):
            # Options do not reach the targets that exist already, and nor does anything FindCUDA's.
            is_too_late = sink.name == "add_compile_options" or target.name.startswith("cuda_")
            if (is_too_late and target in earlier) or not site.gates | sink.gates <= target.needs:
                return False
        own = {target.subject for target in targets}
        if sink.folder and any(hands_files_up(command, own) for command in inside):
            return False
        if any(may_find(command, units) for command in set(self._commands).difference(inside)):
            return False
        outside = [text for path, text in self._cmake.texts.items() if not _is_under(path, sink.folder)]
        outside += [other.statement.code for other in below]
        is_named_outside = any(posixpath.basename(unit) in text for unit in units for text in outside)
        return not is_named_outside and all(_is_under(unit, sink.folder) for unit in units)

    def _cover_by_target(self, site: Command, sinks: list[Command], units: set[str]) -> set[Choice] | None:
        targets = [command for command in self._commands if MAKES_A_TARGET.fullmatch(command.name)]
        users = [target for target in targets if self._may_compile(target, units)]
        if not users or not all(self._gets(user, site, sinks) for user in users):
            return None
        return set.intersection(*(set(user.choices) for user in users))

    def _gets(self, target: Command, site: Command, sinks: list[Command]) -> bool:
        """By a command of its own, or from a library that it links itself."""
        passed = target.needs | set(site.choices)
        near = (sink for sink in sinks if self._project_of(sink) == self._project_of(target))
        sure = [sink for sink in near if sink.needs | site.gates <= passed]
        if "$" in target.subject and not target.runs_once:
            return False
        if any(sink.subject == target.subject and "INTERFACE" not in sink.arguments for sink in sure):
            return True
        givers = {sink.subject for sink in sure if "PRIVATE" not in sink.arguments}
        return any(
            link.name == "target_link_libraries"
            and link.subject == target.subject
            and "INTERFACE" not in link.arguments
            and link.needs <= passed
            and not givers.isdisjoint(link.arguments[1:])
            for link in self._commands
        )

    def _project_of(self, command: Command) -> str:
        """The nearest folder, from its own upwards, that can be built alone."""
        return next((folder for folder in self._projects if _is_under(f"{command.folder}/", folder)), "")

    @cached_property
    def _projects(self) -> list[str]:
        folders = {command.folder for command in self._commands if command.name == "project"}
        return sorted(folders, key=len, reverse=True)

    def _may_compile(self, target: Command, units: set[str]) -> bool:
        if {"IMPORTED", "ALIAS", "INTERFACE"} & set(target.arguments):
            return False
        names = {posixpath.basename(unit) for unit in units}
        # CMake finds `a.cpp` if it is given `a`.
        stems = {name.rpartition(".")[0] for name in names}
        additions = (
            one
            for one in self._commands
            if one.name == "target_sources" and (one.subject == target.subject or "$" in one.subject)
        )
        for command in (target, *additions):
            sources = command.arguments[1:]
            if names & file_names(command) or any(map(is_computed, sources)):
                return True
            if not stems.isdisjoint(map(posixpath.basename, sources)):
                return True
        return False


def _is_under(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _assigned(command: Command) -> str:
    """The variable that it sets or extends."""
    if command.name in ("list", "string") and command.subject == "APPEND":
        return "".join(command.arguments[1:2])
    return command.subject if command.name == "set" else ""


def _may_overwrite(command: Command, variable: str) -> bool:
    if variable not in command.statement.code or variable not in command.arguments:
        return False
    extends = command.name != "set" or f"${{{variable}}}" in command.statement.code
    return not (_assigned(command) == variable and extends)
