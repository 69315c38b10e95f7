"""Turns a model's raw confidence into the chance of a right answer, from held-out labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from usm.binomial import chance_of_at_least
from usm.errors import UsmError

_ASSURANCE = 0.95  # of the one-sided bound on a threshold's precision
_PULL = 0.5  # towards leaving the confidence as it is, which matters only with few problems
_STEP = 1.05  # from one threshold's count of problems to the next one's
_BINS = 10
_EDGE = 1e-3


class Promise(NamedTuple):
    """The least confidence to answer at, and the share of held-out problems that reach it."""

    confidence: float
    coverage: float


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of the log-odds, which keeps the answers' order.

    `outcomes` are held-out problems' raw confidence and whether each was right, surest first. A
    problem without a solution has confidence 0. `sequential` thresholds are tested in turn.
    `edge` bounds the log-odds: a raw 0.99999 is hardly more often right than a raw 0.999.
    `on_probes` are the slope and shift that fit the model's answers to probes.
    """

    slope: float = 1.0
    shift: float = 0.0
    outcomes: Sequence[tuple[float, bool]] = ()
    sequential: bool = True
    edge: float = _EDGE
    on_probes: Sequence[float] = ()

    @classmethod
    def fit(
        cls, outcomes: Sequence[tuple[float, bool]], borrowed: Sequence[tuple[float, bool]] = ()
    ) -> "Calibration":
        """`borrowed` are a similar model's outcomes, for Platt scaling and not for thresholds."""
        from scipy import optimize

        every = (*outcomes, *borrowed)
        solved = [(log_odds(raw), 1.0 if right else -1.0) for raw, right in every if raw]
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
        return sigmoid(self.slope * log_odds(raw, self.edge) + self.shift)

    def threshold(self, precision: float) -> Promise:
        """Return the lowest threshold at which the outcomes bear this precision out.

        A mean over easy problems would let in hopeless ones, and then fail on a harder mix. So
        no answer may have over twice the chance of error that the precision allows, even if its
        problem is as hard as the probes.
        """
        if not 0 < precision < 1:
            raise UsmError(
                f"A precision of {precision:g} cannot be promised. Ask for one like 0.95."
            )
        if not (count := self._answerable(precision)):
            raise UsmError(self._why_not(precision))
        least = max(self(self.outcomes[count - 1][0]), floor := 2 * precision - 1)
        if self.on_probes and floor > 0:
            slope, shift = self.on_probes
            least = max(least, self(sigmoid((log_odds(floor) - shift) / slope)))
        answered = sum(self(raw) >= least for raw, _ in self.outcomes[:count])
        return Promise(least, answered / len(self.outcomes))

    def most_precision(self, below: float = 1) -> float:
        """Return the highest precision, in hundredths, that can be promised; else 0."""
        asked = (hundredths / 100 for hundredths in range(99, 0, -1) if hundredths / 100 < below)
        return next(filter(self._answerable, asked), 0)

    def _answerable(self, precision: float) -> int:
        """Count the surest problems that reach the precision, by Learn-then-Test.

        Ever lower thresholds are tried, in an order that owes nothing to the labels, until one
        fails. So the assurance holds for the search as a whole.
        """
        rights = self._right_by_count

        def passes(count: int) -> bool:
            """Whether the Clopper-Pearson bound on their precision reaches it."""
            right = rights[count]
            is_above = right > precision * count
            return is_above and chance_of_at_least(right, count, precision) <= 1 - _ASSURANCE

        if not self.sequential:
            return next(filter(passes, reversed(rights)), 0)
        # Starting at the fewest that could pass, one early mistake would end the search.
        fewest = _fewest(precision)
        passed, due = 0, max(fewest, min(len(self.outcomes) // 4, 3 * fewest))
        for count in rights:
            if count >= due or count == next(reversed(rights)):
                if not passes(count):
                    break
                passed, due = count, math.ceil(count * _STEP)
        return passed

    @cached_property
    def _right_by_count(self) -> dict[int, int]:
        """How many of the surest problems are right, for each count that a threshold can give."""
        confidences = [self(raw) if raw else 0.0 for raw, _ in self.outcomes]
        rights = list(accumulate((right for _, right in self.outcomes), initial=0))
        return {
            count: rights[count]
            for count, (last, following) in enumerate(pairwise([*confidences, 0.0]), start=1)
            if last > following  # a threshold cannot part equals
        }

    def _why_not(self, precision: float) -> str:
        return (
            f"The calibration set ({len(self.outcomes):,} problems) is too small, or the model too "
            f"often wrong on it, to promise a precision of {precision:g}: that takes at least "
            f"{_fewest(precision):,} right answers among its surest. The most that it can promise "
            f"is {self.most_precision(precision):g}. Ask for that, give `usm calibrate` more "
            "labels, or use --min-confidence, which promises nothing."
        )


def calibration_error(outcomes: Sequence[tuple[float, bool]]) -> float | None:
    """The mean gap between confidence and accuracy, over ten equally wide bins of confidence."""
    gaps = [0.0] * _BINS
    for confidence, right in outcomes:
        gaps[min(int(confidence * _BINS), _BINS - 1)] += confidence - right
    return sum(map(abs, gaps)) / len(outcomes) if outcomes else None


def _fewest(precision: float) -> int:
    """How many answers it takes to bear a precision out, if all are right."""
    return math.ceil(math.log(1 - _ASSURANCE) / math.log(precision))


def sigmoid(score: float) -> float:
    return 0.5 + math.tanh(score / 2) / 2


def log_odds(chance: float, edge: float = _EDGE) -> float:
    return math.log((chance + edge) / (max(0.0, 1 - chance) + edge))
