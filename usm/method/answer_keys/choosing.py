"""Which of the equations that give a key a trained solver takes the text to mean."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from usm.data.rows.row import Row
from usm.equations.notation import from_tokens
from usm.equations.search import Found
from usm.equations.tree import Expression
from usm.method.stages.inputs import Inputs
from usm.nn.spec import SolverSpec


class Choice(NamedTuple):
    """`share` is the equation's among those that give the key. `chance` is the probability that
    the solver, from the text alone, writes any of them."""

    equation: Expression | None = None
    share: float = 0.0
    chance: float = 0.0


def choose_equations(
    inputs: Inputs, spec: SolverSpec, rows: Sequence[Row], found: Sequence[Sequence[Found]]
) -> list[Choice]:
    examples = inputs.keyed(rows, found, spec)
    choices = []
    weighed = inputs.runner.log_probs("choosing among the equations", spec, examples)
    for example, log_probs in zip(examples, weighed, strict=True):
        if not log_probs:
            choices.append(Choice())
            continue
        scores = np.add(log_probs, example.log_priors)
        equation = from_tokens(example.targets[scores.argmax()], spec.kind.notation)
        share = np.exp(scores.max() - np.logaddexp.reduce(scores))
        choices.append(Choice(equation, float(share), min(1.0, float(np.exp(log_probs).sum()))))
    return choices
