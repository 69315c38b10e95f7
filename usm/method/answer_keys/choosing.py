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

# The weight of all the equations that the search did not find, by the calibration that it gave on
# training files of MAWPS and Math23K.
_NOT_FOUND = 0.1


class Choice(NamedTuple):
    """`confidence` is the chance that the text means this equation."""

    equation: Expression | None = None
    confidence: float = 0.0


def choose_equations(
    inputs: Inputs, spec: SolverSpec, rows: Sequence[Row], found: Sequence[Sequence[Found]]
) -> list[Choice]:
    examples = inputs.keyed(rows, found, spec)
    choices = []
    weighed = inputs.runner.log_probs("choosing among the equations", spec, examples)
    for example, log_probs, own in zip(examples, weighed, found, strict=True):
        if not log_probs:  # any that were found have a constant too rare for the solver
            choices.append(Choice(own[0].equation if own else None))
            continue
        scores = np.add(log_probs, example.log_priors)
        equation = from_tokens(example.targets[scores.argmax()], spec.kind.notation)
        share = np.exp(scores.max() - np.logaddexp.reduce(scores))
        total = min(1.0, np.exp(log_probs).sum())
        is_among = total / (total + _NOT_FOUND * (1 - total))
        choices.append(Choice(equation, float(share * is_among)))
    return choices
