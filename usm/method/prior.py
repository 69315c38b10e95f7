"""Learns the plausibility prior: what tells a labeled equation's outcome from a wrong one's.

The wrong equations are made, not predicted, so the prior is the same for every model of a run.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from usm.data.text.problem import Example
from usm.equations.answer import as_asked
from usm.equations.solving import answer_of
from usm.equations.tree import Expression, Operation, Slot, walk
from usm.errors import EquationError
from usm.inference.plausibility import Prior, Traits

_NEGATIVES = 16  # for each labeled problem
_PENALTY = 2.0  # on the squared weights: with few labels the prior stays weak


def learn_prior(examples: Sequence[Example], strength: float, seed: int) -> Prior:
    generator = random.Random(seed)
    by_count: dict[int, list[Expression]] = defaultdict(list)
    for example in examples:
        by_count[len(example.problem.quantities)].append(example.equation)
    groups = [
        list(_candidates(example, by_count[len(example.problem.quantities)], generator))
        for example in examples
        if example.problem.quantities
    ]
    weights = _fit([group for group in groups if group])
    return Prior({trait: round(strength * weight, 4) for trait, weight in sorted(weights.items())})


def _candidates(
    example: Example, others: list[Expression], generator: random.Random
) -> Iterator[list[str]]:
    """Yield the labeled equation's traits, then those of wrong ones with other values.

    Half are near misses, and half are the equations of other problems.
    """
    problem, seen = example.problem, set()
    traits, values = Traits(problem), problem.values
    near = [_near_miss(example.equation, len(values), generator) for _ in range(_NEGATIVES // 2)]
    for equation in (example.equation, *near, *generator.choices(others, k=_NEGATIVES // 2)):
        try:
            value = answer_of(equation, values)
        except EquationError:
            if equation is example.equation:
                return
            continue
        if as_asked(value) not in seen:
            seen.add(as_asked(value))
            yield list(traits.of(equation, value))


def _near_miss(equation: Expression, slots: int, generator: random.Random) -> Expression:
    """Change one operator, turn or drop an operation, or exchange two operands."""
    target = generator.choice(list(walk(equation)))
    if isinstance(target, Operation):
        left, right = target.left, target.right
        changed = [Operation(operator, left, right) for operator in "+-*/"]
        options = [
            *changed,
            Operation(target.operator, right, left),
            generator.choice([left, right]),
        ]
        return _replaced(equation, {target: generator.choice(options)})
    other = Slot(generator.randrange(slots))
    return _replaced(equation, {target: other, other: target})


def _replaced(node: Expression, changes: dict[Expression, Expression]) -> Expression:
    if node in changes or not isinstance(node, Operation):
        return changes.get(node, node)
    return Operation(node.operator, _replaced(node.left, changes), _replaced(node.right, changes))


def _fit(groups: list[list[list[str]]]) -> dict[str, float]:
    """Fit a softmax under which each group's first entry is the likeliest."""
    from scipy import optimize, sparse

    entries = [entry for group in groups for entry in group]
    if not entries:
        return {}
    ids: dict[str, int] = {}
    columns = [ids.setdefault(trait, len(ids)) for entry in entries for trait in entry]
    ends = np.cumsum([0, *map(len, entries)])
    counts = sparse.csr_array((np.ones(len(columns)), columns, ends))  # [entries, traits]
    sizes = [len(group) for group in groups]
    firsts = np.cumsum([0, *sizes[:-1]])

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = counts @ weights
        log_shares = scores - np.repeat(np.logaddexp.reduceat(scores, firsts), sizes)
        errors = np.exp(log_shares)
        errors[firsts] -= 1
        loss = _PENALTY * (weights @ weights) / 2 - log_shares[firsts].sum()
        return float(loss), counts.T @ errors + _PENALTY * weights

    found = optimize.minimize(loss_and_gradient, np.zeros(len(ids)), jac=True, method="L-BFGS-B")
    return dict(zip(ids, found.x.tolist(), strict=True))
