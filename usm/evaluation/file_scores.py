"""A saved model's scores on a labeled file."""

from collections.abc import Sequence
from typing import Any

from usm.data.reading import Dataset
from usm.data.splits import require_answers
from usm.evaluation.analysis import analyse
from usm.evaluation.coverage import outcomes_of
from usm.evaluation.groups import accuracy_by, find_columns
from usm.evaluation.metrics import accuracies, grade_all, rounded_accuracy, share
from usm.inference.calibration import calibration_error
from usm.inference.prediction import Solved


def evaluate(
    dataset: Dataset, solved: Solved, least_confidence: float, by: Sequence[str] = ()
) -> dict[str, Any]:
    """`precision` and `coverage` are those of the answers at or above `least_confidence`."""
    require_answers(dataset.source, dataset.rows)
    columns = find_columns(dataset, by)
    rows, solutions = zip(*solved, strict=True)
    grades = grade_all(rows, solutions)
    outcomes = outcomes_of(rows, solutions, grades)
    answered = [right for confidence, right in outcomes if confidence >= least_confidence]
    groups = {name: accuracy_by(name, rows, grades) for name in columns}
    return {
        **accuracies(grades),
        **rounded_accuracy(grades),
        "ungradable": sum(not row.problem or row.answer is None for row in rows),
        "calibration_error": calibration_error(outcomes),
        "precision": share(answered),
        "coverage": len(answered) / len(rows),
        **analyse(rows, solutions),
        **({"by": groups} if groups else {}),
    }
