"""The stages that train a student, and the control that it is compared with."""

from collections.abc import Sequence

import numpy as np

from usm.hashing import derive_seed
from usm.method.keys import control_key, student_key
from usm.method.proposals import overruling, proposed_examples
from usm.method.pseudo_labels import Scores, scores_at
from usm.method.rewards import pseudo_examples
from usm.method.selection import Selection
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel, epochs_for, train_solver
from usm.nn.spec import SolverSpec
from usm.training.job import draws


def train_student(
    inputs: Inputs,
    fresh: SolverSpec,
    teacher: TrainedModel,
    scores: Scores,
    selection: Selection,
    number: int,
) -> TrainedModel:
    """Train on the labels and the selection. `fresh` is where the first teacher started."""
    config = inputs.config
    counts = (len(selection.chosen), len(selection.accepted))
    epochs = epochs_for(config.training, number, inputs.label_counts, *counts)
    places = _within_reach(inputs, selection, number, epochs)
    problems = dict(zip(places, inputs.from_pool(places), strict=True))
    proposals = overruling(selection.accepted)
    scored = (
        (problems[place], score)
        for place, score in zip(places, scores_at(scores.pool, places), strict=True)
        if place not in proposals
    )
    pseudo_labeled = pseudo_examples(scored, fresh.kind.notation, config.reward)
    start = fresh if config.training.fresh_student else teacher.parts.spec
    # The teacher may have learned symbols from proposals, and its labels use them.
    known = teacher.parts.spec.vocabulary
    start = start.with_constants(known.constants).with_operators(known.operators)
    labeled = [example.source for example in inputs.labeled]
    start = start.with_words([*labeled, *problems.values()], config.training.student_word_count)
    pairs = [(problems[place], proposals[place]) for place in places if place in proposals]
    start, proposed = proposed_examples(start, pairs)
    stage = student_key(config, scores.stage, places, proposed, epochs)
    selected = [*pseudo_labeled, *proposed]
    return train_solver(inputs, f"student {number}", stage, start, number, epochs, selected)


def train_control(
    inputs: Inputs, fresh: SolverSpec, teacher: TrainedModel, students: Sequence[TrainedModel]
) -> TrainedModel:
    """Repeat, without the pool, each training that went into the last of these students."""
    is_fresh, model = inputs.config.training.fresh_student, teacher
    for student in students[-1:] if is_fresh else students:
        number, epochs = student.round, student.epochs
        start = fresh if is_fresh else model.parts.spec
        stage = control_key(inputs.config, model.stage, number, epochs)
        model = train_solver(inputs, f"control {number}", stage, start, number, epochs)
    return model


def _within_reach(inputs: Inputs, selection: Selection, number: int, epochs: int) -> list[int]:
    """Sample as many of the chosen as a student's steps can draw: no more need parsing."""
    training = inputs.config.training
    generator = np.random.default_rng(derive_seed(inputs.config.seed, "reach", number))
    most = epochs * inputs.steps_per_epoch * draws(training, training.unlabeled_batch_ratio)
    return sorted(generator.permutation(selection.chosen)[:most].tolist())
