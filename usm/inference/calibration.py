"""Turns a model's raw confidence into the chance of a right answer, from validation data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from usm.errors import UsmError

_ASSURANCE = 0.95  # of the one-sided bound on a threshold's precision
_PULL = 0.5  # towards leaving the confidence as it is, which matters only with few problems
_BINS = 10
_EDGE = 1e-6


class Threshold(NamedTuple):
    """The least confidence to answer at, and the share of validation problems that reach it."""

    confidence: float
    coverage: float


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of the log-odds, which keeps the answers' order.

    `outcomes` are the validation problems' raw confidence and whether each was right, surest
    first. A problem without a solution has confidence 0.
    """

    slope: float = 1.0
    shift: float = 0.0
    outcomes: Sequence[tuple[float, bool]] = ()

    @classmethod
    def fit(cls, outcomes: Sequence[tuple[float, bool]]) -> "Calibration":
        from scipy import optimize

        solved = [(_log_odds(raw), 1.0 if right else -1.0) for raw, right in outcomes if raw]
        odds, signs = np.array(solved).reshape(-1, 2).T

        def loss(guess: NDArray[np.float64]) -> float:
            margins = signs * (np.exp(guess[0]) * odds + guess[1])
            return float(np.logaddexp(0, -margins).sum() + _PULL * guess @ guess)

        log_slope, shift = optimize.minimize(loss, np.zeros(2), bounds=[(-5, 5), (-20, 20)]).x
        # Among equals the wrong come first, so that no threshold rests on a lucky order.
        ranked = sorted(outcomes, key=lambda outcome: (-outcome[0], outcome[1]))
        return cls(math.exp(log_slope), float(shift), ranked)

    def __call__(self, raw: float) -> float:
        if (self.slope, self.shift) == (1, 0):
            return raw
        return 0.5 + math.tanh((self.slope * _log_odds(raw) + self.shift) / 2) / 2

    def threshold(self, precision: float) -> Threshold:
        """Return the lowest threshold at which validation data bears this precision out.

        That is by the Clopper-Pearson lower bound on the problems at or above it.
        """
        if not 0 < precision < 1:
            raise UsmError(
                f"A precision of {precision:g} cannot be promised. Ask for one like 0.95."
            )
        bounds = self._lower_bounds()
        if not (reaching := [count for count, bound in bounds.items() if bound >= precision]):
            raise UsmError(self._excuse(precision, max(bounds.values(), default=0)))
        count = max(reaching)
        return Threshold(self(self.outcomes[count - 1][0]), count / len(self.outcomes))

    def _lower_bounds(self) -> dict[int, float]:
        """Return the bound on the precision of the surest problems, by their count."""
        from scipy.special import betaincinv

        bounds, right = {}, 0
        following = [self(raw) if raw else 0.0 for raw, _ in self.outcomes[1:]]
        for count, ((raw, is_right), after) in enumerate(
            zip(self.outcomes, [*following, 0.0], strict=False), start=1
        ):
            right += is_right
            if raw and right and self(raw) > after:  # a threshold cannot part equals
                bounds[count] = float(betaincinv(right, count - right + 1, 1 - _ASSURANCE))
        return bounds

    def _excuse(self, precision: float, most: float) -> str:
        needed = math.ceil(math.log(1 - _ASSURANCE) / math.log(precision))
        return (
            f"The validation set ({len(self.outcomes):,} problems) is too small, or the model too "
            f"often wrong on it, to promise a precision of {precision:g}: that takes at least "
            f"{needed:,} right answers among its surest. The most that it can promise is "
            f"{math.floor(100 * most) / 100:g}. Ask for no more, or train with a larger data.valid."
        )


def calibration_error(outcomes: Sequence[tuple[float, bool]]) -> float | None:
    """The mean gap between confidence and accuracy, over ten equally wide bins of confidence."""
    gaps = [0.0] * _BINS
    for confidence, right in outcomes:
        gaps[min(int(confidence * _BINS), _BINS - 1)] += confidence - right
    return sum(map(abs, gaps)) / len(outcomes) if outcomes else None


def _log_odds(chance: float) -> float:
    return math.log((chance + _EDGE) / (max(0.0, 1 - chance) + _EDGE))
