"""Runs a CMake project once, for all settings of its options at the same time. Nothing is executed."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from workbench.branches.logic import Condition, TooHard
from workbench.branches.scripts.outline import (
    Conditional,
    OutlineItem,
    Statement,
    cmake_words,
    outline_cmake,
)
from workbench.branches.source import Unbalanced
from workbench.branches.suggest.cmake_assignments import Assignments, flat, only_text
from workbench.branches.suggest.cmake_build import CMakeBuild, Folder, Mention
from workbench.branches.suggest.cmake_effects import Effects
from workbench.branches.suggest.cmake_paths import BINARIES, CMakePaths, absolute
from workbench.branches.suggest.cmake_routines import Routine, Routines, command_of
from workbench.branches.suggest.cmake_tests import CMakeTest
from workbench.branches.suggest.cmake_values import MARK, Item, Scope, Value, Variables
from workbench.branches.tree import SourceTree

MAX_COMMANDS = 400_000
MAX_COMMANDS_IN_A_FOLDER = 25_000
MAX_EFFORT = 3_000_000
_EFFORT_OF_A_COMMAND = 30
_MAX_DEPTH = 40
_MAX_TURNS = 24
_BLOCKS = ("function", "macro", "foreach", "while", "block")


class _FolderTooLarge(Exception):
    pass


@dataclass
class _Exit:
    """The builds that have left a file, a function or a loop's turn early."""

    is_a_loop: bool = False
    left: Condition = 0


def run_cmake(tree: SourceTree, paths: CMakePaths, top: str) -> CMakeBuild:
    """`top` is a `CMakeLists.txt`. Raises `TooHard` if the project is too large, or cannot be read."""
    try:
        return _Run(tree, paths, top).build
    except RecursionError as error:
        raise TooHard("its conditions nest too deeply") from error


class _Run:
    def __init__(self, tree: SourceTree, paths: CMakePaths, top: str) -> None:
        self._tree, self._paths = tree, paths
        self._variables = Variables()
        self._logic = self._variables.logic
        self.build = CMakeBuild(self._variables)
        self._effects = Effects(self.build, tree, paths)
        self._routines = Routines(self._variables)
        self._outlines: dict[str, list[OutlineItem]] = {}
        self._words: dict[Statement, list[str]] = {}
        self._exits: list[_Exit] = []
        self._open: list[str] = []
        self._commands_left, self._effort = MAX_COMMANDS, 0
        self._left_in_folder: float = MAX_COMMANDS_IN_A_FOLDER
        self._folder = Folder(posixpath.dirname(top), self._logic.true, top)
        self._know("CMAKE_SOURCE_DIR", absolute(self._folder.path))
        self._know("CMAKE_BINARY_DIR", BINARIES)
        self._enter_folder(top, self._logic.true, top)

    def _know(self, name: str, text: str) -> None:
        self._variables.scope.variables[name] = [Item(text, self._logic.true)]

    @contextmanager
    def _new_scope(self, when: Condition) -> Iterator[None]:
        outer = self._variables.scope
        self._variables.scope = Scope(outer, when)
        yield
        self._variables.scope = outer

    def _enter_folder(self, path: str, when: Condition, place: str) -> None:
        outer, self._folder = self._folder, Folder(posixpath.dirname(path), when, place, self._folder)
        self.build.folders.append(self._folder)
        with self._new_scope(when):
            self._know("CMAKE_CURRENT_SOURCE_DIR", absolute(self._folder.path))
            self._know("CMAKE_CURRENT_BINARY_DIR", BINARIES)
            state = (self._variables.scope, self._exits, list(self._open), self._left_in_folder)
            self._left_in_folder = MAX_COMMANDS_IN_A_FOLDER
            try:
                self._enter_file(path, when, place)
            except _FolderTooLarge:
                self._give_up(path, when, place)
            self._variables.scope, self._exits, self._open, self._left_in_folder = state
        self._folder = outer

    def _give_up(self, script: str, when: Condition, place: str) -> None:
        """On a folder, most often one of tests. It may compile all that is in it, and whatever it names."""
        self.build.unfinished.add(script)
        for path in self._tree.paths:
            if path.startswith(f"{self._folder.path}/"):
                self.build.files.setdefault(path, []).append(Mention(when, place, self._folder, None))

    def _enter_file(self, path: str, when: Condition, place: str) -> None:
        self.build.scripts.setdefault(path, []).append(Mention(when, place, self._folder, None))
        if path not in self._outlines:
            try:
                self._outlines[path] = _nested(outline_cmake(self._tree.text(path)))
            except Unbalanced as problem:
                raise TooHard(f"{path}:{problem.line}: {problem}") from problem
        outer = self._variables.scope.variables.get("CMAKE_CURRENT_LIST_DIR", [])
        self._know("CMAKE_CURRENT_LIST_DIR", absolute(posixpath.dirname(path)))
        self._body(path, path, self._outlines[path], when)
        self._variables.scope.variables["CMAKE_CURRENT_LIST_DIR"] = outer

    def _body(
        self, name: str, path: str, items: list[OutlineItem], when: Condition, is_macro: bool = False
    ) -> None:
        # A second level of recursion shows all that a third would.
        if self._open.count(name) > 1:
            return
        if len(self._open) > _MAX_DEPTH:
            raise TooHard("its calls nest too deeply")
        self._open.append(name)
        # A `return` in a macro leaves its caller.
        outer, self._exits = self._exits, self._exits if is_macro else [_Exit()]
        self._block(path, items, when)
        self._exits = outer
        self._open.pop()

    def _block(self, path: str, items: list[OutlineItem], entered: Condition) -> None:
        for item in items:
            when = entered
            for way_out in self._exits:
                when = self._logic.without(when, way_out.left)
            if not when:
                return
            if isinstance(item, Statement):
                self._command(path, item, when)
                continue
            for head in item.heads:
                taken = CMakeTest(self._variables, when).holds(head.condition) if head.condition else when
                taken = self._variables.simplified(taken, when)
                when = self._logic.without(when, taken)
                self._block(path, head.body, taken)
                if not when:
                    break

    def _command(self, path: str, statement: Statement, when: Condition) -> None:
        self._commands_left -= 1
        self._left_in_folder -= 1 + (self._logic.effort - self._effort) / _EFFORT_OF_A_COMMAND
        self._effort = self._logic.effort
        if self._left_in_folder < 0 and self._folder is not self.build.folders[0]:
            raise _FolderTooLarge
        if self._commands_left < 0 or self._logic.effort > MAX_EFFORT:
            raise TooHard("it is too large")
        if statement not in self._words:
            self._words[statement] = cmake_words(statement.code)
        name, *words = self._words[statement]
        command, place = name.lower(), f"{path}:{statement.line}"
        if self._routines.is_idle(statement):
            return
        arguments = [self._variables.argument(word, when) for word in words[1:-1]]
        if command in _BLOCKS:
            self._open_block(command, path, statement, arguments, when)
        elif command in ("return", "break", "continue"):
            self._leave(command, when)
        elif command in self._routines.by_name:
            for routine in self._routines.by_name[command]:
                self._call(command, routine, flat(arguments), self._logic.both(when, routine.when))
        elif command in ("include", "add_subdirectory"):
            self._follow(command, arguments[0] if arguments else [], place)
        else:
            if command != "message":
                self._effects.note_flags(command, arguments, place)
            if not Assignments(self._variables, arguments, when).run(command):
                self._effects.run(command, arguments, when, place, self._folder)

    def _leave(self, command: str, when: Condition) -> None:
        # From the innermost: a loop's turn, that loop, and so on out to the file or the function.
        index = {"return": 0, "continue": -1, "break": -2}[command]
        if command == "return" or self._exits[-1].is_a_loop:
            self._exits[index].left = self._logic.either(self._exits[index].left, when)

    def _follow(self, command: str, names: Value, place: str) -> None:
        for name, when in names:
            if command == "add_subdirectory":
                # One that is missed here is run later, as a project of its own.
                found = self._paths.folders(name, self._folder.path)
            else:
                is_a_module = "." not in posixpath.basename(name)
                found = self._paths.meant(f"{name}.cmake" if is_a_module else name, self._folder.path)
            for path in found:
                is_sure = len(found) == 1 and MARK not in name
                entered = when if is_sure else self._logic.both(when, self._variables.either_way())
                if command == "add_subdirectory":
                    self._enter_folder(path, entered, place)
                elif path.endswith((".cmake", ".txt")):
                    self._enter_file(path, entered, place)

    def _open_block(
        self, kind: str, path: str, head: Statement, arguments: list[Value], when: Condition
    ) -> None:
        variables = self._variables
        if kind in ("function", "macro"):
            name, *parameters = [only_text(argument) for argument in arguments] or [""]
            self._routines.define(name.lower(), Routine(path, head, parameters, kind == "macro", when))
        elif kind == "foreach" and arguments:
            self._loop(path, head, only_text(arguments[0]), self._turns(arguments[1:], when), when)
        else:
            self._loop(
                path, head, "", variables.anything(self._logic.both(when, variables.either_way())), when
            )

    def _turns(self, arguments: list[Value], when: Condition) -> Value:
        variables, words = self._variables, [only_text(argument) for argument in arguments]
        if "RANGE" in words[:1] or "ZIP_LISTS" in words:
            return variables.anything(when)
        if words[:1] != ["IN"]:
            return flat(arguments)
        turns: Value = []
        keyword = ""
        for word, argument in zip(words[1:], arguments[1:], strict=True):
            if word in ("LISTS", "ITEMS"):
                keyword = word
            elif keyword == "LISTS":
                turns += [item for name in argument for item in variables.get(name.text, name.when)]
            else:
                turns += argument
        return turns

    def _loop(self, path: str, head: Statement, variable: str, turns: Value, entered: Condition) -> None:
        variables = self._variables
        outer = variables.scope.variables.get(variable, [])
        self._exits.append(_Exit(is_a_loop=True))
        if len(turns) > _MAX_TURNS:
            # One turn for all items: the variable is then a list, of which nothing is sure but its names.
            variables.scope.variables[variable] = turns
            self._exits.append(_Exit(is_a_loop=True))
            self._block(path, head.body, self._logic.both(entered, variables.either_way()))
            self._exits.pop()
            turns = []
        for text, when in turns:
            # A list that is not known may be empty.
            when = self._logic.both(when, variables.either_way()) if text.startswith(MARK) else when
            self._know(variable, text)
            self._exits.append(_Exit(is_a_loop=True))
            self._block(path, head.body, when)
            self._exits.pop()
        self._exits.pop()
        variables.scope.variables[variable] = outer

    def _call(self, name: str, routine: Routine, given: Value, when: Condition) -> None:
        if not when:
            return
        bound = self._routines.bound(routine.parameters, self._variables.within(given, when), when)
        if not routine.is_macro:
            with self._new_scope(when):
                self._variables.scope.variables |= bound
                self._body(name, routine.path, routine.head.body, when)
            return
        variables = self._variables.scope.variables
        outer = {key: variables.pop(key) for key in bound if key in variables}
        variables |= bound
        self._body(name, routine.path, routine.head.body, when, is_macro=True)
        for key in bound:
            variables.pop(key, None)
        variables |= outer


def _nested(items: list[OutlineItem]) -> list[OutlineItem]:
    """Moves the commands of each function, macro and loop into the body of its first line."""
    blocks: list[list[OutlineItem]] = [[]]
    for item in items:
        if isinstance(item, Conditional):
            for head in item.heads:
                head.body = _nested(head.body)
            blocks[-1].append(item)
            continue
        command = command_of(item)
        if command.startswith("end") and command.removeprefix("end") in _BLOCKS and len(blocks) > 1:
            blocks.pop()
            continue
        blocks[-1].append(item)
        if command in _BLOCKS:
            blocks.append(item.body)
    return blocks[0]
