"""A run's rounds: the teacher, any distillation into another solver, and Algorithm 1."""

from collections.abc import Iterator

from usm.method.algorithm import Round, is_promoted, self_train
from usm.method.pipeline import Pipeline


def train_rounds(pipeline: Pipeline, rounds: int, promotion: str) -> Iterator[Round]:
    yield (last := Round(0, pipeline.teacher, pipeline.teacher, is_last=rounds == 0))
    if rounds and pipeline.inputs.config.student:
        yield (last := _distil(pipeline, rounds, promotion))
    if not last.is_last:
        yield from self_train(pipeline, last.best, rounds, promotion)


def _distil(pipeline: Pipeline, rounds: int, promotion: str) -> Round:
    """Train the solver of `student.*`. It is kept even if it is worse than the teacher."""
    teacher = pipeline.teacher
    scores = pipeline.score(teacher, 1)
    selection = pipeline.select(scores, 1)
    student = pipeline.student(teacher, scores, selection, 1)
    # A student that is no better would give the next one worse labels than the teacher did.
    teaches_on = promotion == "always" or is_promoted(student, teacher, "better")
    return Round(1, student, student, rounds == 1 or not teaches_on, scores, selection)
