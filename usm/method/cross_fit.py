"""Models that have each been trained without a share of the labels, and so can be scored on it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from usm.config.settings import Config
from usm.data.rows.row import Row
from usm.data.splits.folds import folds
from usm.data.splits.training_data import TrainingData
from usm.inference.calibration import Calibration
from usm.method.pipeline import Pipeline
from usm.method.rounds import train_rounds
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel
from usm.method.untrained import teacher_spec
from usm.storage.objectives import CROSS_VALIDATED

FOLDS = 3
_BRIEFLY = 0.25
ENOUGH_HELD_OUT = 500  # validation problems


class HeldOut(NamedTuple):
    """A model, and the rows that it was validated on."""

    model: TrainedModel
    rows: list[Row]


def fold_count(config: Config, data: TrainingData, objective: str | None) -> int:
    """Folds triple the cost, so a sweep's trial has them only if its `objective` needs them."""
    if config.calibration_folds is not None:
        return config.calibration_folds
    is_wanted = objective is None or objective.startswith(CROSS_VALIDATED)
    return FOLDS if is_wanted and len(data.valid) < ENOUGH_HELD_OUT else 0


def fold_recipe(config: Config, rounds: int, objective: str | None) -> tuple[int, Config]:
    """Return a fold's rounds and settings. A trial is judged on all its rounds, as they are.

    To calibrate, one student is enough, and it need only be as sure of itself as the run's own. So
    it goes on from its teacher, for a part of the steps.
    """
    if objective and objective.startswith(CROSS_VALIDATED):
        return rounds, config
    if config.student:
        return min(rounds, 1), config
    training = config.training
    brief = {
        "fresh_student": False,
        "student_epochs": math.ceil((training.student_epochs or training.epochs) * _BRIEFLY),
        "student_least_steps": math.ceil(training.least_steps_of_students * _BRIEFLY),
        "least_pool_passes": math.ceil(training.least_pool_passes * _BRIEFLY),
    }
    return min(rounds, 1), config.model_copy(update={"training": training.model_copy(update=brief)})


def cross_fit(
    pipeline: Pipeline, count: int, rounds: int, config: Config | None = None
) -> Iterator[HeldOut]:
    """Repeat the run for each fold: students too, since they are surer than their teachers."""
    inputs = replace(pipeline.inputs, config=config or pipeline.inputs.config)
    for number, fold in enumerate(folds(inputs.data, count, inputs.config), start=1):
        if retrained := on_other_data(replace(pipeline, inputs=inputs), fold, f"fold {number}"):
            # The held-out labels choose nothing.
            *_, last = train_rounds(retrained, rounds if fold.has_pool else 0, "always")
            yield HeldOut(last.best, fold.valid)


def on_other_data(pipeline: Pipeline, data: TrainingData, purpose: str) -> Pipeline | None:
    """Return the pipeline with other labels, unless the solver could learn none of them."""
    untrained = teacher_spec(data, pipeline.inputs.config)
    inputs = replace(pipeline.inputs, data=data, untrained=untrained, purpose=purpose)
    is_unlearnable = all(map(inputs.solver.obstacle, inputs.taught))
    return None if is_unlearnable else replace(pipeline, inputs=inputs)


def teachers_calibration(inputs: Inputs) -> Calibration:
    """Calibrate a teacher by cross-fitting, since the validation problems are too few."""
    held_out = cross_fit(Pipeline(inputs), FOLDS, rounds=0)
    return Calibration.fit([outcome for fold in held_out for outcome in fold.model.outcomes])
