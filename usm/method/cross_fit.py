"""Folds: branches that each lack a share of the labels, and are scored on that share."""

import math
from collections.abc import Iterable, Iterator

from usm.config.settings import Config
from usm.data.splits.folds import folds
from usm.data.splits.training_data import TrainingData
from usm.inference.calibration import Calibration
from usm.method.branches import Branch
from usm.method.rounds import train_branch
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.storage.objectives import CROSS_VALIDATED

FOLDS = 3
_BRIEFLY = 0.25
ENOUGH_HELD_OUT = 500  # validation problems


def cross_fit(
    branches: Iterable[Branch], runner: StageRunner, calibration: Calibration | None = None
) -> Iterator[TrainedModel]:
    return filter(None, (train_branch(fold, runner, calibration) for fold in branches))


def fold_branches(config: Config, data: TrainingData, count: int, rounds: int = 0) -> list[Branch]:
    config = config.changed({"promotion": "always"})  # held-out labels choose nothing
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


def run_folds(main: Branch, objective: str | None) -> list[Branch]:
    """Return a run's folds. They have students too, since those are surer than their teachers.

    A trial is judged on all its rounds, as they are. To calibrate, one student is enough, and it
    need only be as sure of itself as the run's own. So it goes on from its teacher, briefly.
    """
    _, config, data, rounds = main
    count, training = fold_count(config, data, objective), config.training
    if objective and objective.startswith(CROSS_VALIDATED):
        return fold_branches(config, data, count, rounds)
    student_epochs = training.student_epochs or training.epochs
    brief = {
        "training.fresh_student": False,
        "training.student_epochs": math.ceil(student_epochs * _BRIEFLY),
        "training.student_least_steps": math.ceil(training.least_steps_of_students * _BRIEFLY),
        "training.least_pool_passes": math.ceil(training.least_pool_passes * _BRIEFLY),
    }
    if not config.student:
        config = config.changed(brief)
    return fold_branches(config, data, count, min(rounds, 1))


def teachers_calibration(main: Branch, runner: StageRunner) -> Calibration:
    """Calibrate a teacher by cross-fitting, since the validation problems are too few."""
    models = cross_fit(fold_branches(main.config, main.data, FOLDS), runner)
    return Calibration.fit([outcome for model in models for outcome in model.outcomes])
