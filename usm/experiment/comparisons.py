"""The models that a run trains only to measure its own against."""

from collections.abc import Sequence
from dataclasses import replace

from usm.data.splits.folds import with_labels, with_withheld_labels
from usm.data.splits.training_data import Split
from usm.method.algorithm import Round, self_train
from usm.method.cross_fit import on_other_data
from usm.method.pipeline import Pipeline
from usm.method.stages.training import TrainedModel


def comparisons(
    pipeline: Pipeline, parts: Split, rounds: Sequence[Round]
) -> dict[str, TrainedModel]:
    """Train without the pool, the proposals or the added labels, and with the hidden ones."""
    config, data, models = pipeline.inputs.config, parts.training, {}
    students = [each.best for each in rounds[1:] if each.model is each.best]
    if config.control and students:
        models["control"] = pipeline.control(students)
    if data.proposals and data.has_gold and rounds[1:]:
        gold = replace(
            pipeline.inputs, data=replace(data, proposals={}), purpose="without proposals"
        )
        *_, last = self_train(Pipeline(gold), config.rounds, config.promotion)
        models["without_proposals"] = last.best
    others = {}
    if 0 < parts.added < len(data.labeled):
        is_kept = [True] * (len(data.labeled) - parts.added) + [False] * parts.added
        others["without_added"] = with_labels(data, is_kept, config)
    if config.ceiling and parts.withheld:
        others["ceiling"] = with_withheld_labels(parts)
    for name, other in others.items():
        if own := on_other_data(pipeline, other, name.replace("_", " ")):
            models[name] = own.teacher()
    return models
