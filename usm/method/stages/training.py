"""The stage that trains a solver, be it a teacher, a student or a control, and validates it."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from usm.config.settings import LossSettings, TrainingSettings
from usm.data.text.languages import third_language
from usm.evaluation.metrics import accuracies, grade_all, share
from usm.hashing import derive_seed
from usm.inference.predictor import ModelParts
from usm.method.labels import training_examples
from usm.method.stages.inputs import Inputs, LabelCounts
from usm.method.stages.keys import validation_key
from usm.nn.spec import SolverSpec
from usm.storage.location import Files
from usm.training.job import TrainingExample, TrainingJob

_PROPOSAL_PASSES = 0.5  # for each epoch
_LARGEST_POOL = 100_000  # more pseudo-labels do not lengthen a training


@dataclass(frozen=True)
class TrainedModel:
    """The teacher (round 0), a student or a control. `parts` are not calibrated.

    `stage` names its weights, and `decoded` those with their decoding. `outcomes` are each
    validation problem's raw confidence, and whether its answer was right. `probabilities` are
    what the model gave each problem's right answer.
    """

    round: int
    epochs: int
    stage: str
    decoded: str
    parts: ModelParts
    valid: dict[str, Any]
    outcomes: list[tuple[float, bool]]
    probabilities: list[float]

    @property
    def accuracy(self) -> float | None:
        return share(self.right)

    @property
    def right(self) -> list[bool]:
        return [right for _, right in self.outcomes]


def epochs_for(
    training: TrainingSettings,
    number: int,
    labels: LabelCounts,
    selected: int = 0,
    proposals: int = 0,
) -> int:
    """Return the epochs of round `number`. `selected` and `proposals` count pool problems."""
    equations, keys, steps_per_epoch = labels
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


def train_solver(
    inputs: Inputs,
    title: str,
    stage: str,
    start: SolverSpec,
    number: int,
    epochs: int,
    selected: Sequence[TrainingExample] = (),
) -> TrainedModel:
    """Train on the labels, the streams and the `selected` examples, and validate the outcome."""
    config, data, runner, title = inputs.config, inputs.data, inputs.runner, inputs.titled(title)
    # The validation loss is only drawn, and a fold's large share of labels would make it slow.
    valid = [] if inputs.purpose else training_examples(data.valid_examples, start)
    job = TrainingJob(
        start.without_frozen_encoder.build,
        config.training.model_copy(update={"epochs": epochs}),
        derive_seed(config.seed, "round", number),
        inputs.labeled,
        inputs.with_vectors(valid),
        list(selected),
        others=inputs.streams,
        loss=config.loss if selected and config.loss != LossSettings() else None,
    )
    weights = runner.train(stage, title, job)["weights.safetensors"]
    parts = ModelParts(start.trained(weights), data.language, inputs.prior)
    parts = parts._replace(third_language=third_language(data.problems))

    def validate() -> Files:
        solutions = runner.solve(f"validating: {title}", parts, data.valid)
        grades = grade_all(data.valid, solutions)
        outcomes = [
            (solution.confidence or 0.0, grade.answer)
            for solution, grade in zip(solutions, grades, strict=True)
        ]
        pairs = zip(solutions, data.valid, strict=True)
        probabilities = [solution.probability_of(row.answer) for solution, row in pairs]
        return {"valid.json": json.dumps([accuracies(grades), outcomes, probabilities]).encode()}

    decoded = validation_key(config, stage)
    validated = json.loads(runner.store.get(decoded, validate)["valid.json"])
    return TrainedModel(number, epochs, stage, decoded, parts, *validated)
