"""Fewer cells for pull requests."""

import itertools
from collections.abc import Hashable, Iterator, Sequence

from packaging.version import Version

from workbench.matrix.axes import axes_of
from workbench.matrix.model import Cell
from workbench.vendors import VENDORS


def reduce_pairwise(cells: Sequence[Cell]) -> list[Cell]:
    """Keep every pair of axis values that the matrix has, and each vendor's oldest and newest release."""
    axes = sorted({axis for cell in cells for axis in axes_of(cell)})
    pairs = [_pairs(cell, axes) for cell in cells]
    uncovered = set().union(*pairs)
    kept: set[int] = set()

    def keep_best(candidates: Sequence[int]) -> None:
        best = max(candidates, key=lambda index: len(pairs[index] & uncovered))
        kept.add(best)
        uncovered.difference_update(pairs[best])

    for candidates in _oldest_and_newest(cells):
        keep_best(candidates)
    while uncovered:
        keep_best(range(len(cells)))
    return [cell for index, cell in enumerate(cells) if index in kept]


def _pairs(cell: Cell, axes: Sequence[str]) -> set[Hashable]:
    """To have no value on one of `axes` counts as a value."""
    own = axes_of(cell)
    values = (cell.toolchain.version, cell.suite, cell.device, *map(own.get, axes))
    return {(cell.toolchain.vendor, pair) for pair in itertools.combinations(enumerate(values), 2)}


def _oldest_and_newest(cells: Sequence[Cell]) -> Iterator[list[int]]:
    for vendor in VENDORS:
        releases = {
            index: Version(cell.toolchain.version)
            for index, cell in enumerate(cells)
            if cell.toolchain.vendor == vendor and cell.toolchain.release
        }
        for end in sorted({min(releases.values()), max(releases.values())}) if releases else ():
            yield [index for index, version in releases.items() if version == end]
