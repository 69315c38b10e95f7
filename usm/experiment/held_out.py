"""What a run learns from the answers to labeled problems that a model had not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from usm.config.settings import Config
from usm.data.rows.row import Row
from usm.data.rows.writing import canonical
from usm.data.splits.training_data import TrainingData
from usm.data.text.twins import twin_keys
from usm.hashing import fingerprint
from usm.inference.calibration import Calibration
from usm.inference.decoding import Solution
from usm.inference.familiarity import Familiarity
from usm.inference.origin import Origin
from usm.inference.predictor import ModelParts
from usm.method.cross_fit import HeldOut
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.storage.objectives import Outcome

# A fold's model has fewer labels than the final one. The log-odds of a right answer grow by about
# this much for each factor of e in the labels, as chosen on validation parts of ASDiv.
_LEARNING_CURVE_SLOPE = 0.5

Answered = list[tuple[Row, Solution]]


def finished_model(
    best: TrainedModel,
    folds: Sequence[HeldOut],
    data: TrainingData,
    config: Config,
    parent: ModelParts | None,
) -> ModelParts:
    """Calibrate on the validation problems, and on each fold by the model that lacked it."""
    outcomes = [*best.outcomes, *(outcome for each in folds for outcome in each.model.outcomes)]
    crossed = [row.problem for each in folds for row in each.rows if row.problem]
    labeled = data.problems
    inherited = parent.origin if parent else Origin()
    relearned = list(filter(inherited.has_learned, labeled))
    # Where too few labels are new, the parent's own held-out answers are the best evidence.
    borrowed = parent.calibration.outcomes if parent and len(relearned) > len(outcomes) else ()
    calibration, lead = Calibration.fit(outcomes, borrowed), 0.0
    if len(folds) > 1:
        # It moves every confidence alike, so no promise rests on it.
        new = 1 - len(relearned) / len(labeled)
        more_labels = -math.log(1 - new / len(folds))
        lead = _LEARNING_CURVE_SLOPE * more_labels * len(crossed) / (len(outcomes) + len(borrowed))
    origin = replace(
        inherited.learning(learned_keys(data, is_student=best.round > 0)),
        columns={str(role): name for role, name in config.data.columns.items()},
        model_labelled=inherited.model_labelled or bool(config.data.proposed),
    )
    return best.parts._replace(
        calibration=replace(calibration, shift=calibration.shift + lead),
        familiar=Familiarity.fit([*data.valid_problems, *crossed], relearned if folds else labeled),
        origin=origin,
    )


def outcomes_of(valid: HeldOut, folds: Sequence[HeldOut]) -> list[Outcome]:
    return [
        Outcome(fingerprint(row.text), number, int(right), round(probability, 6))
        for number, each in enumerate([valid, *folds])
        for row, right, probability in zip(
            each.rows, each.model.right, each.model.probabilities, strict=True
        )
    ]


def learned_keys(data: TrainingData, *, is_student: bool) -> list[int]:
    """A student has also learned from the pool's proposals."""
    problems = chain(data.problems, (each.problem for each in chain(*data.streams.values())))
    keys = [twin_keys(each).exact for each in problems]
    if is_student:
        keys += [data.pool.table["exact"][place].as_py() for place in data.proposals]
    return keys


def answers_of(
    held_out: Sequence[HeldOut], calibration: Calibration, runner: StageRunner
) -> Answered:
    """Return each model's solutions to its own rows."""
    return [
        answered
        for model, rows in held_out
        for answered in calibrated(
            rows, runner.solve("answering held-out labels", model.parts, rows), calibration
        )
    ]


def calibrated(
    rows: Sequence[Row], solutions: Sequence[Solution], calibration: Calibration
) -> Answered:
    return [
        (row, replace(each, confidence=calibration(each.confidence)) if each.confidence else each)
        for row, each in zip(rows, solutions, strict=True)
    ]


def doubts(answered: Answered) -> list[dict[str, Any]]:
    """Return the rows whose label a model contradicts, those that it is surest of first."""
    contradicted = [
        (row, solution)
        for row, solution in answered
        if solution.exact and row.answer is not None and not _bears_out(solution, row)
    ]
    contradicted.sort(key=lambda each: -(each[1].confidence or 0))
    return [doubt_cells(row, solution) for row, solution in contradicted]


def doubt_cells(row: Row, solution: Solution) -> dict[str, Any]:
    """A row of the sheet, in which the user fills in `equation` or `answer`, or an option."""
    return {
        "id": row.id,
        "text": row.text,
        "equation": None,
        "answer": None,
        "current_equation": (label := canonical(row))["equation"],
        "current_answer": label["answer"],
        "guess": solution.equation,
        "guess_answer": solution.answer,
        "confidence": solution.confidence,
        "place": row.place,
    } | ({"options": label["options"]} if "options" in label else {})


def _bears_out(solution: Solution, row: Row) -> bool:
    """It is the equation that is learned, so a right answer does not excuse a wrong one."""
    assert solution.exact
    return solution.gives(row.value) if row.value is not None else row.accepts(solution.exact[1])
