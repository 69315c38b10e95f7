"""A saved model's scores on a labeled file."""

from typing import Any

from usm.data.reading import Dataset
from usm.data.splits import require_answers
from usm.evaluation.analysis import analyse
from usm.evaluation.metrics import accuracies, grade_all, rounded_accuracy, share
from usm.inference.calibration import calibration_error
from usm.inference.prediction import Solved


def evaluate(dataset: Dataset, solved: Solved, least_confidence: float) -> dict[str, Any]:
    """`precision` and `coverage` are those of the answers at or above `least_confidence`."""
    require_answers(dataset.source, dataset.rows)
    rows, solutions = zip(*solved, strict=True)
    grades = grade_all(rows, solutions)
    outcomes = [
        (solution.confidence, grade.answer)
        for row, solution, grade in zip(rows, solutions, grades, strict=True)
        if solution.confidence is not None and row.answer is not None
    ]
    answered = [right for confidence, right in outcomes if confidence >= least_confidence]
    return {
        **accuracies(grades),
        **rounded_accuracy(grades),
        "ungradable": sum(not row.problem or row.answer is None for row in rows),
        "calibration_error": calibration_error(outcomes),
        "precision": share(answered),
        "coverage": len(answered) / len(rows),
        **analyse(rows, solutions),
    }
