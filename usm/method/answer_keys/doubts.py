"""Ranks answer keys by the chance that they are wrong, from solvers that have not learned them."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from usm.data.rows.row import Row
from usm.data.text.problem import Problem
from usm.equations.search import OPERATOR_COST, search
from usm.equations.tree import ARITHMETIC
from usm.inference.decoding import Solution, choose, readings, solution_of
from usm.inference.predictor import ModelParts, Predictor
from usm.method.answer_keys.symbols import MOST_CONSTANTS, Key, Symbols, task_of

# The log-odds of a wrong key, by logistic regression on a spoiled training file of MAWPS.
_CONFIDENCE, _KEY_PROBABILITY, _SLIP, _ODD_EQUATION = 0.5, -0.2, 0.9, 0.55
_ODDEST = 3.0
_MOST_WRONG = 0.1  # beyond this share of the keys, it is likelier the solver that errs


class Check(NamedTuple):
    """`solution` has the raw confidence. `evidence` is None where it bears the key out."""

    row: Row
    solution: Solution
    evidence: float | None


class Doubt(NamedTuple):
    row: Row
    solution: Solution
    chance: float  # that the key is wrong


def check(parts: ModelParts, rows: Sequence[Row], problems: Sequence[Problem]) -> Iterator[Check]:
    """Yield one for each row that the model has an answer to."""
    predictor, vocabulary = Predictor(parts), parts.spec.vocabulary
    symbols = Symbols(
        vocabulary.constants[:MOST_CONSTANTS], vocabulary.operators[len(ARITHMETIC) :]
    )
    for batch in predictor.search(problems, list(map(predictor.obstacle, problems))):
        for place, problem, candidates in zip(*batch, strict=True):
            row = rows[place]
            found = readings(problem, candidates, predictor.solver.notation, parts.prior)
            if not (best := choose(found, parts.prior)):
                continue
            evidence = None
            if row.answer is not None and not row.accepts(best.value):
                for_key = sum(each.probability for each in found if row.accepts(each.value))
                evidence = (
                    _CONFIDENCE
                    * math.log((best.probability + 1e-4) / (1 - best.probability + 1e-4))
                    + _KEY_PROBABILITY * math.log(for_key + 1e-5)
                    + _SLIP * is_slip(best.value, row.answer)
                    + _ODD_EQUATION * _oddness(Key(problem, row.answer, row.places), symbols)
                )
            yield Check(row, solution_of(problem, best), evidence)


def rank(checks: Sequence[Check]) -> list[Doubt]:
    """Return the contradicted keys, the likeliest wrong first.

    A key is as often wrong where the solver is surest as anywhere, and there the solver seldom is.
    So that third shows how many keys are wrong, and the chances are shifted to add up to it.
    """
    contradicted = [(each.evidence, each) for each in checks if each.evidence is not None]
    if not contradicted:
        return []
    contradicted.sort(key=lambda pair: -pair[0])
    by_confidence = sorted(checks, key=lambda each: -(each.solution.confidence or 0))
    surest = by_confidence[: math.ceil(len(checks) / 3)]
    rate = (sum(each.evidence is not None for each in surest) + 1) / (len(surest) + 2)
    wrong = min(min(rate, _MOST_WRONG) * len(checks), 0.95 * len(contradicted))
    evidence = np.array([each for each, _ in contradicted])
    shift = optimize.brentq(lambda it: special.expit(evidence + it).sum() - wrong, -100, 100)
    return [
        Doubt(each.row, each.solution, float(special.expit(its + shift)))
        for its, each in contradicted
    ]


def is_slip(meant: Fraction, written: Fraction) -> bool:
    """Say whether one sign was changed, dropped or added, or two neighbours were exchanged."""
    texts = (f"{float(each):.4f}".rstrip("0").rstrip(".") for each in (meant, written))
    short, long = sorted(texts, key=len)
    for at in range(len(long)):
        before, sign, after = long[:at], long[at], long[at + 1 :]
        changed = before + short[at : at + 1] + after
        if short in (before + after, changed, before + after[:1] + sign + after[1:]):
            return True
    return False


def _oddness(key: Key, symbols: Symbols) -> float:
    """How much more the cheapest equation for the key costs than one with each quantity once."""
    plain = OPERATOR_COST * (len(key.problem.quantities) - 1)
    return min([_ODDEST, *(each.cost - plain for each in search(task_of(key, symbols))[:1])])
