"""A saved model, calibrated anew on other labels. Its answers stay as they are."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.data.text.twins import twin_keys
from usm.errors import DataError
from usm.inference.calibration import Calibration, calibration_error
from usm.inference.decoding import Solution
from usm.inference.familiarity import Familiarity
from usm.inference.predictor import ModelParts

_LEAST_ROWS = 20


class Recalibrated(NamedTuple):
    """`error_before` is the calibration error that the model had on the rows."""

    parts: ModelParts
    accuracy: float
    error_before: float | None


def usable_rows(parts: ModelParts, dataset: Dataset, note: Callable[[str], None]) -> list[Row]:
    """A model is too often right on what it learned, and a copy is no second piece of evidence."""
    labeled = [(row, row.problem) for row in dataset if row.problem and row.is_scored]
    unseen = [(row, problem) for row, problem in labeled if not parts.origin.has_learned(problem)]
    rows = {twin_keys(problem).exact: row for row, problem in unseen}
    left_out = {
        "without a readable text or a label": dataset.count - len(labeled),
        "that the model learned from": len(labeled) - len(unseen),
        "that repeat another": len(unseen) - len(rows),
    }
    if told := ", ".join(f"{count:,} {cause}" for cause, count in left_out.items() if count):
        note(f"Rows left out: {told}.")
    if len(rows) < _LEAST_ROWS:
        raise DataError(
            f"{dataset.source} has {len(rows):,} labeled problems that are new to the model. "
            f"Calibration takes at least {_LEAST_ROWS}, and better 120. Label more."
        )
    return list(rows.values())


def recalibrate(
    parts: ModelParts, rows: Sequence[Row], solutions: Sequence[Solution]
) -> Recalibrated:
    """`solutions` have the raw confidence. The rows become the problems that are familiar."""
    outcomes = [
        (solution.confidence or 0.0, row.answer is not None and solution.gives(row.answer))
        for row, solution in zip(rows, solutions, strict=True)
    ]
    familiar = Familiarity.fit([row.problem for row in rows if row.problem])
    return Recalibrated(
        parts._replace(calibration=Calibration.fit(outcomes), familiar=familiar),
        sum(right for _, right in outcomes) / len(outcomes),
        calibration_error([(parts.calibration(raw), right) for raw, right in outcomes if raw]),
    )
