"""One offline page of a model's wrong answers to labeled problems."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from usm.data.rows.row import Row
from usm.evaluation.causes import Diagnosis, diagnose
from usm.evaluation.coverage import confidence_scores, cuts, outcomes_of
from usm.evaluation.groups import accuracy_by, group_scores, grouping_columns
from usm.evaluation.metrics import grade_all
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts
from usm.report.groups import coverage_table
from usm.report.problems import on_other_columns, problems_page, warnings_on


class Mistake(NamedTuple):
    row: Row
    solution: Solution
    diagnosis: Diagnosis


def review_page(
    rows: Sequence[Row],
    solutions: Sequence[Solution],
    parts: ModelParts,
    *,
    title: str,
    by: Sequence[str] | None = None,
    remark: str = "",
) -> str:
    """Return the HTML for one or more rows, each with the solution that `parts` gave it.

    `by` names the columns to give accuracy by. Without it, those with few values are taken.
    `remark` follows the score.
    """
    grades, constants = grade_all(rows, solutions), parts.spec.vocabulary.numbers
    mistakes = [
        Mistake(row, solution, diagnose(row, solution, constants))
        for row, solution, grade in zip(rows, solutions, grades, strict=True)
        if not grade.answer
    ]
    causes = defaultdict(list)
    for mistake in sorted(mistakes, key=lambda mistake: -(mistake.solution.confidence or 0)):
        causes[mistake.diagnosis.cause].append(mistake)
    confidence = confidence_scores(solutions, grades)
    columns = grouping_columns(rows) if by is None else by
    return problems_page(
        "review.html",
        title=title,
        remark=remark,
        warnings=list(warnings_on(parts, rows)),
        scores=group_scores(grades),
        calibration_error=confidence["calibration_error"],
        causes=dict(sorted(causes.items(), key=lambda item: -len(item[1]))),
        groups={name: accuracy_by(name, rows, grades) for name in columns},
        notes=on_other_columns(rows, columns),
        curve=cuts(outcomes_of(solutions, grades)),
        coverage=coverage_table(confidence["coverage_at_precision"]),
    )
