"""A CMake command with its place: the folder that runs it, and the conditions that it stands under."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from workbench.branches.scripts.outline import Conditional, Statement, cmake_words


class Choice(NamedTuple):
    """One arm of a conditional. An `else` that is not written has the index after the last head."""

    path: str
    conditional: Conditional
    arm: int


@dataclass(eq=False)
class Command:
    path: str
    statement: Statement
    folder: str = ""
    """That of the `CMakeLists.txt` which is being run."""
    choices: tuple[Choice, ...] = ()
    """The arms around it and around the includes that lead to it, back to that `CMakeLists.txt`."""
    runs_once: bool = True
    """False in a function or a loop, and wherever else `folder` and `choices` may tell only a part."""
    gates: frozenset[Choice | Statement] = frozenset()
    """What else may keep it from running: the arms around each `add_subdirectory`, and earlier `return`s."""

    @cached_property
    def name(self) -> str:
        return re.split(r"\W", self.statement.code, maxsplit=1)[0].lower()

    @cached_property
    def arguments(self) -> list[str]:
        """Without their quotes."""
        return [word.strip('"') for word in cmake_words(self.statement.code)[2:-1]]

    @property
    def subject(self) -> str:
        return self.arguments[0] if self.arguments else ""

    @property
    def needs(self) -> set[Choice | Statement]:
        """It runs whenever a command does that needs all of these."""
        return {*self.choices, *self.gates}

    def excludes(self, other: "Command") -> bool:
        """Whether the two stand in different arms of one conditional."""
        arms = {choice.conditional: choice.arm for choice in self.choices}
        return any(arms.get(choice.conditional, choice.arm) != choice.arm for choice in other.choices)
