"""What the pages that list problems share: the review, and the comparison of two models."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from usm.data.rows.answer_text import answer_text
from usm.data.rows.row import Row
from usm.equations.answer import Answer, as_number
from usm.equations.notation import to_text
from usm.equations.numerals import plain_number
from usm.equations.tree import Expression, fill
from usm.evaluation.coverage import Cut
from usm.evaluation.groups import crowded_columns, value_in
from usm.inference.decoding import Solution
from usm.inference.familiarity import MOST_PROBLEMS
from usm.inference.origin import UNKNOWN_ORIGIN
from usm.inference.predictor import ModelParts
from usm.inference.promises import UNLIKE_FILE, are_unlike
from usm.report.groups import EMPTY, interval_text
from usm.report.summary import percent
from usm.report.templates import render

_MOST_POINTS = 400


class Worked(NamedTuple):
    """A label or a solution in a table's cell. `number` is what its column is sorted by."""

    equation: str
    answer: str
    number: int | float | None


def problems_page(template: str, **values: Any) -> str:
    helpers = {"empty": EMPTY, "percent": percent, "interval_text": interval_text}
    helpers |= {"value_in": value_in, "thinned": _thinned}
    helpers |= {"label_of": _label_of, "answer_of": _answer_of}
    return render("usm.report", template, "problems.js", **helpers, **values)


def warnings_on(parts: ModelParts, rows: Sequence[Row]) -> Iterator[str]:
    problems = (row.problem for row in rows[:: 1 + len(rows) // MOST_PROBLEMS])
    if not parts.sign_weights and are_unlike(problems, parts):
        yield UNLIKE_FILE
    if not parts.origin.is_known:
        yield UNKNOWN_ORIGIN


def on_other_columns(rows: Sequence[Row], grouped: Collection[str]) -> list[str]:
    """Say how to group by the columns that have too many values to be shown unasked."""
    return [
        f"The column {name} has {count:,} values, so it is not shown. "
        f"To group by it, add `--by {shlex.quote(name)}`."
        for name, count in crowded_columns(rows).items()
        if name not in grouped
    ]


def _label_of(row: Row) -> Worked:
    equation = fill(row.equation, row.problem.values) if row.problem and row.equation else None
    if row.answer is None:
        return Worked("", row.unusable_answer, None)
    return _worked(equation, row.answer, answer_text(row.answer, row.problem))


def _answer_of(solution: Solution) -> Worked:
    if not solution.exact:
        return Worked("", "", None)
    asked = f"{', '.join(solution.asked)} = " if solution.asked else ""
    return _worked(*solution.exact, f"{asked}{solution.answer_text}")


def _worked(equation: Expression | None, answer: Answer, text: str) -> Worked:
    number = as_number(answer)
    return Worked(
        to_text(equation) if equation else "",
        text,
        None if number is None else plain_number(number),
    )


def _thinned(curve: Sequence[Cut]) -> list[Cut]:
    return [*curve[: -1 : 1 + len(curve) // _MOST_POINTS], *curve[-1:]]
