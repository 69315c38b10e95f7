"""The stage that trains a student."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from usm.data.splits.streams import variants_of
from usm.equations.notation import Notation, from_tokens
from usm.equations.solving import answer_of
from usm.errors import EquationError
from usm.hashing import derive_seed
from usm.method.branches import Training
from usm.method.labels import Label, learnable_examples
from usm.method.pseudo_labels import Scores, scores_at
from usm.method.rewards import pseudo_examples
from usm.method.selection import Selection
from usm.method.stages.inputs import Inputs
from usm.method.stages.keys import student_key
from usm.method.stages.training import TrainedModel, train_solver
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
    training = Training(inputs.branch, len(inputs.labeled), "student", number, *counts)
    # Parse no more of the selected problems than the steps can draw.
    reach = training.steps * draws(config.training, config.training.unlabeled_batch_ratio)
    generator = np.random.default_rng(derive_seed(config.seed, "reach", number))
    places = sorted(generator.permutation(selection.chosen)[:reach].tolist())
    problems = dict(zip(places, inputs.from_pool(places), strict=True))
    proposals = selection.overruling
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
    stage = student_key(
        config, inputs.teacher_stage, scores.stage, places, proposed, training.epochs
    )
    selected = [*pseudo_labeled, *proposed]
    selected += _variants(inputs, start, selected, reach - len(selected))
    return train_solver(inputs, training, stage, start, selected)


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
