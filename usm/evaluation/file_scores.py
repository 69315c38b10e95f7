"""A saved model's scores on a labeled file."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from usm.data.rows.row import Row
from usm.evaluation.analysis import analyse
from usm.evaluation.coverage import confidence_scores
from usm.evaluation.groups import accuracy_by
from usm.evaluation.metrics import accuracies, grade_all, rounded_accuracy, share
from usm.inference.decoding import Solution
from usm.inference.origin import Origin
from usm.inference.promises import Threshold


class Answered(NamedTuple):
    rows: list[Row]
    solutions: list[Solution]


def unseen_and_learned(
    solved: Iterable[tuple[Row, Solution]], origin: Origin
) -> tuple[Answered, Answered]:
    """Divide the rows that are scored. A model is too often right on those that it learned."""
    unseen, learned = Answered([], []), Answered([], [])
    for row, solution in solved:
        if row.is_scored:
            part = learned if origin.has_learned(row.problem) else unseen
            part.rows.append(row)
            part.solutions.append(solution)
    return unseen, learned


def evaluate(
    solved: Sequence[tuple[Row, Solution]],
    origin: Origin,
    threshold: Threshold,
    columns: Sequence[str] = (),
) -> dict[str, Any]:
    """Score the labeled rows that the model has not learned. `with_learned` has the others too.

    `precision` and `coverage` are those of the answers that the threshold lets through.
    """
    (rows, solutions), learned = unseen_and_learned(solved, origin)
    grades = grade_all(rows, solutions)
    pairs = zip(map(threshold.applied, solutions), grades, strict=True)
    answered = [grade.answer for solution, grade in pairs if solution.exact]
    groups = {name: accuracy_by(name, rows, grades) for name in columns}
    return {
        **accuracies(grades),
        **rounded_accuracy(grades),
        "learned": len(learned.rows) if origin.is_known else None,
        "with_learned": accuracies([*grades, *grade_all(*learned)]),
        "unlabeled": len(solved) - len(rows) - len(learned.rows),
        "ungradable": sum(not row.problem or row.answer is None for row in rows),
        **confidence_scores(solutions, grades),
        "precision": share(answered),
        "coverage": len(answered) / len(rows) if rows else None,
        **analyse(rows, solutions),
        **({"by": groups} if groups else {}),
    }
