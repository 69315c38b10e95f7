"""Models trained on other labels than the run's, such as each without a share to be scored on."""

import math
from collections.abc import Iterable, Iterator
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


class Branch(NamedTuple):
    """A self-training on other data, which a run does only to measure its own."""

    name: str
    config: Config
    data: TrainingData
    rounds: int = 0


def train_branch(pipeline: Pipeline, branch: Branch) -> TrainedModel | None:
    """Return the branch's best model, unless the solver could learn none of its labels."""
    name, config, data, rounds = branch
    inputs = Inputs(config, data, teacher_spec(data, config), pipeline.inputs.runner, name)
    if all(map(inputs.solver.obstacle, inputs.taught)):
        return None
    *_, last = train_rounds(replace(pipeline, inputs=inputs), rounds, config.promotion)
    return last.best


def cross_fit(pipeline: Pipeline, branches: Iterable[Branch]) -> Iterator[HeldOut]:
    for branch in branches:
        if model := train_branch(pipeline, branch):
            yield HeldOut(model, branch.data.valid)


def fold_branches(config: Config, data: TrainingData, count: int, rounds: int = 0) -> list[Branch]:
    config = config.model_copy(update={"promotion": "always"})  # held-out labels choose nothing
    return [
        Branch(f"fold {number}", config, fold, rounds if fold.has_pool else 0)
        for number, fold in enumerate(folds(data, count, config), start=1)
    ]


def fold_count(config: Config, data: TrainingData, objective: str | None) -> int:
    """Folds triple the cost, so a sweep's trial has them only if its `objective` needs them."""
    if config.calibration_folds is not None:
        return config.calibration_folds
    is_wanted = objective is None or objective.startswith(CROSS_VALIDATED)
    return FOLDS if is_wanted and len(data.valid) < ENOUGH_HELD_OUT else 0


def run_folds(
    config: Config, data: TrainingData, rounds: int, objective: str | None
) -> list[Branch]:
    """Return a run's folds. They have students too, since those are surer than their teachers.

    A trial is judged on all its rounds, as they are. To calibrate, one student is enough, and it
    need only be as sure of itself as the run's own. So it goes on from its teacher, briefly.
    """
    count, training = fold_count(config, data, objective), config.training
    if objective and objective.startswith(CROSS_VALIDATED):
        return fold_branches(config, data, count, rounds)
    brief = {
        "fresh_student": False,
        "student_epochs": math.ceil((training.student_epochs or training.epochs) * _BRIEFLY),
        "student_least_steps": math.ceil(training.least_steps_of_students * _BRIEFLY),
        "least_pool_passes": math.ceil(training.least_pool_passes * _BRIEFLY),
    }
    if not config.student:
        config = config.model_copy(update={"training": training.model_copy(update=brief)})
    return fold_branches(config, data, count, min(rounds, 1))


def teachers_calibration(inputs: Inputs) -> Calibration:
    """Calibrate a teacher by cross-fitting, since the validation problems are too few."""
    held_out = cross_fit(Pipeline(inputs), fold_branches(inputs.config, inputs.data, FOLDS))
    return Calibration.fit([outcome for fold in held_out for outcome in fold.model.outcomes])
