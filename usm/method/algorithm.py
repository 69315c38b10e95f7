"""Algorithm 1."""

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


def self_train(pipeline: Pipeline, rounds: int, promotion: str) -> Iterator[Round]:
    """Yield each round as it ends, until a student fails to take its teacher's place.

    Under `student.*` the first teacher is never the outcome, and teaches until it is beaten.
    """
    best = pipeline.teacher()
    yield Round(0, best, best, is_last=rounds == 0)
    for number in range(1, rounds + 1):
        # The whole pool is scored and chosen from anew, so that early mistakes can leave.
        scores = pipeline.score(best, number)
        selection = pipeline.select(scores, number)
        is_owed = number == 1 and pipeline.students is not pipeline
        is_taught = is_owed or len(selection.chosen) > 0
        student = pipeline.student(best, scores, selection, number) if is_taught else None
        if student is None or not (is_owed or is_promoted(student, best, promotion)):
            yield Round(number, student, best, True, scores, selection)
            return
        if is_owed and promotion != "always" and not is_promoted(student, best, "better"):
            rounds = number  # the same teacher would only give the same labels again
        best = student
        yield Round(number, student, best, number == rounds, scores, selection)
        if number == rounds:
            return


def is_promoted(student: TrainedModel, teacher: TrainedModel, promotion: str) -> bool:
    """A few dozen validation problems cannot show a gain of three points, so `better` throws
    many good students away."""
    if promotion == "always" or not student.outcomes:
        return True
    if promotion == "better":
        return sum(student.right) > sum(teacher.right)
    pairs = zip(student.right, teacher.right, strict=True)
    gain = mean_interval([float(own - other) for own, other in pairs])
    return gain.mean + (gain.margin or 0) >= 0
