"""Welch's t-test, which does not assume that two runs are equally noisy."""

import math
from typing import NamedTuple


class Sample(NamedTuple):
    steps: int
    mean: float
    variance: float


def p_value(before: Sample, after: Sample) -> float:
    """Return the chance that noise alone puts two means this far apart. Each needs two steps."""
    first, second = before.variance / before.steps, after.variance / after.steps
    if not (noise := first + second):
        return float(before.mean == after.mean)
    freedom = noise**2 / (first**2 / (before.steps - 1) + second**2 / (after.steps - 1))
    return t_tails((after.mean - before.mean) / math.sqrt(noise), freedom)


def t_tails(t: float, freedom: float) -> float:
    """Return the two-sided tail of Student's t.

    >>> round(t_tails(2.228, 10), 4), round(t_tails(1, 1), 4), t_tails(0, 5)
    (0.05, 0.5, 1.0)
    """
    return _incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5)


def _incomplete_beta(x: float, a: float, b: float) -> float:
    if x <= 0:
        return 0.0
    if x > (a + 1) / (a + b + 2):
        # The series converges quickly only below the distribution's middle.
        return 1 - _incomplete_beta(1 - x, b, a)
    total = term = 1.0
    n = 0
    while term > 1e-15 * total:
        term *= x * (a + b + n) / (a + 1 + n)
        total += term
        n += 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * total / a
