"""What the pages that list problems share: the review, and the comparison of two models."""

from collections.abc import Iterator, Sequence
from typing import Any

from usm.data.rows.answer_text import answer_cell
from usm.data.rows.row import Row
from usm.equations.notation import to_text
from usm.equations.tree import fill
from usm.evaluation.coverage import Cut
from usm.evaluation.groups import value_in
from usm.inference.familiarity import MOST_PROBLEMS
from usm.inference.origin import UNKNOWN_ORIGIN
from usm.inference.predictor import ModelParts
from usm.inference.promises import UNLIKE_FILE, are_unlike
from usm.report.groups import EMPTY, interval_text
from usm.report.summary import percent
from usm.report.templates import render

_MOST_POINTS = 400


def problems_page(template: str, **values: Any) -> str:
    helpers = {"empty": EMPTY, "percent": percent, "interval_text": interval_text}
    helpers |= {"value_in": value_in, "label_of": _label_of, "thinned": _thinned}
    return render("usm.report", template, "problems.js", **helpers, **values)


def warnings_on(parts: ModelParts, rows: Sequence[Row]) -> Iterator[str]:
    problems = (row.problem for row in rows[:: 1 + len(rows) // MOST_PROBLEMS])
    if not parts.sign_weights and are_unlike(problems, parts):
        yield UNLIKE_FILE
    if not parts.origin.is_known:
        yield UNKNOWN_ORIGIN


def _label_of(row: Row) -> tuple[str | None, int | float | str | None]:
    gold = fill(row.equation, row.problem.values) if row.problem and row.equation else None
    return to_text(gold) if gold else None, answer_cell(row.answer)


def _thinned(curve: Sequence[Cut]) -> list[Cut]:
    return [*curve[: -1 : 1 + len(curve) // _MOST_POINTS], *curve[-1:]]
