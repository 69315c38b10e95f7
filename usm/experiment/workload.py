"""The trainings that a run has if every round is run, worked out before any of them."""

import math
from typing import NamedTuple

from usm.config.settings import PRETRAINED_SOLVERS, Config
from usm.config.students import solver_names, student_config
from usm.data.splits.training_data import TrainingData
from usm.method.cross_fit import fold_count, fold_recipe
from usm.method.stages.inputs import LabelCounts
from usm.method.stages.training import epochs_for
from usm.training.job import draws

_PRETRAINED = 300  # a base-size model's time for an example, over a small solver's


class Training(NamedTuple):
    """`kind` is `teacher`, `student` or `control`. `examples` is the count in one step."""

    title: str
    kind: str
    round: int
    steps: int
    examples: int


def trainings(config: Config, data: TrainingData, objective: str | None) -> list[Training]:
    rounds, count = config.rounds if data.has_pool else 0, fold_count(config, data, objective)
    planned = _self_training(config, data, "", 1, rounds)
    students = planned[1:] if config.control else []
    for student in students[-1:] if config.training.fresh_student else students:
        title = f"control {student.round}"
        planned.append(
            Training(title, "control", student.round, student.steps, planned[0].examples)
        )
    fold_rounds, recipe = fold_recipe(config, rounds, objective)
    for fold in range(1, count + 1):
        planned += _self_training(recipe, data, f"fold {fold} ", 1 - 1 / count, fold_rounds)
    return planned


def planned_examples(config: Config, data: TrainingData, objective: str | None) -> dict[str, float]:
    """Return each training's relative cost."""
    teacher, student = (
        _PRETRAINED if name in PRETRAINED_SOLVERS else 1 for name in solver_names(config)
    )
    return {
        training.title: training.steps
        * training.examples
        * (student if training.round else teacher)
        for training in trainings(config, data, objective)
    }


def _self_training(
    config: Config, data: TrainingData, purpose: str, share: float, rounds: int
) -> list[Training]:
    training, students = config.training, student_config(config).training
    streams = [
        (config.data.auxiliary, training.auxiliary_batch_ratio),
        (config.data.generated, training.generated_batch_ratio),
        (config.data.variants and data.labeled, training.variant_batch_ratio),
    ]
    ratios = [1.0, *(ratio for is_used, ratio in streams if is_used)]
    equations, keys = (round(share * len(rows)) for rows in (data.labeled, data.keyed))
    planned = []
    for number in range(rounds + 1):
        training = students if number else training
        per_epoch = max(1, math.ceil((equations + keys) / training.batch_size))
        selected = round(config.selection.share * len(data.pool)) if number else 0
        epochs = epochs_for(training, number, LabelCounts(equations, keys, per_epoch), selected)
        examples = sum(draws(training, ratio) for ratio in ratios)
        examples += min(selected, draws(training, training.unlabeled_batch_ratio))
        kind = "student" if number else "teacher"
        title = f"{purpose}{kind} {number or ''}".strip()
        planned.append(Training(title, kind, number, epochs * per_epoch, examples))
    return planned
