"""The stages that train a student, and the control that it is compared with."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from usm.data.splits.streams import variants_of
from usm.equations.notation import Notation, from_tokens
from usm.equations.solving import answer_of
from usm.errors import EquationError
from usm.hashing import derive_seed
from usm.method.labels import Label, learnable_examples
from usm.method.proposals import overruling
from usm.method.pseudo_labels import Scores, scores_at
from usm.method.rewards import pseudo_examples
from usm.method.selection import Selection
from usm.method.stages.inputs import Inputs
from usm.method.stages.keys import control_key, student_key
from usm.method.stages.training import TrainedModel, epochs_for, train_solver
from usm.method.untrained import with_frequent_symbols
from usm.nn.spec import SolverSpec
from usm.training.job import TrainingExample, draws


def train_student(
    inputs: Inputs,
    start: SolverSpec,
    teacher: TrainedModel,
    scores: Scores,
    selection: Selection,
    number: int,
) -> TrainedModel:
    """Train on the labels and the selection. `inputs` are those of the students' solver."""
    config = inputs.config
    counts = (len(selection.chosen), len(selection.accepted))
    epochs = epochs_for(config.training, number, inputs.label_counts, *counts)
    # Parse no more of the selected problems than the steps can draw.
    reach = (
        epochs
        * inputs.steps_per_epoch
        * draws(config.training, config.training.unlabeled_batch_ratio)
    )
    generator = np.random.default_rng(derive_seed(config.seed, "reach", number))
    places = sorted(generator.permutation(selection.chosen)[:reach].tolist())
    problems = dict(zip(places, inputs.from_pool(places), strict=True))
    proposals = overruling(selection.accepted)
    scored = (
        (problems[place], score)
        for place, score in zip(places, scores_at(scores.pool, places), strict=True)
        if place not in proposals
    )
    pseudo_labeled = pseudo_examples(scored, scores.notation, config.reward)
    # The teacher may have learned symbols from proposals, and its labels use them.
    known = teacher.parts.spec.vocabulary
    start = start.with_operators(known.operators).with_constants(known.constants)
    labeled = [example.source for example in inputs.labeled]
    start = start.with_words([*labeled, *problems.values()], config.training.student_word_count)
    proposed_labels = [
        Label(problems[place], [(proposal.votes.equation, proposal.chance)], "proposal")
        for place in places
        if (proposal := proposals.get(place)) and proposal.votes.equation
    ]
    start = with_frequent_symbols(start, [], [[label.likeliest for label in proposed_labels]])
    proposed = learnable_examples(proposed_labels, start)
    if start.kind is not teacher.parts.spec.kind:
        labels = (_as_label(example, scores.notation) for example in pseudo_labeled)
        pseudo_labeled = learnable_examples(labels, start)
    stage = student_key(config, inputs.key, scores.stage, places, proposed, epochs)
    selected = [*pseudo_labeled, *proposed]
    selected += _variants(inputs, start, selected, reach - len(selected))
    return train_solver(inputs, f"student {number}", stage, start, number, epochs, selected)


def train_control(
    inputs: Inputs, teacher: TrainedModel | None, students: Sequence[TrainedModel]
) -> TrainedModel:
    """Repeat, without the pool, each training that went into the last of these students.

    `teacher` is None if the students have another solver.
    """
    is_anew, model = inputs.config.training.fresh_student, teacher
    for student in students[-1:] if is_anew else students:
        number, epochs = student.round, student.epochs
        start = model.parts.spec if model and not is_anew else inputs.start
        stage = control_key(inputs.config, model.stage if model else inputs.key, number, epochs)
        model = train_solver(inputs, f"control {number}", stage, start, number, epochs)
    assert model is not None
    return model


def _as_label(example: TrainingExample, notation: Notation) -> Label:
    """Keep those of a pseudo-label's beams that have a value."""
    candidates = []
    for tokens, weight in zip(example.targets, example.weights, strict=True):
        with suppress(EquationError):
            answer_of(equation := from_tokens(tokens, notation), example.source.values)
            candidates.append((equation, weight))
    return Label(example.source, candidates, "teacher")


def _variants(
    inputs: Inputs, student: SolverSpec, selected: Sequence[TrainingExample], most: int
) -> list[TrainingExample]:
    """Vary the selected problems, unless a pretrained model would have to read them all."""
    config = inputs.config
    if not config.data.variants or student.frozen or student.kind.is_pretrained:
        return []
    made: list[Label] = []
    for example in selected:
        if len(made) < most and (label := _as_label(example, student.kind.notation)).candidates:
            weight = max(weight for _, weight in label.candidates)
            made += [
                Label(variant.problem, [(variant.equation, weight)], "teacher")
                for variant in variants_of([label.likeliest], config.data, config.seed)
                if not student.obstacle(variant)
            ]
    return inputs.examples(made, student)
