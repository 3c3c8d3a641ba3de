"""How far one sample lies above another. The values are logarithms of times, one for each launch.

No one test is strong on every kind of noise. Means are best on normal or two-mode noise and on a handful of
launches; ranks on heavy tails; ranks that ignore the order of the slowest launches when outliers are
common. So all are asked, and they share the permitted error.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

LogTimes = NDArray[np.float64]
_FAST_SHARE = 0.6
_MOST_FOR_EXACT_RANKS = 160


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float


def interval(baseline: LogTimes, candidate: LogTimes, risk: float, resolution: float) -> Interval:
    """Each bound is wrong with probability `risk` at most, and is `resolution` or more from the estimate."""
    both = (_by_means(baseline, candidate, risk / 2), _by_ranks(baseline, candidate, risk / 2))
    # When only some launches slow down, the two measure different things. The worse news stands.
    shown = max(test.estimate if test.low > 0 else -math.inf for test in both)
    highs = (test.high for test in both if test.high >= shown)
    low, high = sorted((max(test.low for test in both), min(highs)))
    estimate = min(max(min(both, key=lambda test: test.high - test.low).estimate, low), high)
    return Interval(estimate, min(low, estimate - resolution), max(high, estimate + resolution))


def chance_of_rise(baseline: LogTimes, candidate: LogTimes, resolution: float) -> float:
    """The one-sided p-value against "the candidate is no slower"."""
    difference, error, freedom = _welch(baseline, candidate)
    chances = [float(special.stdtr(freedom, -difference / math.hypot(error, resolution / 2)))]
    total = len(baseline) + len(candidate)
    for ranks in (total, math.ceil(_FAST_SHARE * total)):
        wins = np.count_nonzero(_gaps(baseline, candidate, ranks) > 0)
        chances.append(float(_chance_of_wins(len(baseline), len(candidate), ranks)[wins]))
    return min(1.0, len(chances) * min(chances))


def _welch(baseline: LogTimes, candidate: LogTimes) -> tuple[float, float, float]:
    """The difference of the means, its standard error and its degrees of freedom."""
    # A coarse timer can give every launch the same time.
    parts = [(float(side.var(ddof=1)) / len(side) + 1e-30, len(side) - 1) for side in (baseline, candidate)]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return float(candidate.mean() - baseline.mean()), math.sqrt(variance), freedom


def _by_means(baseline: LogTimes, candidate: LogTimes, risk: float) -> Interval:
    difference, error, freedom = _welch(baseline, candidate)
    margin = error * float(special.stdtrit(freedom, 1 - risk))
    return Interval(difference, difference - margin, difference + margin)


def _by_ranks(baseline: LogTimes, candidate: LogTimes, risk: float) -> Interval:
    """Hodges and Lehmann's estimate, with the interval of the Mann–Whitney test."""
    ranks = len(baseline) + len(candidate)
    gaps = np.sort(_gaps(baseline, candidate, ranks))
    estimate = float(gaps[(len(gaps) - 1) // 2] + gaps[len(gaps) // 2]) / 2
    beyond = np.count_nonzero(_chance_of_wins(len(baseline), len(candidate), ranks) <= risk)
    if not beyond:
        return Interval(estimate, -math.inf, math.inf)
    return Interval(estimate, float(gaps[beyond - 1]), float(gaps[-beyond]))


def _gaps(baseline: LogTimes, candidate: LogTimes, ranks: int) -> LogTimes:
    """Candidate minus baseline, for the pairs that can swap places among the `ranks` fastest launches."""
    places = np.add.outer(np.arange(len(candidate)), np.arange(len(baseline))) + 2
    gaps: LogTimes = np.subtract.outer(np.sort(candidate), np.sort(baseline))[places <= ranks]
    return gaps


@cache
def _chance_of_wins(baselines: int, candidates: int, ranks: int) -> LogTimes:
    """Entry k is the chance of k or more positive gaps when the two sides do not differ."""
    total = baselines + candidates
    scores = np.minimum(np.arange(1, total + 1), ranks)
    # The count of positive gaps is the sum of the candidates' scores, less its smallest possible value.
    least, most = int(scores[:candidates].sum()), int(scores[baselines:].sum())
    if total > _MOST_FOR_EXACT_RANKS:
        spread = math.sqrt(baselines * candidates * scores.var(ddof=1) / total)
        return special.ndtr((candidates * float(scores.mean()) + 0.5 - np.arange(least, most + 1.0)) / spread)
    ways = np.zeros((candidates + 1, most + 1))
    ways[0, 0] = 1
    for score in scores:
        ways[1:, score:] += ways[:-1, :-score]
    at_least: LogTimes = np.cumsum(ways[candidates, least:][::-1])[::-1]
    return at_least / math.comb(total, candidates)
