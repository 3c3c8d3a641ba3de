"""The statements of a script that are left once its tests of versions are decided."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from workbench.branches.configurations import Mask
from workbench.branches.proof.lines import Line
from workbench.branches.scripts.outline import Conditional, OutlineItem, Statement


class Decider(Protocol):
    """Reads one version of a script as one configuration would."""

    @property
    def drops_empty_arms(self) -> bool:
        """Whether a condition does nothing but choose an arm."""

    def condition(self, head: Statement) -> bool | str:
        """Its value, or what is left of it."""

    def effects(self, statement: Statement) -> list[str]:
        """What to compare in its place; nothing if it has no effect."""

    def obstacle(self, statement: Statement) -> str | None:
        """Why a test of a version in it is not decided."""


class Reading(NamedTuple):
    label: str
    unmentioned: Mask
    """Not 0 if it is on a platform that `[support]` does not mention."""
    deciders: tuple[Decider, Decider]


def specialised(items: list[OutlineItem], decider: Decider, depth: int = 0) -> Iterator[Line]:
    """Each text begins with its depth."""
    for item in items:
        if isinstance(item, Conditional):
            yield from _specialised_arms(item, decider, depth)
        else:
            yield from ((item.line, f"{depth} {effect}") for effect in decider.effects(item))
            yield from specialised(item.body, decider, depth + 1)


def _specialised_arms(conditional: Conditional, decider: Decider, depth: int) -> Iterator[Line]:
    arms: list[list[Line]] = []
    for head in conditional.heads:
        value = decider.condition(head) if head.condition else True
        if value is False:
            continue
        if value is True and not arms:
            yield from specialised(head.body, decider, depth)
            return
        test = "else" if value is True else f"{'elif' if arms else 'if'} {value}"
        arms.append([(head.line, f"{depth} {test}"), *specialised(head.body, decider, depth + 1)])
        if value is True:
            break
    while decider.drops_empty_arms and arms and len(arms[-1]) == 1:
        arms.pop()
    for arm in arms:
        yield from arm
