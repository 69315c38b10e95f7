"""Which answers are withheld, so that a promised precision is kept."""

from collections.abc import Iterable
from typing import NamedTuple

from usm.data.text.problem import Problem
from usm.errors import UsmError
from usm.inference.calibration import Calibration
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts

UNLIKE_FILE = (
    "Most of these problems are unlike the training data, and this model's confidence does not "
    "allow for that. Label about 120 of them, drawn at random, and run `usm calibrate`."
)
_UNLIKE = (
    "this problem is unlike the model's training data; label some like it and run `usm calibrate`"
)
_NOT_SURE = "the model is not sure enough"
_ENOUGH_TO_TELL = 20  # problems


class Threshold(NamedTuple):
    """The least confidence to answer at, and whether a precision is promised of those answers."""

    confidence: float = 0.0
    is_promise: bool = False

    @classmethod
    def of(
        cls, parts: ModelParts, min_precision: float | None, min_confidence: float | None
    ) -> "Threshold":
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise UsmError(f"{min_confidence:g} is no confidence. Give one from 0 to 1, like 0.9.")
        if min_precision is None:
            return cls(min_confidence or 0.0)
        models = parts.by_language.values()
        promised = (model.calibration.threshold(min_precision).confidence for model in models)
        return cls(max(*promised, min_confidence or 0.0), is_promise=True)

    def at_least(self, other: "Threshold") -> "Threshold":
        return Threshold(
            max(self.confidence, other.confidence), self.is_promise or other.is_promise
        )

    def expectation(self, calibration: Calibration, precision: float) -> str:
        """Say what a promise of this precision means."""
        least, coverage = calibration.threshold(precision)
        answered = f"under {coverage:.0%}" if self.confidence > least else f"{coverage:.0%}"
        return (
            f"Answering at a confidence of {self.confidence:.3f} or more. Of problems like those "
            f"that it was calibrated on, expect answers to {answered}, and at "
            f"least {100 * precision:g}% of those right."
        )

    def applied(self, solution: Solution) -> Solution:
        """A withheld answer leaves its confidence, and the reason."""
        if solution.confidence is None:
            return solution
        is_unlike = self.is_promise and not solution.bears_promise
        if not is_unlike and solution.confidence >= self.confidence:
            return solution
        reason = _UNLIKE if is_unlike else _NOT_SURE
        return Solution(confidence=solution.confidence, reason=reason, options=solution.options)


NO_THRESHOLD = Threshold()


def are_unlike(problems: Iterable[Problem | None], parts: ModelParts) -> bool | None:
    """Say whether most are worded unlike the training data, if that can be told."""
    usual = [
        familiar.is_usual(familiar.novelty(problem))
        for problem in problems
        if problem and (familiar := parts.for_language(problem.language).familiar)
    ]
    return 2 * sum(usual) < len(usual) if len(usual) >= _ENOUGH_TO_TELL else None
