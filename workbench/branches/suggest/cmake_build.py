"""What a CMake project compiles, and with which macros, in each of its builds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.branches.logic import Condition
from workbench.branches.suggest.cmake_values import Value, Variables


class Folder:
    """One that CMake enters. It begins with the macros that its parent has by then."""

    def __init__(self, path: str, when: Condition, place: str, parent: "Folder | None" = None) -> None:
        self.path, self.when, self.place = path, when, place
        self.flags: list[Flag] = list(parent.flags) if parent else []
        self.options: list[Flag] = list(parent.options) if parent else []
        """Unlike `flags`, these reach only the targets that are made after them."""


class Flag(NamedTuple):
    """A `-D`."""

    name: str
    value: str
    when: Condition
    place: str


class Mention(NamedTuple):
    """A file is given to a command, which may compile it or a copy of it."""

    when: Condition
    place: str
    folder: Folder
    target: str | None


class ToolkitUse(NamedTuple):
    when: Condition
    place: str


class Link(NamedTuple):
    library: str
    when: Condition
    is_passed_on: bool


class TemplateValue(NamedTuple):
    """What a variable holds when a template is filled in."""

    value: Value
    when: Condition
    place: str


@dataclass
class CMakeBuild:
    variables: Variables
    folders: list[Folder] = field(default_factory=list)
    scripts: dict[str, list[Mention]] = field(default_factory=dict)
    """The CMake files that run."""
    unfinished: set[str] = field(default_factory=set)
    """Those of them that were too large to follow to their end."""
    files: dict[str, list[Mention]] = field(default_factory=dict)
    toolkits: dict[str, list[ToolkitUse]] = field(default_factory=dict)
    """By platform."""
    failures: list[Condition] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    """All that may reach a compiler. A name may have unknown text in it."""
    own_flags: dict[str, list[Flag]] = field(default_factory=dict)
    """By target."""
    homes: dict[str, list[tuple[Folder, Condition]]] = field(default_factory=dict)
    """Where each target is made. It gets that folder's flags, wherever its sources are added."""
    exported_flags: dict[str, list[Flag]] = field(default_factory=dict)
    links: dict[str, list[Link]] = field(default_factory=dict)
    templates: dict[tuple[str, str], list[TemplateValue]] = field(default_factory=dict)
    """By template and variable."""
