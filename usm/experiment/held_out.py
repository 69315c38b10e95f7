"""What a run learns from the answers to labeled problems that a model had not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from usm.data.corpora.story_corpus import probes
from usm.data.rows.row import Row
from usm.data.splits.pool import keys_in
from usm.data.splits.training_data import TrainingData
from usm.data.text.twins import twin_keys
from usm.experiment.preparation import Prepared
from usm.hashing import fingerprint
from usm.inference.origin import Origin
from usm.inference.predictor import ModelParts
from usm.inference.recalibration import Answered, recalibrate
from usm.method.cross_fit import ENOUGH_HELD_OUT
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.storage.objectives import Outcome

# A fold's model has fewer labels than the final one. The log-odds of a right answer grow by about
# this much for each factor of e in the labels, as chosen on validation parts of ASDiv.
_LEARNING_CURVE_SLOPE = 0.5


def finished_model(
    prepared: Prepared, runner: StageRunner, best: TrainedModel, folds: Sequence[TrainedModel]
) -> tuple[ModelParts, Answered]:
    """Calibrate on the validation problems, and on each fold by the model that lacked it.

    Also return those answers, with their calibrated confidence.
    """
    config, data, parent = prepared.config, prepared.split.training, prepared.parent

    def answers(title: str, model: TrainedModel, rows: Sequence[Row]) -> Answered:
        return list(zip(rows, runner.solve(f"answering {title}", model.parts, rows), strict=True))

    by_model = (answers("held-out labels", model, model.held_out) for model in (best, *folds))
    held_out: Answered = list(chain.from_iterable(by_model))
    is_enough = folds or len(data.valid) >= ENOUGH_HELD_OUT
    probed = answers("probes", best, probes(data.language)) if is_enough else []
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
        crossed = sum(len(fold.held_out) for fold in folds) / (len(held_out) + len(borrowed))
        lead = _LEARNING_CURVE_SLOPE * more_labels * crossed
        calibration = replace(calibration, shift=calibration.shift + lead)
    origin = replace(
        inherited.learning(learned_keys(data, is_student=best.round > 0)),
        columns={str(role): name for role, name in config.data.columns.items()},
        model_labelled=inherited.model_labelled or bool(config.data.proposed),
    )
    scaled = []
    for row, solution in held_out:
        confidence = solution.confidence and calibration(solution.confidence)
        scaled.append((row, replace(solution, confidence=confidence)))
    return parts._replace(calibration=calibration, origin=origin), scaled


def outcomes_of(models: Sequence[TrainedModel]) -> list[Outcome]:
    return [
        Outcome(fingerprint(row.text), number, int(right), round(chance, 6))
        for number, model in enumerate(models)
        for row, right, chance in zip(model.held_out, model.right, model.probabilities, strict=True)
    ]


def learned_keys(data: TrainingData, *, is_student: bool) -> list[int]:
    """A student has also learned from the pool's proposals."""
    keys = [row.twin_keys.exact for row in data.rows]
    keys += [twin_keys(example.problem).exact for example in chain(*data.streams.values())]
    if is_student:
        keys += keys_in(data.pool.table)[list(data.proposals)].tolist()
    return keys
