"""Ends a problem's dropout passes once its variance is clearly on one side of beta."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from usm.config.settings import SelectionSettings
from usm.method.selection import beta_for
from usm.method.strategies import Numbers

Draw = Callable[[int, NDArray[np.int64]], Numbers]
"""Given a pass's number and some problems' places, it returns their probabilities in that pass."""

_FIRST_PASSES = 3  # which every problem gets, and from which beta is estimated
_LEAST_PROBLEMS = 64  # fewer say too little of beta
# One late pass can lift a small variance a hundredfold, so that side needs more passes and room.
_PASSES_TO_END_BELOW, _CLEARLY_BELOW = 8, 0.05


class Moments(NamedTuple):
    """Eqs. 2 and 3 as all passes would give them, and how many were made: three of [problems]."""

    mean: Numbers
    variance: Numbers
    passes: NDArray[np.int64]


def moments_ending_early(draw: Draw, count: int, settings: SelectionSettings) -> Moments:
    total = settings.passes
    first = min(_FIRST_PASSES, total) if count >= _LEAST_PROBLEMS else total
    drawn, going = np.full((total, count), np.nan), np.arange(count)
    for number in range(first):
        drawn[number] = draw(number, going)
    _, unbiased = _least_and_expected(drawn)
    beta, is_above = beta_for(unbiased, settings), np.zeros(count, dtype=bool)
    for number in range(first, total):
        least, expected = _least_and_expected(drawn[:, going])
        is_above[going] = least > beta
        is_below = (expected < _CLEARLY_BELOW * beta) & (number >= _PASSES_TO_END_BELOW)
        going = going[~is_above[going] & ~is_below]
        if not len(going):
            break
        drawn[number, going] = draw(number, going)
    least, variance = _least_and_expected(drawn)
    # Ending at the first wide swing overrates a variance, which would raise the pool's beta by
    # a third. So those are drawn towards their least, until the mean is the first passes'.
    slack = np.where(is_above, variance - least, 0)
    if slack.any():
        variance -= slack * min(1, (variance.sum() - unbiased.sum()) / slack.sum())
    return Moments(np.nanmean(drawn, axis=0), variance, np.isfinite(drawn).sum(axis=0))


def _least_and_expected(drawn: Numbers) -> tuple[Numbers, Numbers]:
    """[passes, problems], NaN for passes not made -> the variance after all: two of [problems]."""
    total, made = len(drawn), np.isfinite(drawn).sum(axis=0)
    least = np.nanvar(drawn, axis=0) * made / total  # a sum of squares can only grow
    return least, least * (total - 1) / (made - 1)
