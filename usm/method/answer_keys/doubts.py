"""Ranks answer keys by the chance that they are wrong, from solvers that have not learned them."""

import math
from collections.abc import Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from usm.data.rows.row import Row
from usm.inference.answer_keys.evidence import Check
from usm.inference.decoding import Solution

# On another bank than its own, a solver errs so many times as often as its confidence says.
_FEWEST_ERRORS, _USUAL_ERRORS, _MOST_ERRORS = 0.25, 1.5, 4.0


class Doubt(NamedTuple):
    row: Row
    solution: Solution
    chance: float  # that the key is wrong


class Shares(NamedTuple):
    """Estimates of the share of the keys that are wrong."""

    least: float
    likeliest: float
    most: float


def wrong_shares(checks: Sequence[Check]) -> Shares:
    """Estimate the share from the third of the problems that the solver is surest of.

    Keys are as often wrong there as anywhere, and the solver seldom is. So the estimate is how
    often it contradicts those keys, less its expected errors.
    """
    by_confidence = sorted(checks, key=lambda checked: -(checked.solution.confidence or 0))
    surest = by_confidence[: math.ceil(len(checks) / 3)]
    count = sum(checked.evidence is not None for checked in surest)
    expected = fmean(1 - (checked.solution.confidence or 0) for checked in surest)
    low, middle, high = special.betaincinv(
        count + 0.5, len(surest) - count + 0.5, [0.05, 0.5, 0.95]
    )

    def share(rate: float, errors: float) -> float:
        return max(0.0, (rate - errors) / (1 - errors)) if errors < 1 else 0.0

    return Shares(
        share(low, _MOST_ERRORS * expected),
        share(middle, _USUAL_ERRORS * expected),
        share(high, _FEWEST_ERRORS * expected),
    )


def rank(checks: Sequence[Check], wrong_share: float) -> list[Doubt]:
    """Return the contradicted keys, the likeliest wrong first. The chances add up to that share."""
    contradicted = [check for check in checks if check.evidence is not None]
    if not contradicted:
        return []
    contradicted.sort(key=attrgetter("evidence"), reverse=True)
    evidence = np.array([check.evidence for check in contradicted])
    wrong = np.clip(wrong_share * len(checks), 1e-3, 0.999 * len(contradicted))
    shift = optimize.brentq(lambda shift: special.expit(evidence + shift).sum() - wrong, -100, 100)
    chances = zip(contradicted, special.expit(evidence + shift).tolist(), strict=True)
    return [Doubt(check.row, check.solution, chance) for check, chance in chances]


def what_to_expect(checks: Sequence[Check], listed: int) -> str:
    """Say how many keys are wrong, and how many of the first doubts are false alarms."""
    shares = wrong_shares(checks)
    most, likeliest, fewest = (
        sum(1 - doubt.chance for doubt in rank(checks, share)[:listed]) for share in shares
    )
    wrong = f"Between {shares.least:.0%} and {shares.most:.0%} of the keys seem to be wrong."
    if 0.75 * most <= likeliest <= 1.25 * fewest:
        return f"{wrong} Expect about {likeliest:,.0f} false alarms in the sheet."
    return (
        f"{wrong} This model cannot tell how many rows of the sheet are false alarms: it may be "
        f"from {math.floor(fewest):,} to {min(listed, math.ceil(most)):,}."
    )
