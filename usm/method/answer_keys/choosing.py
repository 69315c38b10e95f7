"""Which of the equations that give a key a trained solver takes the text to mean."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from usm.equations.notation import from_tokens
from usm.equations.tree import Expression
from usm.method.labels import Label
from usm.method.stages.inputs import Inputs
from usm.nn.spec import SolverSpec

# The weight of all the equations that the search did not find, by the calibration that it gave on
# training files of MAWPS and Math23K.
_NOT_FOUND = 0.1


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
    weighed = inputs.runner.log_probs("choosing among the equations", spec, examples)
    for example, log_probs in zip(examples, weighed, strict=True):
        scores = np.add(log_probs, example.log_priors)
        equation = from_tokens(example.targets[scores.argmax()], spec.kind.notation)
        share = np.exp(scores.max() - np.logaddexp.reduce(scores))
        total = min(1.0, np.exp(log_probs).sum())
        is_among = total / (total + _NOT_FOUND * (1 - total))
        choices[int(example.source.id)] = Choice(equation, float(share * is_among))
    return choices
