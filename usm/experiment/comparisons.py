"""The models that a run trains only to measure its own against."""

from collections.abc import Sequence
from dataclasses import replace

from usm.data.splits.folds import with_labels, with_withheld_labels
from usm.data.splits.training_data import Split
from usm.method.algorithm import Round
from usm.method.cross_fit import on_other_data
from usm.method.pipeline import Pipeline
from usm.method.rounds import train_rounds
from usm.method.stages.training import TrainedModel


def comparisons(
    pipeline: Pipeline, parts: Split, rounds: Sequence[Round]
) -> dict[str, TrainedModel]:
    """Train without the pool, the keys, the proposals or the added labels, and with hidden ones."""
    config, data, models = pipeline.inputs.config, parts.training, {}
    students = [step.best for step in rounds[1:] if step.model is step.best]
    if (last := rounds[-1]).model and last.model is not last.best:
        models["rejected_student"] = last.model
        students = students or [last.model]
    if config.control and students:
        models["control"] = pipeline.control(students)
    if data.proposals and data.has_gold and rounds[1:]:
        gold = replace(
            pipeline.inputs, data=replace(data, proposals={}), purpose="without proposals"
        )
        *_, last = train_rounds(Pipeline(gold), config.rounds, config.promotion)
        models["without_proposals"] = last.best
    if config.control and data.keyed and (alone := _equations_alone(pipeline)):
        models["without_keys"] = alone.teacher
    others = {}
    if 0 < parts.added < len(data.rows):
        is_kept = [True] * (len(data.rows) - parts.added) + [False] * parts.added
        others["without_added"] = with_labels(data, is_kept, config)
    if config.ceiling and parts.withheld:
        others["ceiling"] = with_withheld_labels(parts)
    for name, other in others.items():
        if retrained := on_other_data(pipeline, other, name.replace("_", " ")):
            models[name] = retrained.teacher
    return models


def _equations_alone(pipeline: Pipeline) -> Pipeline | None:
    """Return a pipeline without the keys, whose teacher trains for as many steps as the run's."""
    inputs = pipeline.inputs
    config, data = inputs.config, inputs.data
    if not data.labeled:
        return None
    steps = pipeline.teacher.epochs * inputs.steps_per_epoch
    training = config.training.model_copy(update={"least_steps": steps})
    longer = replace(inputs, config=config.model_copy(update={"training": training}))
    without = with_labels(data, [not row.is_key for row in data.rows], config)
    return on_other_data(replace(pipeline, inputs=longer), without, "without keys")
