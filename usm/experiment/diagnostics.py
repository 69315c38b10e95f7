"""Compares a round's pseudo-labels with labels that the method never sees."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from usm.data.rows.proposals import LABEL_SOURCE, MODEL_LABELLED
from usm.data.splits.split import NEARLY_ALL, Split
from usm.data.text.problem import Problem
from usm.equations.answer import Answer, from_code, same_answer
from usm.equations.notation import to_text
from usm.equations.tree import fill
from usm.method.algorithm import Round
from usm.method.pseudo_labels import answers_in
from usm.method.strategies import Numbers
from usm.method.weighing import Accepted
from usm.storage.results import RoundSummary

_CURVE_POINTS = 20
_SMALLEST_SAMPLE = 30
_SHOWN = ("equation", "answer", "answer_text", "confidence", "reason", "mean", "variance")


def describe_round(current: Round, parts: Split) -> RoundSummary:
    """Return the round's entry in `result.json`. Each `checked` is the size of a sample."""
    scores, selection = current.scores, current.selection
    assert scores is not None and selection is not None
    hidden = [code and from_code(code) for code in parts.hidden.to_pylist()]
    right, proposed = _outcomes(answers_in(scores.pool), hidden), selection.overruling
    learned = right.copy()
    learned[list(proposed)] = _outcomes(
        (proposal.votes.answer for proposal in proposed.values()), map(hidden.__getitem__, proposed)
    )
    valid_answers = (row.answer for row in parts.training.valid if row.problem)
    valid_right = _outcomes(answers_in(scores.valid), valid_answers)
    valid_risks = selection.valid_risks
    valid_selected = valid_right[valid_risks <= selection.cutoff]
    selected = learned[selection.chosen]
    is_measured = _is_enough(right)
    curve = _curve(right, selection.risks) if is_measured else []
    summary: RoundSummary = {
        "round": current.number,
        "beta": selection.beta,
        "selected": len(selection.chosen),
        "pseudo_label_accuracy": _share(selected) if is_measured and _is_enough(selected) else None,
        "pseudo_labels_checked": _checked(selected),
        "pool_accuracy": _share(right) if is_measured else None,
        "pool_checked": _checked(right),
        "valid_selection_accuracy": _share(valid_selected),
        "valid_selected": _checked(valid_selected),
        "valid_pool_accuracy": _share(valid_right[np.isfinite(valid_risks)]),
        "valid_answer_accuracy": current.model.accuracy if current.model else None,
        "precision_curve": curve or _curve(valid_right, valid_risks),
        "precision_curve_data": "pool" if curve else "valid",
    }
    if parts.training.proposals:
        summary |= {"proposals_kept": len(selection.accepted), "solver_overruled": len(proposed)}
    return summary


def pseudo_labels(current: Round, parts: Split) -> Iterator[dict[str, Any]]:
    """Yield a row for each problem of the pool."""
    assert current.scores is not None and current.selection is not None
    pool = parts.training.pool
    is_chosen = np.isin(np.arange(len(pool)), current.selection.chosen).tolist()
    columns = (pool.column("id"), pool.column("text"), current.scores.pool.rows(_SHOWN), is_chosen)
    for place, (id, text, score, selected) in enumerate(zip(*columns, strict=True)):
        score["mean_probability"] = score.pop("mean")
        row = {"id": id, "text": text, **score, "selected": selected}
        if parts.training.proposals:
            row |= _proposal_cells(text, current.selection.accepted.get(place))
        yield row


def _proposal_cells(text: str, accepted: Accepted | None) -> dict[str, Any]:
    """The proposal that was kept, if one was, and its chance of being right."""
    equation = chance = None
    if accepted and accepted.votes.equation:
        equation = to_text(fill(accepted.votes.equation, Problem.from_plain(text).values))
        chance = accepted.chance
    return {"proposal": equation, "proposal_chance": chance, LABEL_SOURCE: MODEL_LABELLED}


def _outcomes(found: Iterable[Answer | None], known: Iterable[Answer | None]) -> Numbers:
    """Return 1 for a right answer, 0 for a wrong one, and NaN where the right one is unknown."""
    outcomes = (
        math.nan if key is None else answer is not None and same_answer(answer, key)
        for answer, key in zip(found, known, strict=True)
    )
    return np.fromiter(outcomes, float)


def _checked(outcomes: Numbers) -> int:
    return int(np.count_nonzero(~np.isnan(outcomes)))


def _is_enough(outcomes: Numbers) -> bool:
    return _checked(outcomes) >= min(_SMALLEST_SAMPLE, NEARLY_ALL * len(outcomes))


def _share(outcomes: Numbers) -> float | None:
    return None if np.isnan(outcomes).all() else float(np.nanmean(outcomes))


def _curve(right: Numbers, risk: Numbers) -> list[tuple[float, float]]:
    """Return (coverage, precision) as ever riskier problems are let in."""
    ranked = right[np.argsort(risk, kind="stable")]
    ranked = ranked[~np.isnan(ranked)]
    counts = {math.ceil(len(ranked) * step / _CURVE_POINTS) for step in range(1, _CURVE_POINTS + 1)}
    return [
        (count / len(ranked), float(ranked[:count].mean())) for count in sorted(counts) if count
    ]
