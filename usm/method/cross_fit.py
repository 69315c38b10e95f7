"""Models that have each been trained without a share of the labels, and so can be tried on it."""

from collections.abc import Iterator
from typing import NamedTuple

from usm.config.settings import Config
from usm.data.label_subsets import folds
from usm.data.reading import Row
from usm.data.splits import TrainingData
from usm.inference.calibration import Calibration
from usm.method.algorithm import self_train
from usm.method.pipeline import Pipeline
from usm.method.stage_runner import StageRunner
from usm.method.teacher import teacher_spec
from usm.method.trained_model import TrainedModel

_FOLDS = 3
_ENOUGH_TO_CALIBRATE = 500  # validation problems


class Tried(NamedTuple):
    """A model, and the rows that it was validated on."""

    model: TrainedModel
    rows: list[Row]


def fold_count(config: Config, data: TrainingData) -> int:
    if config.calibration_folds is not None:
        return config.calibration_folds
    return _FOLDS if len(data.valid) < _ENOUGH_TO_CALIBRATE else 0


def cross_fit(
    config: Config,
    data: TrainingData,
    runner: StageRunner,
    count: int,
    rounds: int,
    judge: Calibration,
) -> Iterator[Tried]:
    """Repeat the run for each fold: students too, since they are surer than their teachers."""
    for number, fold in enumerate(folds(data, count, config), start=1):
        start = teacher_spec(fold, config)
        if all(map(start.obstacle, fold.labeled)):
            continue
        pipeline = Pipeline(config, fold, start, runner, judge, aside=f"fold {number}")
        # The held-out labels choose nothing.
        *_, last = self_train(pipeline, rounds if fold.pool else 0, "always")
        yield Tried(last.best, fold.valid)


def teachers_calibration(config: Config, data: TrainingData, runner: StageRunner) -> Calibration:
    """How far a teacher's confidence is to be believed. A few validation problems cannot say."""
    tried = cross_fit(config, data, runner, _FOLDS, 0, Calibration())
    return Calibration.fit([outcome for each in tried for outcome in each.model.outcomes])
