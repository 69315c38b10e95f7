"""The paper's Algorithm 1."""

from collections.abc import Iterator
from dataclasses import dataclass

from usm.evaluation.intervals import mean_interval
from usm.method.pipeline import Pipeline
from usm.method.pseudo_labels import Scores
from usm.method.selection import Selection
from usm.method.stages.training import TrainedModel


@dataclass(frozen=True)
class Round:
    """Round 0 is the teacher's. `model` is None where nothing was selected to train one on."""

    number: int
    model: TrainedModel | None
    best: TrainedModel
    is_last: bool
    scores: Scores | None = None
    selection: Selection | None = None


def self_train(
    pipeline: Pipeline, teacher: TrainedModel, rounds: int, promotion: str
) -> Iterator[Round]:
    """Yield each round as it ends, until a student fails to take its teacher's place."""
    for number in range(teacher.round + 1, rounds + 1):
        # The whole pool is scored and selected from anew, so that early mistakes can leave.
        scores = pipeline.score(teacher, number)
        selection = pipeline.select(scores, number)
        student = None
        if len(selection.chosen):
            student = pipeline.student(teacher, scores, selection, number)
        if student is None or not is_promoted(student, teacher, promotion):
            yield Round(number, student, teacher, True, scores, selection)
            return
        yield Round(number, student, student, number == rounds, scores, selection)
        teacher = student


def is_promoted(student: TrainedModel, teacher: TrainedModel, promotion: str) -> bool:
    """Compare the two on the validation problems.

    A few dozen problems cannot show a gain of three points, so `better` rejects many good students.
    """
    if promotion == "always" or not student.outcomes:
        return True
    if promotion == "better":
        return sum(student.right) > sum(teacher.right)
    pairs = zip(student.right, teacher.right, strict=True)
    gain = mean_interval([float(new - old) for new, old in pairs])
    return gain.mean + (gain.margin or 0) >= 0
