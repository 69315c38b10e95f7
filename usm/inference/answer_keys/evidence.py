"""How strongly a solver's answer speaks against an answer key."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from usm.data.rows.row import Row
from usm.equations.answer import Answer, values_of
from usm.equations.search import OPERATOR_COST, FoundEquation
from usm.equations.tree import SCHOOL_OPERATORS
from usm.inference.answer_keys.forms import equations_for
from usm.inference.answer_keys.symbols import MOST_CONSTANTS, AnswerKey, SearchSymbols
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts

# The log-odds of a wrong key, by logistic regression on a spoiled training file of MAWPS.
_CONFIDENCE, _KEY_PROBABILITY, _SLIP, _ODD_EQUATION = 0.5, -0.2, 0.9, 0.55
_ODDEST = 3.0


class Check(NamedTuple):
    """`evidence` is None where the solution bears the key out."""

    row: Row
    solution: Solution
    evidence: float | None


def contradicts(row: Row, solution: Solution) -> bool:
    return solution.exact is not None and not row.accepts(solution.exact[1])


def check(row: Row, solution: Solution, found: Sequence[FoundEquation]) -> Check:
    """`found` are the equations that give the key. They count only if the solution does not."""
    if not contradicts(row, solution):
        return Check(row, solution, None)
    assert row.problem and row.answer is not None and solution.exact
    for_guess = solution.probability_of(solution.exact[1])
    for_key = sum(beam.probability for beam in solution.beams if row.accepts(beam.value))
    # How much more the cheapest equation for the key costs than one with each quantity once.
    plain = OPERATOR_COST * (len(row.problem.quantities) - 1)
    oddness = min(_ODDEST, found[0].cost - plain) if found else _ODDEST
    evidence = (
        _CONFIDENCE * math.log((for_guess + 1e-4) / (1 - for_guess + 1e-4))
        + _KEY_PROBABILITY * math.log(for_key + 1e-5)
        + _SLIP * is_slip(solution.exact[1], row.answer)
        + _ODD_EQUATION * oddness
    )
    return Check(row, solution, evidence)


def model_equations(row: Row, solution: Solution, model: ModelParts) -> list[FoundEquation]:
    """Search the model's symbols for equations that give the key, if the solution does not."""
    if not contradicts(row, solution):
        return []
    vocabulary = model.spec.vocabulary
    operators = [operator for operator in vocabulary.operators if operator in SCHOOL_OPERATORS]
    symbols = SearchSymbols(vocabulary.numbers[:MOST_CONSTANTS], operators)
    return equations_for(AnswerKey.of(row), symbols)


def is_slip(meant: Answer, written: Answer) -> bool:
    """Say whether one sign was changed, dropped or added, or two neighbours were exchanged."""
    texts = (
        " ".join(f"{float(value):.4f}".rstrip("0").rstrip(".") for value in values_of(answer))
        for answer in (meant, written)
    )
    short, long = sorted(texts, key=len)
    for place, sign in enumerate(long):
        before, after = long[:place], long[place + 1 :]
        changed = before + short[place : place + 1] + after
        if short in (before + after, changed, before + after[:1] + sign + after[1:]):
            return True
    return False
