"""Which answers are withheld, so that a promised precision is kept."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from usm.data.text.problem import Problem
from usm.data.text.twins import twin_keys
from usm.errors import UsmError
from usm.inference.calibration import Calibration
from usm.inference.decoding import Solution
from usm.inference.familiarity import Familiarity
from usm.inference.predictor import ModelParts
from usm.observer import Observer

UNLIKE = (
    "no precision can be promised, since these problems are unlike those that the model was "
    "calibrated on; label about 120 of them and run `usm calibrate`, or ask for a minimum "
    "confidence, which promises nothing"
)
_NOT_SURE = "the model is not sure enough"

# The short window notices a sudden change, and the long one a mixture. They are tested at every
# request, so each test allows fewer false alarms than a file's.
_SHORT_WINDOW, _LONG_WINDOW = 30, 300
_FALSE_ALARMS = 0.001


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
        return (
            f"Answering at a confidence of {self.confidence:.3f} or more. Of problems like those "
            f"that it was calibrated on, expect answers to {'under ' * (self.confidence > least)}"
            f"{coverage:.0%}, and at least {100 * precision:g}% of those right."
        )

    def applied(self, solution: Solution, *, is_unlike: bool) -> Solution:
        """A withheld answer leaves its confidence, and the reason."""
        if solution.confidence is None:
            return solution
        is_broken = self.is_promise and is_unlike
        if not is_broken and solution.confidence >= self.confidence:
            return solution
        reason = UNLIKE if is_broken else _NOT_SURE
        return Solution(confidence=solution.confidence, reason=reason, options=solution.options)


NO_THRESHOLD = Threshold()


def novelties_of(problems: Iterable[Problem | str | None], parts: ModelParts) -> dict[int, float]:
    """Return those of the problems that could be answered, by exact twin key."""
    novelties = {}
    for problem in problems:
        if parts.familiar and isinstance(problem, Problem) and problem.quantities:
            familiar = parts.for_language(problem.language).familiar or parts.familiar
            novelty = familiar.novelty(problem)
            if familiar is not parts.familiar:
                novelty = parts.familiar.rescaled(novelty, familiar)
            novelties[twin_keys(problem).exact] = novelty
    return novelties


class Traffic:
    """The latest problems that a model was asked, each as its novelty by its exact twin key.

    So a problem that is asked again and again, as a health check's is, counts once.
    """

    def __init__(self, familiar: Familiarity | None, observer: Observer | None = None) -> None:
        self._familiar, self._observer, self._was_unlike = familiar, observer or Observer(), False
        self._latest: dict[int, float] = {}

    def add(self, request: Mapping[int, float]) -> None:
        earlier = [each for each in self._latest.items() if each[0] not in request]
        self._latest = dict([*earlier, *request.items()][-_LONG_WINDOW:])

    def is_unlike(self, request: Sequence[float] = ()) -> bool:
        """A large request is judged alone, as a file is, and a small one with those before it."""
        is_unlike = self._judge(request)
        if is_unlike != self._was_unlike:
            self._observer.note(
                f"Answers with a promised precision are withheld: {UNLIKE}."
                if is_unlike
                else "The problems are like the training data again."
            )
        self._was_unlike = is_unlike
        return is_unlike

    def _judge(self, request: Sequence[float]) -> bool:
        if self._familiar is None:
            return False
        if len(request) >= _SHORT_WINDOW:
            return self._familiar.is_unlike(request)
        latest = list(self._latest.values())
        windows = (latest[-_SHORT_WINDOW:], latest)
        return any(self._familiar.is_unlike(each, _FALSE_ALARMS) for each in windows)
