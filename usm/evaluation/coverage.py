"""What withholding the doubtful answers would do on a labeled file."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from usm.evaluation.metrics import Grade
from usm.inference.decoding import Solution


class Cut(NamedTuple):
    """The answers at or above a confidence."""

    confidence: float
    answered: int
    right: int

    @property
    def precision(self) -> float:
        return self.right / self.answered


def outcomes_of(solutions: Sequence[Solution], grades: Sequence[Grade]) -> list[tuple[float, bool]]:
    """Return the confidence of each answer, and whether it is right."""
    return [
        (solution.confidence, grade.answer)
        for solution, grade in zip(solutions, grades, strict=True)
        if solution.confidence is not None
    ]


def cuts(outcomes: Sequence[tuple[float, bool]]) -> list[Cut]:
    """Return one for each confidence, the highest first: a threshold cannot part equals."""
    found, answered, right = [], 0, 0
    for confidence, equals in groupby(sorted(outcomes, reverse=True), key=lambda each: each[0]):
        marks = [is_right for _, is_right in equals]
        answered, right = answered + len(marks), right + sum(marks)
        found.append(Cut(confidence, answered, right))
    return found
