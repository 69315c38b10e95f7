"""What a run trains beside its own models, and the list of all its trainings."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from usm.config.settings import PRETRAINED_SOLVERS, Config
from usm.config.students import student_config
from usm.data.splits.folds import with_hidden_labels, with_labels
from usm.data.splits.split import Split
from usm.method.cross_fit import Branch, run_folds
from usm.method.stages.inputs import LabelCounts
from usm.method.stages.training import epochs_for
from usm.training.job import draws

_PRETRAINED = 300  # a base-size model's time for an example, over a small solver's


class Training(NamedTuple):
    """`config` is as its solver sees it, and `scorer` as the one that labels the pool for it does.

    `examples` is the count in one step.
    """

    title: str
    branch: Branch
    round: int
    config: Config
    scorer: Config | None
    steps: int
    examples: int

    @property
    def relative_cost(self) -> float:
        is_pretrained = self.config.solver.name in PRETRAINED_SOLVERS
        return self.steps * self.examples * (_PRETRAINED if is_pretrained else 1)


def comparisons(config: Config, parts: Split, teacher_steps: int) -> Iterator[Branch]:
    """Yield the run without each source of labels, and with the hidden ones."""
    data = parts.training
    if not (data.valid or parts.test):
        return
    if data.proposals and config.rounds and not parts.standing_in:
        yield Branch("without proposals", config, replace(data, votes={}), config.rounds)
    if config.control and data.keyed and data.labeled:
        training = config.training.model_copy(update={"least_steps": teacher_steps})
        rows = [row for row in data.rows if row.equation]
        as_long = config.model_copy(update={"training": training})
        yield Branch("without keys", as_long, with_labels(data, rows, config))
    if 0 < parts.added < len(data.rows):
        yield Branch("without added", config, with_labels(data, data.rows[: -parts.added], config))
    if config.ceiling and parts.withheld:
        yield Branch("ceiling", config, with_hidden_labels(data, parts.withheld))


def trainings(config: Config, parts: Split, objective: str | None) -> list[Training]:
    """List the run's trainings, as they are if every student is promoted."""
    data = parts.training
    rounds = config.rounds if data.has_pool else 0
    teacher, *students = planned = list(_trainings_of(Branch("", config, data, rounds)))
    if config.control:
        planned += [
            student._replace(
                title=f"control {student.round}", scorer=None, examples=teacher.examples
            )
            for student in (students[-1:] if config.training.fresh_student else students)
        ]
    others = *comparisons(config, parts, teacher.steps), *run_folds(config, data, rounds, objective)
    for branch in others:
        has_teacher = branch.data.rows is data.rows  # the run's own, since the labels are the same
        planned += [work for work in _trainings_of(branch) if work.round or not has_teacher]
    return planned


def _trainings_of(branch: Branch) -> Iterator[Training]:
    config, data, scorer = branch.config, branch.data, None
    for number in range(branch.rounds + 1):
        if number:
            scorer, config = config, student_config(config)
        training = config.training
        # A dry run has made no generated problems or variants, so the settings tell of them.
        streams = [
            (config.data.auxiliary, training.auxiliary_batch_ratio),
            (config.data.generated, training.generated_batch_ratio),
            (config.data.variants and data.labeled, training.variant_batch_ratio),
        ]
        selected = round(config.selection.share * len(data.pool)) if number else 0
        examples = training.batch_size + sum(draws(training, ratio) for on, ratio in streams if on)
        examples += min(selected, draws(training, training.unlabeled_batch_ratio))
        per_epoch = math.ceil(len(data.rows) / training.batch_size)
        counts = LabelCounts(len(data.labeled), len(data.keyed), per_epoch)
        epochs = epochs_for(
            training, number, counts, selected, len(data.proposals) if number else 0
        )
        title = f"{branch.name} {f'student {number}' if number else 'teacher'}".strip()
        yield Training(title, branch, number, config, scorer, epochs * per_epoch, examples)
