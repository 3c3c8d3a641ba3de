"""A trial is the macros that are defined before a file's first line. A family's trials share a toolkit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from workbench.branches.proof.operands import OpenOperand
from workbench.branches.source import Definition

Macros = tuple[tuple[str, Definition], ...]
FORCING = "forcing"
"""Among a trial's picks, says that its open operands are forced, and not evaluated."""


class PreprocessorTrial(NamedTuple):
    macros: Macros
    configuration: str
    doubt: str | None
    """Why it may not be a configuration that the project really has."""


class MacroChoice(NamedTuple):
    """One alternative for one or more macros. A trial is a choice for the toolkit and for each unknown."""

    macros: Macros = ()
    note: str = ""
    doubt: str | None = None
    guessed: frozenset[str] = frozenset()
    """The macros that could have had any value, and were given one."""


def number(value: int | str) -> Definition:
    return Definition(None, (f"({value})" if str(value).startswith("-") else str(value),))


@dataclass(frozen=True)
class TrialFamily:
    """`picks` gives the index of each unknown's choice; one that it lacks takes its first."""

    label: str
    fixed: tuple[MacroChoice, ...]
    unknowns: Mapping[str, list[MacroChoice]]
    operands: Mapping[str, OpenOperand]
    """By their switches."""

    def trial(self, picks: Mapping[str, int]) -> PreprocessorTrial:
        choices = [*self.fixed, *(options[picks.get(name, 0)] for name, options in self.unknowns.items())]
        if picks.get(FORCING):
            choices += [
                self._forced(switch, picks) for switch in self.operands if self.is_open(switch, picks)
            ]
        notes = ", ".join(choice.note for choice in choices if choice.note)
        return PreprocessorTrial(
            tuple(macro for choice in choices for macro in choice.macros),
            f"{self.label} with {notes}" if notes else self.label,
            next((choice.doubt for choice in choices if choice.doubt), None),
        )

    def alternatives(self, name: str, picks: Mapping[str, int]) -> int:
        if name in self.operands:
            return 2 if picks.get(FORCING) and self.is_open(name, picks) else 1
        return len(self.unknowns.get(name, ()))

    def is_open(self, switch: str, picks: Mapping[str, int]) -> bool:
        """Whether that operand computes with a guessed value."""
        names = self.operands[switch].unknowns
        picked = [self.unknowns[name][picks.get(name, 0)] for name in names if name in self.unknowns]
        return any(choice.guessed & names for choice in (*self.fixed, *picked))

    def _forced(self, switch: str, picks: Mapping[str, int]) -> MacroChoice:
        text = self.operands[switch].text[:80]
        doubt = f"that rests on `{text}`, which the values that were tried do not settle"
        return MacroChoice(((switch, number(1 - picks.get(switch, 0))),), doubt=doubt)
