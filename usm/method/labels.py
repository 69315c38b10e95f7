"""The one form of a label, whatever it came from, and what a solver learns of it."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from usm.data.text.problem import Example, Problem
from usm.equations.search import FoundEquation
from usm.equations.tree import Expression
from usm.nn.spec import SolverSpec
from usm.training.job import TrainingExample


class Label(NamedTuple):
    """A problem's candidate equations, each with a weight.

    One of a key's equations is right, and it is not known which. So their summed probability is
    learned, with the weights as a prior. From any other source, each is learned by its weight.
    """

    problem: Problem
    candidates: Sequence[tuple[Expression, float]]
    source: Literal["equation", "key", "proposal", "teacher"]

    @classmethod
    def of_equation(cls, example: Example) -> "Label":
        return cls(example.problem, [(example.equation, 1.0)], "equation")

    @classmethod
    def of_key(cls, problem: Problem | None, equations: Iterable[FoundEquation]) -> "Label":
        assert problem
        return cls(problem, [(equation, math.exp(-cost)) for equation, cost in equations], "key")

    @property
    def likeliest(self) -> Example:
        return Example(self.problem, max(self.candidates, key=lambda pair: pair[1])[0])

    def writable_by(self, spec: SolverSpec) -> "Label":
        candidates = []
        for equation, weight in self.candidates:
            worded = spec.wording_of(Example(self.problem, equation))
            if not spec.obstacle(Example(self.problem, worded)):
                candidates.append((worded, weight))
        return self._replace(candidates=candidates)


def learnable_examples(labels: Iterable[Label], spec: SolverSpec) -> list[TrainingExample]:
    """Leave out the equations that the solver could never write, and labels that have no other."""
    writable = [label.writable_by(spec) for label in labels]
    equations = [equation for label in writable for equation, _ in label.candidates]
    all_targets = iter(spec.kind.targets(equations))
    examples = []
    for problem, candidates, source in writable:
        if not (targets := tuple(islice(all_targets, len(candidates)))):
            continue
        weights = tuple(weight for _, weight in candidates)
        log_priors: tuple[float, ...] = ()
        if source == "key":
            weights, log_priors = (1.0,), tuple(math.log(prior / weights[0]) for prior in weights)
        examples.append(TrainingExample(problem, targets, weights, len(targets[0]), log_priors))
    return examples


def training_examples(examples: Iterable[Example], spec: SolverSpec) -> list[TrainingExample]:
    return learnable_examples(map(Label.of_equation, examples), spec)
