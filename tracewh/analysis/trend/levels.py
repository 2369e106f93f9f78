"""Find where a series of step times moves to another level, and stays there."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median

from tracewh.analysis.diff.welch import t_tails

LEAST_CHANGE = 0.01
# The chance of marking any run of a series that is only noise.
FALSE_ALARM = 0.01
LEAST_RUNS = 2
_OUTLIER_SIGMAS = 4
_LEAST_NOISE = 1e-6


def changes(times: Sequence[float]) -> list[int]:
    """Return the place of the first run of each new level.

    >>> changes([100, 101, 99, 100, 130, 100, 101, 110, 111, 109, 110])
    [7]
    >>> changes([100, 101, 100, 99, 100, 101, 100, 99, 113, 126, 139])
    [8]
    """
    if len(times) < 2 * LEAST_RUNS:
        return []
    values = _without_spikes([math.log(time) for time in times])
    bounds = _best_division(values)
    while weakest := _weakest(values, bounds):
        bounds.remove(weakest)
    for at in range(1, len(bounds) - 1):
        bounds[at] = _earliest(values, *bounds[at - 1 : at + 2])
    return bounds[1:-1]


def _earliest(values: list[float], start: int, bound: int, end: int) -> int:
    """Where a change takes several runs, the first of them to leave the old level is the one."""
    level = median(values[start:bound])
    way = math.copysign(1, median(values[bound:end]) - level)
    far = max(_OUTLIER_SIGMAS * noise(values), LEAST_CHANGE)
    while bound - start > LEAST_RUNS and way * (values[bound - 1] - level) > far:
        bound -= 1
    return bound


def noise(values: Sequence[float]) -> float:
    """Estimate the standard deviation from neighbours, of which few straddle a change."""
    return max(median(abs(b - a) for a, b in pairwise(values)) / 0.954, _LEAST_NOISE)


def _without_spikes(values: list[float]) -> list[float]:
    """One odd run is no level. It takes the value of the neighbour that it is nearer to."""
    far, kept = _OUTLIER_SIGMAS * noise(values), list(values)
    for at, value in enumerate(values):
        beside = values[max(at - 1, 0) : at] + values[at + 1 : at + 2]
        nearest = min(max(value, min(beside)), max(beside))
        kept[at] = nearest if abs(value - nearest) > far else value
    return kept


def _best_division(values: list[float]) -> list[int]:
    """Return the bounds of the levels that fit best, where each must pay for itself."""
    price = 3 * math.log(len(values)) * noise(values) ** 2
    sums = [0.0]
    for value in values:
        sums.append(sums[-1] + value - values[0])
    # For each length of the series, its least cost and where its last level begins.
    best = [(0.0, 0)] + [(math.inf, 0)] * len(values)
    for end in range(LEAST_RUNS, len(values) + 1):
        best[end] = min(
            (best[start][0] + price - (sums[end] - sums[start]) ** 2 / (end - start), start)
            for start in range(end - LEAST_RUNS + 1)
        )
    bounds = [len(values)]
    while bounds[0]:
        bounds.insert(0, best[bounds[0]][1])
    return bounds


def _weakest(values: list[float], bounds: list[int]) -> int | None:
    """Return the least sure of the bounds that fail a t-test, or are too small to matter."""
    levels = [values[start:end] for start, end in pairwise(bounds)]
    means = list(map(fmean, levels))
    freedom = len(values) - len(levels)
    squares = sum((v - mean) ** 2 for level, mean in zip(levels, means, strict=True) for v in level)
    spread = max(math.sqrt(squares / freedom), _LEAST_NOISE)
    failing = []
    for at in range(1, len(levels)):
        step = abs(means[at] - means[at - 1])
        t = step / spread / math.sqrt(1 / len(levels[at - 1]) + 1 / len(levels[at]))
        if step < LEAST_CHANGE or t_tails(t, freedom) > FALSE_ALARM / len(values):
            failing.append((t, bounds[at]))
    return min(failing)[1] if failing else None
