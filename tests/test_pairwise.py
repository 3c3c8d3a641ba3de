from itertools import combinations, product

from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.suites.sparse.pairwise import pairwise


def pairs(rows):
    return {pair for row in rows for size in (1, 2) for pair in combinations(row.items(), size)}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=5), st.integers(2, 9), st.integers(0, 99))
def test_every_pair_of_an_allowed_row_is_met(lengths, modulus, seed):
    axes = {f"axis{number}": range(length) for number, length in enumerate(lengths)}

    def allowed(row):
        return sum(row.values()) % modulus != 1

    everything = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    rows = pairwise(axes, allowed, seed)

    assert all(map(allowed, rows))
    assert pairs(rows) == pairs(filter(allowed, everything))
    assert rows == pairwise(axes, allowed, seed)


def test_ten_axes_of_three_need_few_rows():
    assert len(pairwise({str(axis): "abc" for axis in range(10)})) <= 24
