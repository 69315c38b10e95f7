"""The sources of labels besides a user's equations, and what a run measures and tells of each."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

from usm.data.rows.proposals import MODEL_LABELLED
from usm.data.splits.folds import with_labels
from usm.data.splits.split import Split
from usm.equations.tree import ARITHMETIC
from usm.method.branches import Branch, Training
from usm.method.pipeline import Pipeline
from usm.method.weighing import LEVELS
from usm.storage.results import AgreementLevel, KeysSummary, ProposalsSummary


class LabelSource(NamedTuple):
    """`result.json` has its `summary` as NAME, its branch as `without_NAME`, and `gain_from_NAME`.

    `learner` is the model whose gain that is. `without` takes the main branch's first training.
    Both functions return None where the run has nothing to show of the source.
    """

    name: str
    learner: Literal["teacher", "final"]
    without: Callable[[Training, Split], Branch | None]
    summary: Callable[[Pipeline, Split], object] = lambda pipeline, parts: None


def _without_proposals(teacher: Training, parts: Split) -> Branch | None:
    _, config, data, rounds = teacher.branch
    if not (data.proposals and rounds) or parts.standing_in:
        return None
    return Branch("without proposals", config, replace(data, votes={}), rounds)


def _proposals_summary(pipeline: Pipeline, parts: Split) -> ProposalsSummary | None:
    if not (parts.training.proposals or parts.standing_in):
        return None
    levels: list[AgreementLevel] = []
    if pipeline.inputs.branch.weighs_proposals:
        levels = [
            {"agreement": name, "answers": int(count), "estimated_accuracy": float(accuracy)}
            for name, accuracy, count in zip(LEVELS, *pipeline.trust, strict=True)
            if count
        ]
    return {"label_source": MODEL_LABELLED, "standing_in": parts.standing_in, "levels": levels}


def _without_keys(teacher: Training, parts: Split) -> Branch | None:
    _, config, data, _ = teacher.branch
    if not (config.control and data.keyed and data.labeled):
        return None
    as_long = config.changed({"training.least_steps": teacher.steps})
    rows = [row for row in data.rows if row.equation]
    return Branch("without keys", as_long, with_labels(data, rows, config))


def _keys_summary(pipeline: Pipeline, parts: Split) -> KeysSummary | None:
    if not (rows := parts.training.keyed):
        return None
    labels, vocabulary = pipeline.inputs.labels_from("key"), pipeline.inputs.solver.vocabulary
    wrong = [row.id for row, label in zip(rows, labels, strict=True) if label.looks_wrong]
    return {
        "searched": len(labels),
        "with_equation": sum(bool(label.candidates) for label in labels),
        "left_out_as_wrong": wrong,
        "constants": vocabulary.numbers,
        "school_operators": vocabulary.operators[len(ARITHMETIC) :],
    }


def _without_added(teacher: Training, parts: Split) -> Branch | None:
    _, config, data, _ = teacher.branch
    if not 0 < parts.added < len(data.rows):
        return None
    return Branch("without added", config, with_labels(data, data.rows[: -parts.added], config))


LABEL_SOURCES = (
    LabelSource("proposals", "final", _without_proposals, _proposals_summary),
    LabelSource("keys", "teacher", _without_keys, _keys_summary),
    LabelSource("added", "teacher", _without_added),
)
