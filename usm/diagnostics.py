"""Compares a round's pseudo-labels with labels that the method never sees."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from usm.data.reading import Row
from usm.data.splits import Split
from usm.equations.notation import Notation
from usm.evaluation.decoding import Solution, best_solution
from usm.evaluation.metrics import grade, share
from usm.method.algorithm import Round
from usm.method.scoring import Score
from usm.method.selection import risks

_CURVE_POINTS = 20


def describe_round(
    current: Round, parts: Split, notation: Notation, strategy: str
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """Return the round's entry in `result.json`, and a row for each problem of the pool."""
    scores, selection = current.scores, current.selection
    assert scores is not None and selection is not None
    solutions = _solutions(parts.hidden, scores.pool, notation)
    right = _outcomes(parts.hidden, solutions)
    valid_rows = [row for row in parts.training.valid if row.problem]
    valid_right = _outcomes(valid_rows, _solutions(valid_rows, scores.valid, notation))
    valid_risks = risks(parts.training.valid_problems, scores.valid, strategy, seed=0)
    pool_risks = risks(parts.training.pool, scores.pool, strategy, selection.seed)
    summary = {
        "round": current.number,
        "beta": selection.beta,
        "selected": len(selection.chosen),
        "pseudo_label_accuracy": share([right[at] for at in selection.chosen if at in right]),
        "pool_accuracy": share(list(right.values())),
        "valid_selection_accuracy": share(
            [outcome for at, outcome in valid_right.items() if valid_risks[at] <= selection.cutoff]
        ),
        "valid_answer_accuracy": current.model.accuracy if current.model else None,
        "precision_curve": _curve(right, pool_risks) if right else _curve(valid_right, valid_risks),
        "precision_curve_data": "pool" if right else "valid",
    }
    chosen = set(selection.chosen)
    rows = (
        {"id": row.id, "text": row.text, **solution.to_dict(), "selected": at in chosen}
        | {"mean_probability": score.mean, "variance": score.variance}
        for at, (row, solution, score) in enumerate(
            zip(parts.hidden, solutions, scores.pool, strict=True)
        )
    )
    return summary, rows


def _solutions(rows: Sequence[Row], scores: Sequence[Score], notation: Notation) -> list[Solution]:
    pairs = zip(rows, scores, strict=True)
    return [
        best_solution(row.problem, score.candidates, notation)
        for row, score in pairs
        if row.problem
    ]


def _outcomes(rows: Sequence[Row], solutions: Sequence[Solution]) -> dict[int, bool]:
    """Say, by place, whether each answer is right, where the right one is known."""
    return {
        at: grade(row, solutions[at]).answer
        for at, row in enumerate(rows)
        if row.answer is not None
    }


def _curve(right: dict[int, bool], risk: Sequence[float]) -> list[tuple[float, float]]:
    """Return (coverage, precision) as ever riskier problems are let in."""
    ranked = [right[at] for at in sorted(right, key=risk.__getitem__)]
    counts = {math.ceil(len(ranked) * step / _CURVE_POINTS) for step in range(1, _CURVE_POINTS + 1)}
    return [(count / len(ranked), sum(ranked[:count]) / count) for count in sorted(counts) if count]
