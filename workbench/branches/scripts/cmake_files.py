"""Follow a project's CMake files as CMake would run them, to see where a version variable is sure to be set.

An unset variable compares as older than any release. So an old branch is dead only where the variable is set
on every way that leads there, through `include`, `add_subdirectory` and the project's functions.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from workbench.branches.scripts.cmake_assignments import Assignments
from workbench.branches.scripts.cmake_commands import Choice, Command
from workbench.branches.scripts.cmake_includes import CMakeIncludes
from workbench.branches.scripts.cmake_variables import VARIABLES
from workbench.branches.scripts.outline import (
    Conditional,
    OutlineItem,
    Statement,
    cmake_words,
    outline_cmake,
    statements_in,
)
from workbench.branches.source import Unbalanced
from workbench.branches.tree import SourceTree

_STOPS = re.compile(r'(?i:return\s*\(|message\s*\(\s*"?FATAL_ERROR\b)')
_RETURNS = re.compile(r"(?i)return\s*\(")
_MAY_LEAVE = re.compile(r"(?i)(return|include_guard)\s*\(")
_OPENS = re.compile(r"(?i)(function|macro|block|foreach|while)\s*\(")
_CLOSES = re.compile(r"(?i)end(function|macro|block|foreach|while)\s*\(")


class _Fact(NamedTuple):
    name: str
    holds: str
    """The key of `VARIABLES` whose value it has."""
    option: str = ""
    """It holds only if this variable is on."""


_Facts: TypeAlias = frozenset[_Fact]


class _Body(NamedTuple):
    """A file, a function or a macro."""

    path: str
    line: int
    """0 for a file."""


class CMakeFiles:
    def __init__(self, tree: SourceTree, with_clang: bool) -> None:
        self.texts = {path: tree.text(path) for path in tree.of_language("cmake")}
        self.assignments = Assignments(self.texts, with_clang)

    def versions_at(self, path: str, line: int) -> dict[str, str]:
        """The variables that are sure to hold a toolkit's version there, each with its key in `VARIABLES`."""
        versions = {}
        for fact in self._run.facts.get((path, line), ()):
            is_copy = self.assignments.original(fact.name) is not None
            if not fact.option and (is_copy or fact.name not in self.assignments.own(path)):
                versions[fact.name] = fact.holds
        return versions

    @property
    def commands(self) -> list[Command]:
        """Each once, in the order in which they first run."""
        return list(self._run.commands.values())

    @cached_property
    def _run(self) -> "_Run":
        run = _Run(self.texts, self.assignments)
        try:
            run.everything()
        except RecursionError:
            run.facts.clear()
            for command in run.commands.values():
                command.runs_once = False
        return run


class _Run:
    """Takes every arm of every conditional, and keeps what holds each time that it passes a line."""

    def __init__(self, texts: dict[str, str], assignments: Assignments) -> None:
        self.facts: dict[tuple[str, int], _Facts] = {}
        self.commands: dict[Statement, Command] = {}
        self._assignments = assignments
        self._bodies: dict[_Body, list[OutlineItem]] = {}
        self._routines: dict[str, list[tuple[_Body, bool]]] = {}
        """Each definition of a name, and whether it is a macro."""
        self._results: dict[tuple[_Body, _Facts], _Facts] = {}
        self._entered: set[_Body] = set()
        self._returns: frozenset[Statement] = frozenset()
        """Those passed so far, in the files and functions that are being run."""
        unreadable = ""
        for path, text in texts.items():
            try:
                self._bodies[_Body(path, 0)] = self._without_routines(path, outline_cmake(text))
            except Unbalanced:
                unreadable += text
        self._includes = CMakeIncludes(texts, unreadable)

    def everything(self) -> None:
        files = sorted(
            (body for body in self._bodies if not body.line), key=lambda body: body.path.count("/")
        )
        for body in files:
            if self._includes.may_run_alone(body.path):
                self._start(body)
        for body in (*files, *self._bodies):
            if body not in self._entered:
                self._start(body)

    def _start(self, body: _Body) -> None:
        is_a_folder = body.path.endswith("CMakeLists.txt") and not body.line
        nowhere = Statement(0, 0, "", "", False)
        caller = Command(body.path, nowhere, posixpath.dirname(body.path), runs_once=is_a_folder)
        self._enter(body, frozenset(), caller)

    def _without_routines(self, path: str, items: list[OutlineItem]) -> list[OutlineItem]:
        """Sets aside the body of each function and macro, which runs where it is called."""
        blocks: list[list[OutlineItem]] = [[]]
        for item in items:
            if isinstance(item, Conditional):
                for head in item.heads:
                    head.body = self._without_routines(path, head.body)
                blocks[-1].append(item)
                continue
            command = Command(path, item)
            if command.name in ("function", "macro"):
                body = _Body(path, item.line)
                self._routines.setdefault(command.subject.lower(), []).append((body, command.name == "macro"))
                blocks.append(self._bodies.setdefault(body, []))
            elif command.name in ("endfunction", "endmacro") and len(blocks) > 1:
                blocks.pop()
            else:
                blocks[-1].append(item)
        return blocks[0]

    def _enter(self, body: _Body, facts: _Facts, caller: Command) -> _Facts:
        """What holds after it, for a caller that shares its variables."""
        items = self._bodies.get(body, [])
        if body in self._entered:
            for statement in statements_in(items):
                with suppress(KeyError):
                    self.commands[statement].runs_once = False
        self._entered.add(body)
        if (body, facts) not in self._results:
            # This is stored first, in case the body leads back to itself.
            self._results[body, facts] = facts
            outer = self._returns
            after = self._block(items, facts, replace(caller, path=body.path))
            self._returns = outer
            if not any(_MAY_LEAVE.match(statement.code) for statement in statements_in(items)):
                self._results[body, facts] = after
        return self._results[body, facts]

    def _block(self, items: list[OutlineItem], facts: _Facts, place: Command) -> _Facts:
        # What the body of a loop or a `block` finds is not sure outside it.
        outside: list[_Facts] = []
        for item in items:
            here = replace(place, runs_once=False) if outside else place
            if isinstance(item, Conditional):
                facts = self._conditional(item, facts, here)
                continue
            self._note(place.path, item, facts)
            command = replace(here, statement=item, gates=here.gates | self._returns)
            self.commands.setdefault(item, command)
            if self._may_return(command):
                self._returns |= {item}
            if _OPENS.match(item.code):
                outside.append(facts)
            elif _CLOSES.match(item.code):
                facts = outside.pop() if outside else frozenset()
            else:
                facts = self._after(command, facts)
        return facts

    def _may_return(self, command: Command) -> bool:
        """A `return` in a macro leaves its caller."""
        macros = (body for body, is_macro in self._routines.get(command.name, ()) if is_macro)
        inside = (statement for body in macros for statement in statements_in(self._bodies[body]))
        return any(_RETURNS.match(statement.code) for statement in (command.statement, *inside))

    def _note(self, path: str, statement: Statement, facts: _Facts) -> None:
        self.facts[path, statement.line] = facts & self.facts.get((path, statement.line), facts)

    def _conditional(self, conditional: Conditional, facts: _Facts, place: Command) -> _Facts:
        outcomes: list[_Facts] = []
        provided: set[_Fact] = set()
        for index, head in enumerate(conditional.heads):
            self._note(place.path, head, facts)
            words = cmake_words(head.condition)
            is_conjunction = set(words[1::2]) <= {"AND"}
            inside = self._given(words[::2] if is_conjunction else [], facts)
            choices = (*place.choices, Choice(place.path, conditional, index))
            after = self._block(head.body, inside, replace(place, choices=choices))
            if not any(isinstance(last, Statement) and _STOPS.match(last.code) for last in head.body[-1:]):
                outcomes.append(after)
            option = _plain(words[0]) if len(words) == 1 and not index else ""
            if option and self._assignments.is_the_users_option(option):
                provided = {fact._replace(option=option) for fact in after - facts if not fact.option}
            if words[:1] == ["NOT"] and len(words) == 2:
                facts = self._given(words[1:], facts)
        if conditional.heads[-1].condition:
            outcomes.append(facts)
        return frozenset.intersection(*outcomes or [facts]) | provided

    def _given(self, options: list[str], facts: _Facts) -> _Facts:
        """What holds where these variables are on."""
        for option in map(_plain, options):
            facts |= {fact._replace(option="") for fact in facts if fact.option == option}
            if option.endswith("_FOUND") and not self._assignments.is_set(option):
                facts |= _found_by(f"find_package({option.removesuffix('_FOUND')} REQUIRED)")
        return facts

    def _after(self, command: Command, facts: _Facts) -> _Facts:
        if command.name in ("find_package", "enable_language", "project"):
            return facts | _found_by(command.statement.code)
        if command.name in ("include", "add_subdirectory"):
            return self._after_file(command, facts)
        if command.name in self._routines:
            routines = self._routines[command.name]
            results = [self._enter(body, facts, replace(command, runs_once=False)) for body, _ in routines]
            return results[0] if len(routines) == 1 and routines[0][1] else facts
        if command.name == "set":
            facts |= set(self._copies(command, facts))
        # An option that gets its default only now may have been off until here.
        if command.name == "set" or command.name.endswith("option"):
            return frozenset(fact for fact in facts if fact.option != command.subject)
        return facts

    def _copies(self, command: Command, facts: _Facts) -> Iterator[_Fact]:
        if not facts or not (original := self._assignments.original(command.subject)):
            return
        name, is_cut = original
        if name in self._assignments.own(command.path) and not self._assignments.original(name):
            return
        for fact in facts:
            if fact.name == name and not fact.option:
                # FindCUDA's variable has just these two numbers too.
                yield _Fact(command.subject, "CUDA_VERSION" if is_cut else fact.holds)

    def _after_file(self, command: Command, facts: _Facts) -> _Facts:
        paths = self._includes.files_meant(command)
        is_certain = len(paths) == 1 and "$" not in posixpath.basename(command.subject)
        for path in paths:
            caller = replace(command, runs_once=command.runs_once and is_certain)
            if command.name == "add_subdirectory":
                gates = frozenset(caller.needs)
                caller = replace(caller, folder=posixpath.dirname(path), choices=(), gates=gates)
            after = self._enter(_Body(path, 0), facts, caller)
            if is_certain and command.name == "include" and "OPTIONAL" not in command.arguments:
                return after
        return facts


def _plain(word: str) -> str:
    return word.removeprefix("${").removesuffix("}")


def _found_by(code: str) -> set[_Fact]:
    return {_Fact(name, name) for name, variable in VARIABLES.items() if re.match(variable.setter, code)}
