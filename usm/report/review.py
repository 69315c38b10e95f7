"""One offline page of a model's wrong answers to labeled problems."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from usm.data.rows.row import Row
from usm.equations.notation import to_text
from usm.equations.numerals import plain_number
from usm.equations.tree import fill
from usm.evaluation.causes import Cause, Diagnosis, diagnose
from usm.evaluation.coverage import Cut, cuts, outcomes_of
from usm.evaluation.groups import accuracy_by, group_scores, grouping_columns, value_in
from usm.evaluation.intervals import share_interval
from usm.evaluation.metrics import grade_all
from usm.inference.calibration import calibration_error
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts
from usm.report.groups import EMPTY, interval_text
from usm.report.summary import percent
from usm.report.templates import render

_MOST_LISTED = 1000  # for each cause, or the page would be too slow to search
_MOST_POINTS = 400
_THRESHOLDS = (0.99, 0.95, 0.9, 0.8, 0.7, 0.5, 0.3, 0.0)


class Mistake(NamedTuple):
    row: Row
    solution: Solution
    diagnosis: Diagnosis

    @property
    def gold_equation(self) -> str | None:
        problem, equation = self.row.problem, self.row.equation
        return to_text(fill(equation, problem.values)) if problem and equation else None

    @property
    def gold_answer(self) -> int | float | None:
        return None if self.row.answer is None else plain_number(self.row.answer)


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
    grades, constants = grade_all(rows, solutions), parts.spec.vocabulary.constants
    mistakes = [
        Mistake(row, solution, diagnose(row, solution, constants))
        for row, solution, grade in zip(rows, solutions, grades, strict=True)
        if not grade.answer
    ]
    mistakes.sort(key=lambda each: -(each.solution.confidence or 0))
    counts = Counter(each.diagnosis.cause for each in mistakes)
    outcomes = outcomes_of(solutions, grades)
    curve = cuts(outcomes)
    columns = grouping_columns(rows) if by is None else by
    return render(
        "usm.report",
        "review",
        title=title,
        remark=remark,
        scores=group_scores(grades),
        calibration_error=calibration_error(outcomes),
        wrong=len(mistakes),
        causes=[
            (cause, count, _first_of(cause, mistakes)) for cause, count in counts.most_common()
        ],
        groups={name: accuracy_by(name, rows, grades) for name in columns},
        curve=[*curve[: -1 : 1 + len(curve) // _MOST_POINTS], *curve[-1:]],
        thresholds=_at_thresholds(curve),
        empty=EMPTY,
        percent=percent,
        interval_text=interval_text,
        share_interval=share_interval,
        value_in=value_in,
    )


def _first_of(cause: Cause, mistakes: Sequence[Mistake]) -> list[Mistake]:
    return [each for each in mistakes if each.diagnosis.cause is cause][:_MOST_LISTED]


def _at_thresholds(curve: Sequence[Cut]) -> list[Cut]:
    """Return the cut at each round threshold that lets more answers in than the one before."""
    found: dict[int, Cut] = {}
    for threshold in _THRESHOLDS:
        if above := [cut for cut in curve if cut.confidence >= threshold]:
            found.setdefault(above[-1].answered, above[-1]._replace(confidence=threshold))
    return list(found.values())
