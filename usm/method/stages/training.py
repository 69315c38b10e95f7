"""The stage that trains a solver, be it a teacher, a student or a control, and validates it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from usm.config.settings import LossSettings
from usm.data.rows.row import Row
from usm.data.text.languages import third_language
from usm.evaluation.metrics import accuracies, grade_all, share
from usm.hashing import derive_seed
from usm.inference.predictor import ModelParts
from usm.method.branches import Training
from usm.method.labels import training_examples
from usm.method.stages.inputs import Inputs
from usm.method.stages.keys import validation_key
from usm.nn.spec import SolverSpec
from usm.training.job import TrainingExample, TrainingJob


@dataclass(frozen=True)
class TrainedModel:
    """A teacher, a student or a control. `parts` are not calibrated.

    `stage` names its weights, and `decoded` those with their decoding. `outcomes` are each
    validation problem's raw confidence, and whether its answer was right. `probabilities` are
    what the model gave each problem's right answer.
    """

    training: Training
    stage: str
    decoded: str
    parts: ModelParts
    valid: dict[str, Any]
    outcomes: list[tuple[float, bool]]
    probabilities: list[float]

    @property
    def round(self) -> int:
        return self.training.round

    @property
    def held_out(self) -> list[Row]:
        """The rows that it was validated on."""
        return self.training.branch.data.valid

    @property
    def accuracy(self) -> float | None:
        return share(self.right)

    @property
    def right(self) -> list[bool]:
        return [right for _, right in self.outcomes]


def train_solver(
    inputs: Inputs,
    training: Training,
    stage: str,
    start: SolverSpec,
    selected: Sequence[TrainingExample] = (),
) -> TrainedModel:
    """Train on the labels, the streams and the `selected` examples, and validate the outcome."""
    config, data, runner, title = inputs.config, inputs.data, inputs.runner, training.title
    # The validation loss is only drawn, and a fold's large share of labels would make it slow.
    valid = [] if inputs.branch.name else training_examples(data.valid_examples, start)
    job = TrainingJob(
        start.without_frozen_encoder.build,
        config.training.model_copy(update={"epochs": training.epochs}),
        derive_seed(config.seed, "round", training.round),
        inputs.labeled,
        inputs.with_vectors(valid),
        list(selected),
        others=inputs.streams,
        loss=config.loss if selected and config.loss != LossSettings() else None,
    )
    weights = runner.train(stage, title, job)["weights.safetensors"]
    parts = ModelParts(start.trained(weights), data.language, inputs.prior)
    parts = parts._replace(third_language=third_language(data.problems))

    def validate() -> object:
        solutions = runner.solve(f"validating: {title}", parts, data.valid)
        grades = grade_all(data.valid, solutions)
        outcomes = [
            (solution.confidence or 0.0, grade.answer)
            for solution, grade in zip(solutions, grades, strict=True)
        ]
        pairs = zip(solutions, data.valid, strict=True)
        probabilities = [solution.probability_of(row.answer) for solution, row in pairs]
        return accuracies(grades), outcomes, probabilities

    decoded = validation_key(config, stage)
    validated = runner.store.get_json(decoded, "valid.json", validate)
    return TrainedModel(training, stage, decoded, parts, *validated)
