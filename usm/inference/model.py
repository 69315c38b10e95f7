"""A trained solver as users meet it: it answers problems on a CPU, offline."""

from collections.abc import Sequence
from dataclasses import replace

from usm.data.text.problem import Problem
from usm.data.text.reading_options import DecimalMark, ReadingOptions
from usm.errors import DataError, UsmError
from usm.inference.answer_keys.checking import KeyCheck, check_key, keyed_row
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts, Predictor
from usm.inference.promises import Threshold


class Model:
    """Open one with `usm.load`."""

    def __init__(self, parts: ModelParts) -> None:
        self._predictor, self._parts, self._reading = Predictor(parts), parts, parts.reading

    def solve(
        self,
        text: str,
        *,
        min_precision: float | None = None,
        min_confidence: float | None = None,
        decimal_mark: DecimalMark | None = None,
    ) -> Solution:
        """Solve one problem. One that cannot be solved gets a `reason`, not an exception.

        So does an answer below `min_confidence`, or below the confidence that `min_precision`
        takes. The latter raises `UsmError` if too few labels were held out to promise it.
        `decimal_mark="comma"` reads `2,5` as 2.5; without it, such a text gets a `reason`.
        """
        return self.solve_many(
            [text],
            min_precision=min_precision,
            min_confidence=min_confidence,
            decimal_mark=decimal_mark,
        )[0]

    def solve_many(
        self,
        texts: Sequence[str],
        *,
        min_precision: float | None = None,
        min_confidence: float | None = None,
        decimal_mark: DecimalMark | None = None,
    ) -> list[Solution]:
        """Solve problems in batches, which is much faster than one at a time."""
        if isinstance(texts, str):
            raise UsmError("solve_many takes a list of texts. For one text, use solve.")
        threshold = Threshold.of(self._parts, min_precision, min_confidence)
        reading = replace(self._reading, decimal_mark=decimal_mark)
        solutions = self._predictor.solve([read_problem(text, reading) for text in texts])
        return list(map(threshold.applied, solutions))

    def check(
        self, text: str, answer: str | float, *, decimal_mark: DecimalMark | None = None
    ) -> KeyCheck:
        """Say whether the answer, such as `35`, `"6 r 2"` or `"B"`, follows from the text."""
        problem = read_problem(text, replace(self._reading, decimal_mark=decimal_mark))
        (solution,) = self._predictor.solve([problem])
        return check_key(keyed_row(problem, answer, decimal_mark), solution, self._parts)


def read_problem(text: str, reading: ReadingOptions) -> Problem | str:
    """Return the problem, or why the text cannot be read."""
    if not isinstance(text, str):
        return "the text is not a string"
    try:
        return Problem.from_text(text, reading=reading)
    except DataError as error:
        return str(error)
