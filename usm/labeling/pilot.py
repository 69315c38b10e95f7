"""Measures the teacher on the user's own labels."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.data.text.problem import Problem
from usm.data.text.twins import twin_keys
from usm.errors import DataError
from usm.hashing import derive_seed
from usm.labeling.teacher import Teacher
from usm.labeling.usage import Usage


def pilot_rows(dataset: Dataset, teacher: Teacher) -> dict[str, Row]:
    """Draw labeled rows that are no twin of an example. Return them keyed by their text."""
    shown = {twin_keys(Problem.from_plain(text)).masked for text, _ in teacher.prompt.examples}
    rows = {
        row.text: row
        for row in dataset.rows
        if row.problem and row.problem.quantities and row.answer is not None and not row.disagrees
        if twin_keys(row.problem).masked not in shown
    }
    if not rows:
        raise DataError(
            f"--pilot {dataset.source} has no labeled problem, other than the examples and their "
            "twins. Add equations or answers to it, or lower --shots."
        )
    drawn = sorted(rows, key=lambda text: derive_seed("pilot", text))
    return {text: rows[text] for text in drawn[: teacher.settings.pilot_size]}


def pilot_figures(rows: dict[str, Row], teacher: Teacher, pool_size: int) -> dict[str, Any]:
    """Score the problems whose sampling is finished. A problem with no label counts as wrong."""
    by_agreement: dict[float | None, list[bool]] = {}
    spent = Usage()
    for text, row in rows.items():
        if (vote := teacher.vote(text)).is_finished:
            is_right = vote.winner is not None and row.accepts(vote.winner.answer)
            by_agreement.setdefault(vote.agreement, []).append(is_right)
            spent += teacher.journal.spent_on(text)
    outcomes = list(chain.from_iterable(by_agreement.values()))
    levels = sorted(by_agreement, key=lambda level: -(level or 0))
    whole_pool = spent * (pool_size / len(outcomes)) if outcomes else None
    return _accuracy(outcomes) | {
        "unfinished": len(rows) - len(outcomes),
        "by_agreement": [{"agreement": level} | _accuracy(by_agreement[level]) for level in levels],
        "whole_pool": whole_pool.priced(teacher.settings) if whole_pool else None,
    }


def _accuracy(outcomes: Sequence[bool]) -> dict[str, Any]:
    """The 95% interval is Wilson's, which holds for few problems and at 0 or 100%."""
    from scipy.stats import binomtest

    if not outcomes:
        return {"count": 0, "answer_accuracy": None, "interval": None}
    interval = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return {
        "count": len(outcomes),
        "answer_accuracy": sum(outcomes) / len(outcomes),
        "interval": [float(interval.low), float(interval.high)],
    }
