"""Answers a batch of questions that came from different clients."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from usm.data.text.problem import Problem
from usm.data.text.reading_options import DecimalMark
from usm.inference.decoding import Solution
from usm.inference.model import read_problem
from usm.inference.predictor import BATCH_COST, ModelParts, Predictor, cost_of

_SAMPLES = {
    "en": "Bo has 9 plums and sells 6. How many plums does Bo have now?",
    "zh": "小明有9个苹果，卖了6个，还剩多少个？",
}
_FAILED = "the model failed on this text; the server's log says why"
_CHARACTERS_PER_WORD = 5


class Question(NamedTuple):
    text: Any
    decimal_mark: DecimalMark | None = None


class Answer(NamedTuple):
    problem: Problem | str
    solution: Solution


class Answerer:
    def __init__(self, parts: ModelParts, threads: int) -> None:
        self._predictor, self._reading = Predictor(parts, threads=threads), parts.reading
        self.sample = _SAMPLES[parts.language]
        # Solve once now, so that a missing package shows early and no client waits for imports.
        self._predictor.solve([Problem.from_text(_SAMPLES[code]) for code in parts.by_language])

    def __call__(self, questions: Sequence[Question]) -> list[Answer]:
        """Answer the first questions, up to the cost of one batch."""
        problems: list[Problem | str] = []
        cost = 0
        for text, mark in questions:
            problems.append(problem := self._read(text, mark))
            if isinstance(problem, Problem):
                cost += cost_of(problem)
            elif isinstance(text, str):  # a refused text has still taken time to read
                cost += len(text) // _CHARACTERS_PER_WORD
            if cost >= BATCH_COST:
                break
        return list(map(Answer, problems, self._solve(problems)))

    def _read(self, text: Any, mark: DecimalMark | None) -> Problem | str:
        try:
            return read_problem(text, replace(self._reading, decimal_mark=mark))
        except Exception:
            logging.getLogger(__name__).exception("The reader failed on a text.")
            return _FAILED

    def _solve(self, problems: Sequence[Problem | str]) -> list[Solution]:
        """Halve a batch that fails, until only the text that caused it goes without an answer."""
        try:
            return self._predictor.solve(problems)
        except Exception:
            if (half := len(problems) // 2) == 0:
                logging.getLogger(__name__).exception("The model failed on a text.")
                return [Solution(reason=_FAILED)]
        return self._solve(problems[:half]) + self._solve(problems[half:])
