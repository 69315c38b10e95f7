"""A trained solver, and how it did on validation data."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from usm.data.reading import Row
from usm.evaluation.metrics import accuracies, grade_all, share
from usm.inference.predictor import ModelParts
from usm.method.stage_runner import StageRunner
from usm.storage.location import Files


@dataclass(frozen=True)
class TrainedModel:
    """The teacher (round 0), a student or a control. `parts` are not calibrated.

    `stage` names its weights, and `decoded` those with their decoding. `outcomes` are each
    validation problem's raw confidence, and whether its answer was right.
    """

    round: int
    stage: str
    decoded: str
    parts: ModelParts
    valid: dict[str, Any]
    outcomes: list[tuple[float, bool]]

    @property
    def accuracy(self) -> float | None:
        return share(self.right)

    @property
    def right(self) -> list[bool]:
        return [right for _, right in self.outcomes]


def validate(title: str, parts: ModelParts, rows: Sequence[Row], runner: StageRunner) -> Files:
    """Return a trained model's `valid` and `outcomes`, as a stage's files."""
    solutions = runner.solve(f"validating: {title}", parts, rows)
    grades = grade_all(rows, solutions)
    outcomes = [
        (solution.confidence or 0.0, grade.answer)
        for solution, grade in zip(solutions, grades, strict=True)
    ]
    return {"valid.json": json.dumps({"valid": accuracies(grades), "outcomes": outcomes}).encode()}
