"""What a run learns from the answers to labeled problems that a model had not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from usm.data.corpora.story_corpus import probes
from usm.data.rows.answer_text import answer_cell
from usm.data.rows.row import Row
from usm.data.rows.writing import canonical
from usm.data.splits.training_data import TrainingData
from usm.data.text.twins import twin_keys
from usm.hashing import fingerprint
from usm.inference.decoding import Solution
from usm.inference.origin import Origin
from usm.inference.predictor import ModelParts
from usm.inference.recalibration import Answered, recalibrate
from usm.method.cross_fit import ENOUGH_HELD_OUT, HeldOut
from usm.method.stages.inputs import Inputs
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.storage.objectives import Outcome

# A fold's model has fewer labels than the final one. The log-odds of a right answer grow by about
# this much for each factor of e in the labels, as chosen on validation parts of ASDiv.
_LEARNING_CURVE_SLOPE = 0.5


def finished_model(
    inputs: Inputs, best: TrainedModel, folds: Sequence[HeldOut], parent: ModelParts | None
) -> tuple[ModelParts, Answered]:
    """Calibrate on the validation problems, and on each fold by the model that lacked it.

    Also return those answers, with their calibrated confidence.
    """
    config, data, runner = inputs.config, inputs.data, inputs.runner
    held_out = _answers(runner, "answering held-out labels", [HeldOut(best, data.valid), *folds])
    probed: Answered = []
    if folds or len(data.valid) >= ENOUGH_HELD_OUT:
        probed = _answers(runner, "answering probes", [HeldOut(best, probes(data.language))])
    inherited, labeled = parent.origin if parent else Origin(), data.problems
    relearned = list(filter(inherited.has_learned, labeled))
    # Where too few labels are new, the parent's own held-out answers are the best evidence.
    borrowed = parent.calibration.outcomes if parent and len(relearned) > len(held_out) else ()
    parts = best.parts._replace(sign_weights=parent.sign_weights if parent else {})
    parts, held_out = recalibrate(
        parts, held_out, probed, relearned if folds else labeled, borrowed
    )
    calibration = parts.calibration
    if len(folds) > 1:
        # This shifts every confidence alike, so the same problems still reach a given precision.
        new = 1 - len(relearned) / len(labeled)
        more_labels = -math.log(1 - new / len(folds))
        crossed = sum(len(fold.rows) for fold in folds) / (len(held_out) + len(borrowed))
        lead = _LEARNING_CURVE_SLOPE * more_labels * crossed
        calibration = replace(calibration, shift=calibration.shift + lead)
    origin = replace(
        inherited.learning(learned_keys(data, is_student=best.round > 0)),
        columns={str(role): name for role, name in config.data.columns.items()},
        model_labelled=inherited.model_labelled or bool(config.data.proposed),
    )
    scaled = [
        (
            row,
            replace(solution, confidence=calibration(solution.confidence))
            if solution.confidence
            else solution,
        )
        for row, solution in held_out
    ]
    return parts._replace(calibration=calibration, origin=origin), scaled


def outcomes_of(valid: HeldOut, folds: Sequence[HeldOut]) -> list[Outcome]:
    return [
        Outcome(fingerprint(row.text), number, int(right), round(probability, 6))
        for number, fold in enumerate([valid, *folds])
        for row, right, probability in zip(
            fold.rows, fold.model.right, fold.model.probabilities, strict=True
        )
    ]


def learned_keys(data: TrainingData, *, is_student: bool) -> list[int]:
    """A student has also learned from the pool's proposals."""
    problems = chain(data.problems, (example.problem for example in chain(*data.streams.values())))
    keys = [twin_keys(problem).exact for problem in problems]
    if is_student:
        keys += [data.pool.table["exact"][place].as_py() for place in data.proposals]
    return keys


def _answers(runner: StageRunner, title: str, held_out: Sequence[HeldOut]) -> Answered:
    """Return each model's solutions to its own rows."""
    return [
        answered
        for model, rows in held_out
        for answered in zip(rows, runner.solve(title, model.parts, rows), strict=True)
    ]


def doubts(answered: Answered) -> list[dict[str, Any]]:
    """Return the rows whose label a model contradicts, those that it is surest of first."""
    contradicted = [
        (row, solution)
        for row, solution in answered
        if solution.exact and row.answer is not None and not _bears_out(solution, row)
    ]
    contradicted.sort(key=lambda pair: -(pair[1].confidence or 0))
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
        "guess_answer": answer_cell(solution.exact[1]) if solution.exact else None,
        "confidence": solution.confidence,
        "place": row.place,
    } | ({"options": label["options"]} if "options" in label else {})


def _bears_out(solution: Solution, row: Row) -> bool:
    """Compare with the row's equation if it has one, since that is what training learns."""
    assert solution.exact
    return solution.gives(row.value) if row.value is not None else row.accepts(solution.exact[1])
