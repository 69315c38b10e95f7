"""Fits a model's confidence to its answers on labels that it has not learned."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.data.text.problem import Problem
from usm.data.text.twins import twin_keys
from usm.errors import DataError
from usm.inference.calibration import Calibration
from usm.inference.confidence import Signs, chance, fit_weights, with_novelty
from usm.inference.decoding import Solution
from usm.inference.familiarity import Familiarity
from usm.inference.predictor import ModelParts

Answered = Sequence[tuple[Row, Solution]]

_LEAST_ROWS = 20


def usable_rows(parts: ModelParts, dataset: Dataset, note: Callable[[str], None]) -> list[Row]:
    """Leave out learned rows, on which a model is too often right, and repeated ones."""
    labeled = [(row, row.problem) for row in dataset if row.problem and row.is_scored]
    unseen = [(row, problem) for row, problem in labeled if not parts.origin.has_learned(problem)]
    rows = {twin_keys(problem).exact: row for row, problem in unseen}
    left_out = {
        "without a readable text or a label": dataset.count - len(labeled),
        "that the model learned from": len(labeled) - len(unseen),
        "that repeat another": len(unseen) - len(rows),
    }
    if told := ", ".join(f"{count:,} {cause}" for cause, count in left_out.items() if count):
        note(f"Rows left out: {told}.")
    if len(rows) < _LEAST_ROWS:
        raise DataError(
            f"{dataset.source} has {len(rows):,} labeled problems that are new to the model. "
            f"Calibration takes at least {_LEAST_ROWS}, and better 120. Label more."
        )
    return list(rows.values())


def recalibrate(
    parts: ModelParts,
    held_out: Answered,
    probed: Answered,
    learned: Sequence[Problem] = (),
    borrowed: Sequence[tuple[float, bool]] = (),
) -> tuple[ModelParts, Answered]:
    """Return the model, and the held-out answers with their confidence before Platt scaling.

    The answers given have the beams' raw confidence. Without answers to probes, the model keeps
    the weights that it has. `learned` count as familiar. `borrowed` are as in `Calibration.fit`.
    """
    problems = {place: row.problem for place, (row, _) in enumerate(held_out) if row.problem}
    familiar, novelties = Familiarity.fit(list(problems.values()), learned)
    evidence = {
        place: _outcome(*held_out[place], novelty)
        for place, novelty in zip(problems, novelties, strict=True)
        if held_out[place][1].signs
    }
    probes = [
        _outcome(row, solution, familiar.novelty(row.problem))
        for row, solution in probed
        if row.problem and solution.signs
    ]
    weights, chances = fit_weights(list(evidence.values()), probes) or (
        parts.sign_weights,
        [chance(signs, parts.sign_weights) for signs, _ in evidence.values()],
    )
    chances, of_probes = chances[: len(evidence)], chances[len(evidence) :]
    rated = list(held_out)
    if weights:
        for place, probability in zip(evidence, chances, strict=True):
            row, solution = held_out[place]
            rated[place] = row, replace(solution, confidence=probability)
    outcomes = [(solution.confidence or 0.0, is_right(row, solution)) for row, solution in rated]
    calibration = Calibration.fit(outcomes, borrowed)
    if of_probes:
        fitted = Calibration.fit(list(zip(of_probes, (right for _, right in probes), strict=True)))
        calibration = replace(calibration, on_probes=(fitted.slope, fitted.shift))
    return parts._replace(sign_weights=weights, familiar=familiar, calibration=calibration), rated


def is_right(row: Row, solution: Solution) -> bool:
    return row.answer is not None and solution.gives(row.answer)


def _outcome(row: Row, solution: Solution, novelty: float) -> tuple[Signs, bool]:
    return with_novelty(solution.signs, novelty), is_right(row, solution)
