"""Results whose pattern the library computes, as libraries and their faults return them."""

import numpy as np
import pytest
from scipy import sparse

from workbench.suites.sparse.arena import Arena
from workbench.suites.sparse.case import Case
from workbench.suites.sparse.judge import Check, Wrong, require_untouched
from workbench.suites.sparse.layout import place
from workbench.suites.sparse.oracle import Expected

PATTERN = sparse.csr_array(([1.0, 2.0, 0.0], [0, 2, 1], [0, 2, 3]), shape=(2, 3))


def judge(offsets, indices, values, nnz):
    arena = Arena()
    placed = place(arena, Case("spgemm", "csr", "f64", "x"), "c", [PATTERN], blank=True)
    image = arena.image()
    for region, content in zip(arena.regions, (offsets, indices, values), strict=True):
        region.view(image)[0, : len(content)] = content
    Check(placed, [Expected(PATTERN.data, np.zeros(3), PATTERN)], computes_pattern=True).judge(image, nnz)


@pytest.mark.parametrize(
    "result",
    [([0, 2, 3], [2, 0, 1], [2, 1, 0], 3), ([0, 2, 2], [0, 2], [1, 2], 2)],
    ids=["unsorted", "zero left out"],
)
def test_freedoms_of_a_library_are_accepted(result):
    judge(*result)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (([0, 1, 2], [0, 1], [1, 0], 2), r"c\[0, 2\] is 0.0, not 2.0"),
        (([0, 2, 3], [0, 2, 0], [1, 2, 0], 3), r"an entry at \[1, 0\]"),
        (([0, 3, 3], [0, 2, 2], [1, 1, 1], 3), "stored twice"),
        (([0, 2, 3], [0, 3, 1], [1, 2, 0], 3), "outside the matrix"),
        (([0, 9, 3], [0, 2, 1], [1, 2, 0], 3), "offsets"),
        (([], [], [], 0), "offsets"),
        (([0, 2, 3], [0, 2, 1], [1, 2, 0], 4), "counts 4 entries"),
        (([0, 2, 3], [0, 2, 1], [1, 2], 3), r"c\[1, 1\]"),
    ],
)
def test_a_wrong_pattern_is_named(result, cause):
    with pytest.raises(Wrong, match=cause):
        judge(*result)


@pytest.mark.parametrize(("element", "cause"), [(-1, "8 bytes before the start of c"), (2, "padding of c")])
def test_a_stray_write_is_located(element, cause):
    arena = Arena()
    place(arena, Case("spmm", "csr", "f64", "x", padded=True), "c", [np.zeros((2, 2))])
    before, after = arena.image(), arena.image()
    after.view(np.float64)[arena.regions[0].offset // 8 + element] = 0
    with pytest.raises(Wrong, match=cause):
        require_untouched(before, after, arena.regions, arena.regions)
