"""Few rows that still hold every pair of values."""

import random
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import TypeVar

_Value = TypeVar("_Value", bound=Hashable)
_Choice = tuple[str, _Value]


def pairwise(
    axes: Mapping[str, Sequence[_Value]],
    allowed: Callable[[Mapping[str, _Value]], bool] = lambda row: True,
    seed: int = 0,
) -> list[dict[str, _Value]]:
    """Rows in which any two values of two axes meet, unless no allowed row holds both.

    `allowed` sees whole rows. The same arguments always give the same rows.
    """
    choices = [(axis, value) for axis, values in axes.items() for value in values]
    pairs: list[tuple[_Choice[_Value], ...]] = [(x, y) for x, y in combinations(choices, 2) if x[0] != y[0]]
    if len(axes) == 1:
        pairs = [(choice,) for choice in choices]
    random.Random(seed).shuffle(pairs)
    # Pairs of the longest axes are the hardest to fit in later.
    pairs.sort(key=lambda pair: -sum(len(axes[axis]) for axis, _ in pair))
    met: dict[_Choice[_Value], set[_Choice[_Value]]] = {choice: set() for choice in choices}

    def completions(row: dict[str, _Value]) -> Iterator[dict[str, _Value]]:
        """The ones that bring the most new pairs come first."""
        axis = next((axis for axis in axes if axis not in row), None)
        if axis is None:
            yield {axis: row[axis] for axis in axes}
            return
        known = {value: met[axis, value] for value in axes[axis]}
        for value in sorted(known, key=lambda v: (len(known[v].intersection(row.items())), len(known[v]))):
            yield from completions({**row, axis: value})

    rows = []
    for pair in pairs:
        if pair[-1] not in met[pair[0]] and (row := next(filter(allowed, completions(dict(pair))), None)):
            rows.append(row)
            for choice in row.items():
                met[choice].update(row.items())
    return rows
