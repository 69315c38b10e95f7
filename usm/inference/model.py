"""A trained solver as users meet it: it answers problems on a CPU, offline."""

from collections.abc import Sequence
from dataclasses import replace

from usm.data.problem import Problem
from usm.data.reading_options import DecimalMark, ReadingOptions
from usm.errors import DataError, UsmError
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts, Predictor


class Model:
    """Open one with `usm.load`."""

    def __init__(self, parts: ModelParts) -> None:
        self._predictor, self._calibration = Predictor(parts), parts.calibration
        self._reading = parts.reading

    def solve(
        self,
        text: str,
        *,
        min_precision: float | None = None,
        decimal_mark: DecimalMark | None = None,
    ) -> Solution:
        """Solve one problem. One that cannot be solved gets a `reason`, not an exception.

        With `min_precision`, so does one that the model is not sure enough of. That raises
        `UsmError` if too few labels were held out to promise the precision.
        `decimal_mark="comma"` reads `2,5` as 2.5; without it, such a text gets a `reason`.
        """
        return self.solve_many([text], min_precision=min_precision, decimal_mark=decimal_mark)[0]

    def solve_many(
        self,
        texts: Sequence[str],
        *,
        min_precision: float | None = None,
        decimal_mark: DecimalMark | None = None,
    ) -> list[Solution]:
        """Solve problems in batches, which is much faster than one at a time."""
        if isinstance(texts, str):
            raise UsmError("solve_many takes a list of texts. For one text, use solve.")
        least = None if min_precision is None else self._calibration.threshold(min_precision)
        reading = replace(self._reading, decimal_mark=decimal_mark)
        solutions = self._predictor.solve([read_problem(text, reading) for text in texts])
        return [each.unless_below(least.confidence) if least else each for each in solutions]


def read_problem(text: str, reading: ReadingOptions) -> Problem | str:
    """Return the problem, or why the text cannot be read."""
    if not isinstance(text, str):
        return "the text is not a string"
    try:
        return Problem.from_text(text, reading=reading)
    except DataError as error:
        return str(error)
