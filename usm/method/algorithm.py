"""Algorithm 1."""

from collections.abc import Iterator
from dataclasses import dataclass

from usm.method.pipeline import Generation, Pipeline, Scores
from usm.method.selection import Selection


@dataclass(frozen=True)
class Round:
    """Round 0 is the teacher's. `model` is None where nothing was selected to train one on."""

    number: int
    model: Generation | None
    best: Generation
    is_last: bool
    scores: Scores | None = None
    selection: Selection | None = None


def self_train(pipeline: Pipeline, rounds: int) -> Iterator[Round]:
    """Yield each round as it ends, until validation accuracy stops rising."""
    best = pipeline.teacher()
    yield Round(0, best, best, is_last=rounds == 0)
    for number in range(1, rounds + 1):
        # The whole pool is scored and chosen from anew, so that early mistakes can leave.
        scores = pipeline.score(best, number)
        selection = pipeline.select(scores, number)
        student = pipeline.student(best, scores, selection, number) if selection.chosen else None
        if student is None or student.accuracy <= best.accuracy:
            yield Round(number, student, best, True, scores, selection)
            return
        best = student
        yield Round(number, student, best, number == rounds, scores, selection)
