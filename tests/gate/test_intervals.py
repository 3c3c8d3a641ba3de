import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from workbench.gate import intervals

SIDES = st.lists(st.floats(-20, 5), min_size=3, max_size=12).map(np.array)


@pytest.mark.parametrize("sizes", [(15, 15), (6, 11), (90, 90)])
def test_rank_chances_match_scipy(sizes):
    chance = np.random.default_rng(0)
    old, new = chance.normal(0, 1, sizes[0]), chance.normal(0.3, 1, sizes[1])
    expected = stats.mannwhitneyu(
        new, old, alternative="greater", method="exact" if sizes[0] < 50 else "asymptotic"
    )
    assert intervals._chance_of_wins(*sizes, sum(sizes))[int(expected.statistic)] == pytest.approx(
        expected.pvalue
    )


@pytest.mark.parametrize("sizes", [(5, 4), (3, 6), (7, 2)])
def test_capped_rank_chances_match_a_count_of_every_order(sizes):
    places = np.arange(9.0)
    wins = np.array(
        [
            np.count_nonzero(intervals._gaps(np.delete(places, new), places[list(new)], 6) > 0)
            for new in itertools.combinations(range(9), sizes[1])
        ]
    )
    assert intervals._chance_of_wins(*sizes, 6) == pytest.approx(
        [np.mean(wins >= k) for k in range(wins.max() + 1)]
    )


def test_few_launches_get_welchs_interval():
    old, new = np.array([1.0, 1.3, 0.9]), np.array([2.0, 2.1, 2.9])
    found = intervals.interval(old, new, risk=0.05, resolution=0)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    )


@given(SIDES, SIDES)
def test_the_interval_surrounds_its_estimate(old, new):
    found = intervals.interval(old, new, risk=0.045, resolution=0.005)
    assert -np.inf < found.low < found.estimate < found.high < np.inf


@given(SIDES, SIDES, st.floats(0.01, 3))
def test_a_side_is_never_slower_than_itself_or_than_a_slower_one(old, new, gain):
    assert intervals.chance_of_rise(old, old, 0.005) > 0.3
    assert (
        intervals.chance_of_rise(old, new - gain, 0.005) >= intervals.chance_of_rise(old, new, 0.005) - 1e-9
    )
