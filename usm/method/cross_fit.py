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
from usm.nn.spec import SolverSpec

_FOLDS = 3
_ENOUGH_TO_CALIBRATE = 500  # validation problems


class Tried(NamedTuple):
    """A model, and the rows that it was validated on."""

    model: TrainedModel
    rows: list[Row]


def fold_count(config: Config, data: TrainingData, start: SolverSpec) -> int:
    """A saved model may have learned these very labels, and the others take too long."""
    if not data.has_gold:
        return 0
    if config.calibration_folds is not None:
        return config.calibration_folds
    is_costly = config.preset in ("paper", "best") or start.kind.is_pretrained
    is_needed = len(data.valid) < _ENOUGH_TO_CALIBRATE
    return _FOLDS if is_needed and not (is_costly or config.training.start_from) else 0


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
        *_, last = self_train(pipeline, rounds, "always")  # the held-out labels choose nothing
        yield Tried(last.best, fold.valid)


def teachers_calibration(config: Config, data: TrainingData, runner: StageRunner) -> Calibration:
    """How far a teacher's confidence is to be believed. A few validation problems cannot say."""
    tried = cross_fit(config, data, runner, _FOLDS, 0, Calibration())
    return Calibration.fit([outcome for each in tried for outcome in each.model.outcomes])
