"""Which of the equations that give a key a trained solver takes the text to mean."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch

from usm.data.splits.pool import in_batches
from usm.equations.notation import from_tokens
from usm.equations.tree import Expression
from usm.method.labels import Label
from usm.method.stages.inputs import Inputs
from usm.method.stages.runner import SOLVED_AT_ONCE
from usm.nn.spec import SolverSpec
from usm.training.backend import SHARD_SIZE
from usm.training.batches import share_of
from usm.training.job import TrainingExample

# The weight of all the equations that the search did not find, by the calibration that it gave on
# training files of MAWPS and Math23K.
_NOT_FOUND = 0.1
_WEIGHED_AT_ONCE = 32


class Choice(NamedTuple):
    """`confidence` is the chance that the text means this equation."""

    equation: Expression | None = None
    confidence: float = 0.0


def choose_equations(inputs: Inputs, spec: SolverSpec, labels: Sequence[Label]) -> list[Choice]:
    # A label whose equations the solver cannot write, as with too rare a constant, has no example.
    choices = [Choice(label.likeliest.equation if label.candidates else None) for label in labels]
    numbered = [
        label._replace(problem=replace(label.problem, id=str(place)))
        for place, label in enumerate(labels)
    ]
    examples = inputs.examples(numbered, spec)
    start = partial(_start_weighing, spec.without_frozen_encoder)
    is_heavy = spec.kind.is_pretrained or len(examples) > SOLVED_AT_ONCE
    title, shards = "choosing among the equations", in_batches(examples, SHARD_SIZE)
    weighed = inputs.runner.map(title, start, shards, len(examples), is_heavy)
    for example, log_probs in zip(examples, chain.from_iterable(weighed), strict=True):
        scores = np.add(log_probs, example.log_priors)
        equation = from_tokens(example.targets[scores.argmax()], spec.kind.notation)
        share = np.exp(scores.max() - np.logaddexp.reduce(scores))
        total = min(1.0, np.exp(log_probs).sum())
        is_among = total / (total + _NOT_FOUND * (1 - total))
        choices[int(example.source.id)] = Choice(equation, float(share * is_among))
    return choices


def _start_weighing(
    spec: SolverSpec, device: torch.device
) -> Callable[[list[TrainingExample]], list[list[float]]]:
    solver = spec.build().to(device).eval()

    @torch.no_grad()
    def weigh(examples: list[TrainingExample]) -> list[list[float]]:
        """Return the log-probabilities of each example's targets."""
        batches = (share_of([part]) for part in in_batches(examples, _WEIGHED_AT_ONCE))
        scores = chain.from_iterable(
            solver.log_prob(batch.sources, batch.targets).tolist() for batch in batches
        )
        return [list(islice(scores, len(example.targets))) for example in examples]

    return weigh
