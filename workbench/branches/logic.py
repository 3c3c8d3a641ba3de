"""Conditions over configurations and unknowns, as a decision diagram.

An inner node asks about one unknown; a leaf is the set of configurations in which the condition holds.
Equal conditions are the same object, and the impossible one is 0.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from workbench.branches.configurations import Mask

MAX_STEPS = 20_000


class TooHard(Exception):
    """A condition cannot be decided; the message says why."""


@dataclass(frozen=True)
class Unknown:
    """A fact that neither the tree nor the configuration gives."""

    text: str
    remedy: str | None = None
    """What would show that it is true. None for what really varies, like a project's option."""


@dataclass(eq=False, slots=True)
class DecisionNode:
    rank: int
    """Every path asks about the unknowns in this order, which gives each condition just one diagram."""
    unknown: Unknown
    no: "Condition"
    yes: "Condition"


Condition: TypeAlias = Mask | DecisionNode


class Logic:
    """Makes and combines conditions. It remembers every result, so use one for a whole project."""

    def __init__(self, everything: Mask, newest_first: bool = False) -> None:
        """`newest_first` keeps it cheap to add a new unknown to a long condition."""
        self._direction = -1 if newest_first else 1
        self.true = everything
        self._ranks: dict[Unknown, int] = {}
        self._nodes: dict[tuple[int, Condition, Condition], DecisionNode] = {}
        self._conjunctions: dict[tuple[Condition, Condition], Condition] = {}
        self._negations: dict[DecisionNode, Condition] = {}
        self._possible: dict[DecisionNode, Mask] = {}
        self._steps = 0

    @property
    def effort(self) -> int:
        """How many results it remembers, which measures the work so far."""
        return len(self._conjunctions)

    def unknown(self, text: str, remedy: str | None = None) -> Condition:
        unknown = Unknown(text, remedy)
        rank = self._ranks.setdefault(unknown, self._direction * len(self._ranks))
        return self._node(rank, unknown, 0, self.true)

    def both(self, left: Condition, right: Condition) -> Condition:
        self._steps = 0
        return self._both(left, right)

    def either(self, left: Condition, right: Condition) -> Condition:
        if isinstance(left, int) and isinstance(right, int):
            return left | right
        return self.negate(self.both(self.negate(left), self.negate(right)))

    def without(self, left: Condition, right: Condition) -> Condition:
        return self.both(left, self.negate(right))

    def differ(self, left: Condition, right: Condition) -> Condition:
        return self.either(self.without(left, right), self.without(right, left))

    def negate(self, condition: Condition) -> Condition:
        if isinstance(condition, int):
            return self.true ^ condition
        if condition not in self._negations:
            no, yes = self.negate(condition.no), self.negate(condition.yes)
            self._negations[condition] = self._node(condition.rank, condition.unknown, no, yes)
        return self._negations[condition]

    def possible(self, condition: Condition) -> Mask:
        """The configurations in which it holds for some value of the unknowns."""
        if isinstance(condition, int):
            return condition
        if condition not in self._possible:
            self._possible[condition] = self.possible(condition.no) | self.possible(condition.yes)
        return self._possible[condition]

    def possible_if(self, condition: Condition, assumed: Callable[[Unknown], bool]) -> Mask:
        """Like `possible`, where the assumed unknowns are true."""
        seen: dict[Condition, Mask] = {}

        def visit(node: Condition) -> Mask:
            if isinstance(node, int):
                return node
            if node not in seen:
                seen[node] = visit(node.yes)
                if not assumed(node.unknown):
                    seen[node] |= visit(node.no)
            return seen[node]

        return visit(condition)

    def somewhere(self, condition: Condition, among: Mask) -> Condition:
        """The values of the unknowns for which it holds in at least one of these configurations."""
        seen: dict[Condition, Condition] = {}

        def visit(node: Condition) -> Condition:
            if isinstance(node, int):
                return self.true if node & among else 0
            if node not in seen:
                seen[node] = self._node(node.rank, node.unknown, visit(node.no), visit(node.yes))
            return seen[node]

        return visit(condition)

    def unknowns(self, condition: Condition) -> Iterator[Unknown]:
        seen, waiting = set(), [condition]
        while waiting:
            node = waiting.pop()
            if isinstance(node, DecisionNode) and node not in seen:
                seen.add(node)
                waiting += (node.no, node.yes)
                yield node.unknown

    def _both(self, left: Condition, right: Condition) -> Condition:
        if isinstance(left, int):
            if isinstance(right, int):
                return left & right
            left, right = right, left
        if not right or left is right:
            return right
        if right == self.true:
            return left
        if isinstance(right, DecisionNode) and right.rank < left.rank:
            left, right = right, left
        found = self._conjunctions.get((left, right))
        if found is None:
            self._steps += 1
            if self._steps > MAX_STEPS:
                raise TooHard("it has too many unknowns to decide")
            # `left` asks the earlier question. `right` either asks the same one or does not depend on it.
            no = yes = right
            if isinstance(right, DecisionNode) and right.rank == left.rank:
                no, yes = right.no, right.yes
            found = self._node(left.rank, left.unknown, self._both(left.no, no), self._both(left.yes, yes))
            self._conjunctions[left, right] = found
        return found

    def _node(self, rank: int, unknown: Unknown, no: Condition, yes: Condition) -> Condition:
        if no == yes:
            return no
        key = (rank, no, yes)
        if key not in self._nodes:
            self._nodes[key] = DecisionNode(rank, unknown, no, yes)
        return self._nodes[key]
