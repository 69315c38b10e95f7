"""A self-training and its trainings. A run plans and carries out the same descriptions."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from usm.config.settings import Config, TrainingSettings
from usm.config.students import student_config
from usm.data.splits.training_data import TrainingData

_PROPOSAL_PASSES = 0.5  # for each epoch
_LARGEST_POOL = 100_000  # more pseudo-labels do not lengthen a training


class Branch(NamedTuple):
    """The main branch makes the run's model. A named one, such as `fold 2`, only measures it."""

    name: str
    config: Config
    data: TrainingData
    rounds: int = 0

    @classmethod
    def main(cls, config: Config, data: TrainingData) -> "Branch":
        """With no pool for a teacher to label, the students' solver learns the labels alone."""
        if data.has_pool:
            return cls("", config, data, config.rounds)
        return cls("", student_config(config) if config.rounds else config, data)

    @property
    def of_students(self) -> "Branch":
        """The same, with the solver of `student.*`."""
        return self._replace(config=student_config(self.config))

    @property
    def weighs_proposals(self) -> bool:
        return bool(self.rounds and self.data.proposals)

    def titled(self, title: str) -> str:
        return f"{self.name} {title}".strip()


class Training(NamedTuple):
    """`labels` counts what an epoch passes over. `selected` and `proposals` count pool problems."""

    branch: Branch
    labels: int
    role: Literal["teacher", "student", "control"] = "teacher"
    round: int = 0
    selected: int = 0
    proposals: int = 0

    @property
    def title(self) -> str:
        return self.branch.titled(f"{self.role} {self.round}" if self.round else self.role)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.labels / self.branch.config.training.batch_size)

    @property
    def epochs(self) -> int:
        settings, data = self.branch.config.training, self.branch.data
        counts = (len(data.labeled), len(data.keyed), self.steps_per_epoch)
        return epochs_for(settings, self.round, counts, self.selected, self.proposals)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


def controls_of(students: Sequence[Training]) -> list[Training]:
    """Repeat, without the pool and as long, each training that went into the last student."""
    if students and students[-1].branch.config.training.fresh_student:
        students = students[-1:]
    return [student._replace(role="control") for student in students]


def epochs_for(
    training: TrainingSettings,
    number: int,
    counts: tuple[int, int, int],
    selected: int = 0,
    proposals: int = 0,
) -> int:
    """Return the epochs of round `number`."""
    equations, keys, steps_per_epoch = counts
    epochs = (number and training.student_epochs) or training.epochs
    # Proposals teach what the labels do not, so a few labels must not cut their passes short.
    draws = max(
        _PROPOSAL_PASSES * epochs * proposals,
        min(epochs, training.least_pool_passes) * min(selected, _LARGEST_POOL),
    )
    steps = training.least_steps_of_students if number else training.least_steps
    least = max(draws / (training.batch_size * training.unlabeled_batch_ratio), steps)
    if keys:
        wanted = epochs * (equations + training.key_epoch_factor * keys) / (equations + keys)
        most = max(training.most_steps, epochs * math.ceil(equations / training.batch_size))
        epochs = min(round(wanted), most // steps_per_epoch)
    return max(1, epochs, math.ceil(least / steps_per_epoch))
