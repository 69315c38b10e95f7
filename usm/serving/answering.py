"""Answers a batch of questions that came from different clients."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from usm.data.reading_options import DecimalMark
from usm.inference.decoding import Solution
from usm.inference.model import read_problem
from usm.inference.predictor import ModelParts, Predictor
from usm.training.runtime import computing

_SAMPLES = {
    "en": "Bo has 9 plums and sells 6. How many plums does Bo have now?",
    "zh": "小明有9个苹果，卖了6个，还剩多少个？",
}
_FAILED = "the model failed on this text; the server's log says why"


class Question(NamedTuple):
    text: Any
    decimal_mark: DecimalMark | None = None
    least_confidence: float = 0.0


class Answerer:
    def __init__(self, parts: ModelParts, threads: int) -> None:
        self._predictor, self._reading, self._threads = Predictor(parts), parts.reading, threads
        self.sample = _SAMPLES[parts.language]
        # A model that lacks a package fails now, and the first client does not wait for imports.
        self._answer([Question(self.sample)])

    def __call__(self, questions: Sequence[Question]) -> list[dict[str, Any]]:
        """A text that the model fails on gets a reason, and the others their answers."""
        try:
            return self._answer(questions)
        except Exception:
            if (half := len(questions) // 2) == 0:
                logging.getLogger(__name__).exception("The model failed on a text.")
                return [Solution(reason=_FAILED).to_dict()]
        return self(questions[:half]) + self(questions[half:])

    def _answer(self, questions: Sequence[Question]) -> list[dict[str, Any]]:
        problems = [
            read_problem(each.text, replace(self._reading, decimal_mark=each.decimal_mark))
            for each in questions
        ]
        with computing(self._threads):
            solutions = self._predictor.solve(problems)
        return [
            solution.unless_below(question.least_confidence).to_dict()
            for question, solution in zip(questions, solutions, strict=True)
        ]
