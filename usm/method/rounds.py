"""A branch's rounds: the teacher, any distillation into another solver, and Algorithm 1."""

from collections.abc import Iterator

from usm.inference.calibration import Calibration
from usm.method.algorithm import Round, is_promoted, self_train
from usm.method.branches import Branch
from usm.method.pipeline import Pipeline, start_pipeline
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.method.untrained import teacher_spec


def train_rounds(pipeline: Pipeline) -> Iterator[Round]:
    _, config, _, rounds = pipeline.inputs.branch
    yield (last := Round(0, pipeline.teacher, pipeline.teacher, is_last=rounds == 0))
    if rounds and config.student:
        yield (last := _distil(pipeline, rounds, config.promotion))
    if not last.is_last:
        yield from self_train(pipeline, last.best, rounds, config.promotion)


def train_branch(
    branch: Branch, runner: StageRunner, calibration: Calibration | None = None
) -> TrainedModel | None:
    """Return the branch's best model, unless the solver could learn none of its labels."""
    pipeline = start_pipeline(branch, teacher_spec(branch.data, branch.config), runner, calibration)
    if all(map(pipeline.inputs.solver.obstacle, pipeline.inputs.taught)):
        return None
    *_, last = train_rounds(pipeline)
    return last.best


def _distil(pipeline: Pipeline, rounds: int, promotion: str) -> Round:
    """Train the solver of `student.*`. It is kept even if it is worse than the teacher."""
    teacher = pipeline.teacher
    scores = pipeline.score(teacher, 1)
    selection = pipeline.select(scores, 1)
    student = pipeline.student(teacher, scores, selection, 1)
    # A student that is no better would give the next one worse labels than the teacher did.
    teaches_on = promotion == "always" or is_promoted(student, teacher, "better")
    return Round(1, student, student, rounds == 1 or not teaches_on, scores, selection)
