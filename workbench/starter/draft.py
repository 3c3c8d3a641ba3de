"""A suite as `init` proposes it."""

import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.runtimes.recipes import package_name
from workbench.starter.toolkits import Toolkit


class Line(NamedTuple):
    text: str
    """Shell code, in which the project's own words are quoted already."""
    note: str = ""


@dataclass
class Draft:
    toolkit: Toolkit
    system: str
    """Such as `CMake`."""
    sources: list[str]
    """The files that this build may compile."""
    build_text: str = ""
    """That of its build files."""
    uses_toolkit: bool = False
    """Whether the build was seen to reach the toolkit's compiler."""
    packages: dict[str, str] = field(default_factory=dict)
    """Each with what called for it."""
    pip: dict[str, str] = field(default_factory=dict)
    build: list[Line] = field(default_factory=list)
    test: str | None = None
    exit_code_test: str | None = None
    download: str | None = None
    """What makes the build use the network."""
    fixed_architectures: set[str] = field(default_factory=set)
    """Those that it compiles for whatever it is told."""
    doubts: list[str] = field(default_factory=list)
    """What the user may have to settle before it builds."""

    def add_package(self, spec: str, why: str) -> None:
        if package_name(spec) not in map(package_name, self.packages):
            self.packages[spec] = why

    def export_architecture(self) -> None:
        if export := self.toolkit.arch_export:
            self.build.append(Line(f"export {export}", "guessed: no setting for this was found"))

    def add_command(self, command: str, options: list[Line]) -> None:
        """Options with notes go into an array, where each can have a comment."""
        if not any(option.note for option in options):
            self.build.append(Line(" ".join([command, *(option.text for option in options)])))
            return
        self.add_options(options)
        self.build.append(Line(f'{command} "${{options[@]}}"'))

    def add_options(self, options: list[Line]) -> None:
        indented = [Line(f"  {option.text}", option.note) for option in options]
        self.build += [Line("options=("), *indented, Line(")")]


def path_word(folder: str) -> str:
    """No program takes it for an option."""
    return shlex.quote(f"./{folder}" if folder else ".")
