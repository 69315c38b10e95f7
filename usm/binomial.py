"""Exact binomial tests and bounds. SciPy has them too, but would be a third of a light install."""

import math

import numpy as np

_HALVINGS = 50


def chance_of_at_least(right: int, count: int, share: float) -> float:
    """The chance of `right` or more successes in `count` trials, for a `share` inside (0, 1)."""
    failures = np.arange(count - right + 1)
    log_ways = np.append(0, np.log((count - failures[:-1]) / failures[1:]).cumsum())
    log_chances = (count - failures) * math.log(share) + failures * math.log1p(-share)
    return float(np.exp(log_ways + log_chances).sum())


def least_share(right: int, count: int, error: float) -> float:
    """The one-sided Clopper-Pearson bound: the share that makes so many successes this unlikely."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_too_low = chance_of_at_least(right, count, middle) < error
        low, high = (middle, high) if is_too_low else (low, middle)
    return low
