"""Answers a batch of questions that came from different clients."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from usm.data.rows.row import Row
from usm.data.text.problem import Problem
from usm.data.text.reading_options import DecimalMark
from usm.inference.answer_keys.checking import KeyCheck, check_key, keyed_row
from usm.inference.decoding import Solution
from usm.inference.model import read_problem
from usm.inference.predictor import BATCH_COST, ModelParts, Predictor, cost_of

_SAMPLES = {
    "en": "Bo has 9 plums and sells 6. How many plums does Bo have now?",
    "zh": "小明有9个苹果，卖了6个，还剩多少个？",
}
_FAILED = "the model failed on this text; the server's log says why"
_CHARACTERS_PER_WORD = 5
_KEY_COST = 200  # in words, of the search for the equations that give a key


class Question(NamedTuple):
    text: Any
    decimal_mark: DecimalMark | None = None
    key: Any = None


class Answerer:
    def __init__(self, parts: ModelParts, threads: int) -> None:
        self._predictor, self._reading = Predictor(parts, threads=threads), parts.reading
        self.sample = _SAMPLES[parts.language]
        # Solve once now, so that a missing package shows early and no client waits for imports.
        self._predictor.solve([Problem.from_text(_SAMPLES[code]) for code in parts.by_language])
        self._parts = parts

    def __call__(self, questions: Sequence[Question | Row]) -> list[KeyCheck]:
        """Answer the first questions, up to the cost of one batch, and check any keys."""
        rows: list[Row] = []
        cost = 0
        for question in questions:
            rows.append(row := question if isinstance(question, Row) else self._read(question))
            if row.problem:
                cost += cost_of(row.problem) + (0 if row.answer is None else _KEY_COST)
            elif isinstance(question.text, str):  # a refused text has still taken time to read
                cost += len(question.text) // _CHARACTERS_PER_WORD
            if cost >= BATCH_COST:
                break
        solutions = self._solve([row.problem or str(row.reason) for row in rows])
        return list(map(self._check, rows, solutions))

    def _read(self, question: Question) -> Row:
        text, mark, key = question
        try:
            return keyed_row(
                read_problem(text, replace(self._reading, decimal_mark=mark)), key, mark
            )
        except Exception:
            logging.getLogger(__name__).exception("The reader failed on a text.")
            return keyed_row(_FAILED, key, mark)

    def _check(self, row: Row, solution: Solution) -> KeyCheck:
        try:
            return check_key(row, solution, self._parts)
        except Exception:
            logging.getLogger(__name__).exception("The check of a key failed.")
            return KeyCheck(solution, reason=_FAILED)

    def _solve(self, problems: Sequence[Problem | str]) -> list[Solution]:
        """Halve a batch that fails, until only the text that caused it goes without an answer."""
        try:
            return self._predictor.solve(problems)
        except Exception:
            if (half := len(problems) // 2) == 0:
                logging.getLogger(__name__).exception("The model failed on a text.")
                return [Solution(reason=_FAILED)]
        return self._solve(problems[:half]) + self._solve(problems[half:])
