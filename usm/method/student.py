"""The stages that train a student, and the control that it is compared with."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from usm.data.splits.streams import variants_of
from usm.data.text.problem import Example
from usm.equations.notation import Notation, from_tokens
from usm.equations.tree import evaluate
from usm.errors import EquationError
from usm.hashing import derive_seed
from usm.method.keys import control_key, student_key, teacher_key
from usm.method.proposals import overruling, proposed_examples
from usm.method.pseudo_labels import Scores, scores_at
from usm.method.rewards import pseudo_examples
from usm.method.selection import Selection
from usm.method.stages.inputs import Inputs
from usm.method.stages.training import TrainedModel, epochs_for, train_solver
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
    # No more need parsing than the steps can draw.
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
    start = start.with_constants(known.constants).with_operators(known.operators)
    labeled = [example.source for example in inputs.labeled]
    start = start.with_words([*labeled, *problems.values()], config.training.student_word_count)
    pairs = [(problems[place], proposals[place]) for place in places if place in proposals]
    start, proposed = proposed_examples(start, pairs)
    if start.kind is not teacher.parts.spec.kind:
        pseudo_labeled = _rewritten(pseudo_labeled, scores.notation, start)
    stage = student_key(config, _network(inputs), scores.stage, places, proposed, epochs)
    selected = [*pseudo_labeled, *proposed]
    selected += _variants(inputs, start, selected, reach - len(selected))
    return train_solver(inputs, f"student {number}", stage, start, number, epochs, selected)


def train_control(
    inputs: Inputs,
    fresh: SolverSpec,
    teacher: TrainedModel | None,
    students: Sequence[TrainedModel],
) -> TrainedModel:
    """Repeat, without the pool, each training that went into the last of these students.

    `teacher` is None if its solver is not theirs.
    """
    is_fresh, model = inputs.config.training.fresh_student, teacher
    for student in students[-1:] if is_fresh else students:
        number, epochs = student.round, student.epochs
        start = model.parts.spec if model and not is_fresh else fresh
        stage = control_key(
            inputs.config, model.stage if model else _network(inputs), number, epochs
        )
        model = train_solver(inputs, f"control {number}", stage, start, number, epochs)
    assert model is not None
    return model


def _network(inputs: Inputs) -> str:
    """The key that it would have as a teacher stands for a solver, its start and its labels."""
    return teacher_key(inputs.config, inputs.data, inputs.untrained)


def _equations(example: TrainingExample, notation: Notation) -> Iterator[tuple[Example, float]]:
    """Yield those of its targets that have a value, each with its weight."""
    for tokens, weight in zip(example.targets, example.weights, strict=True):
        with suppress(EquationError):
            evaluate(equation := from_tokens(tokens, notation), example.source.values)
            yield Example(example.source, equation), weight


def _rewritten(
    examples: Sequence[TrainingExample], notation: Notation, student: SolverSpec
) -> list[TrainingExample]:
    """Put another solver's equations in the student's notation, as far as it can write them."""
    rewritten = []
    for example in examples:
        kept = [each for each in _equations(example, notation) if not student.obstacle(each[0])]
        targets = tuple(student.kind.targets([each.equation for each, _ in kept]))
        weights = tuple(weight for _, weight in kept)
        rewritten += [replace(example, targets=targets, weights=weights)] * bool(kept)
    return rewritten


def _variants(
    inputs: Inputs, student: SolverSpec, selected: Sequence[TrainingExample], most: int
) -> list[TrainingExample]:
    """A pretrained model gets none: it would take longer to read them than to learn the rest."""
    config = inputs.config
    if not config.data.variants or student.frozen or student.kind.is_pretrained:
        return []
    made: list[tuple[Example, float]] = []
    for example in selected:
        if len(made) < most and (own := list(_equations(example, student.kind.notation))):
            surest, weight = max(own, key=lambda each: each[1])
            found = variants_of([surest], config.data, config.seed)
            made += [(each, weight) for each in found if not student.obstacle(each)]
    examples = inputs.examples([each for each, _ in made], student)
    return [replace(it, weights=(weight,)) for it, (_, weight) in zip(examples, made, strict=True)]
