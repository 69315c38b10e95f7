"""What withholding the doubtful answers would do on a labeled file."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from usm.evaluation.intervals import share_interval
from usm.evaluation.metrics import Grade, share
from usm.inference.calibration import calibration_error
from usm.inference.decoding import Solution

PRECISIONS = (0.99, 0.95, 0.9, 0.8, 0.7)


class Cut(NamedTuple):
    """The answers at or above a confidence."""

    confidence: float
    answered: int
    right: int

    @property
    def precision(self) -> float:
        return self.right / self.answered


def confidence_scores(solutions: Sequence[Solution], grades: Sequence[Grade]) -> dict[str, Any]:
    outcomes = outcomes_of(solutions, grades)
    return {
        "calibration_error": calibration_error(outcomes),
        "coverage": share([solution.confidence is not None for solution in solutions]),
        "coverage_at_precision": coverage_at_precisions(cuts(outcomes), len(solutions)),
    }


def outcomes_of(solutions: Sequence[Solution], grades: Sequence[Grade]) -> list[tuple[float, bool]]:
    """Return the confidence of each answer, and whether it is right."""
    return [
        (solution.confidence, grade.answer)
        for solution, grade in zip(solutions, grades, strict=True)
        if solution.confidence is not None
    ]


def cuts(outcomes: Sequence[tuple[float, bool]]) -> list[Cut]:
    """Return a cut for each distinct confidence, the highest first."""
    found, answered, right = [], 0, 0
    for confidence, equals in groupby(sorted(outcomes, reverse=True), key=lambda pair: pair[0]):
        marks = [is_right for _, is_right in equals]
        answered, right = answered + len(marks), right + sum(marks)
        found.append(Cut(confidence, answered, right))
    return found


def coverage_at_precisions(curve: Sequence[Cut], count: int) -> dict[str, dict[str, Any] | None]:
    """For each usual precision, the most of `count` problems that a threshold answers at it.

    A precision that no threshold reaches maps to None.
    """

    def widest(precision: float) -> dict[str, Any] | None:
        reaching = [index for index, cut in enumerate(curve) if cut.precision >= precision]
        if not reaching:
            return None
        cut, *later = curve[reaching[-1] :]
        below = later[0].confidence if later else -1
        # The threshold gets as few decimals as keep it above the next confidence.
        rounded = (math.floor(cut.confidence * 10**places) / 10**places for places in range(2, 9))
        return {
            "coverage": cut.answered / count,
            "answered": cut.answered,
            "confidence": next((value for value in rounded if value > below), cut.confidence),
            "precision": cut.precision,
            "precision_interval": share_interval(cut.right, cut.answered),
        }

    return {f"{precision:g}": widest(precision) for precision in PRECISIONS}
