"""Finds equations for keys of every kind, by searching for the plain numbers in them."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import product

from usm.data.rows.alignment import align
from usm.data.rows.equation_cell import in_form_of
from usm.data.text.asked import rounding_step
from usm.equations.answer import Compound, as_number, same_answer
from usm.equations.search import MOST_EQUATIONS, FoundEquation, search
from usm.equations.solving import answer_of
from usm.equations.tree import Number, Operation, chain_of
from usm.errors import EquationError
from usm.inference.answer_keys.symbols import AnswerKey, SearchSymbols, task_of

_MOST_NUMBERS, _EQUATIONS_PER_NUMBER = 3, 3  # of a key that has several
_OTHER_FORM_COST = 1.0  # of 5 / 12 for a ratio, or of 10 / 3 where 3.33 is asked for


def equations_for(key: AnswerKey, symbols: SearchSymbols) -> list[FoundEquation]:
    """Return equations that give the key, the cheapest first."""
    if isinstance(key.answer, Compound):
        candidates = _for_compound(key, key.answer, symbols)
    elif step := rounding_step(key.problem):
        candidates = _rounded(key, step, symbols)
    else:
        return search(task_of(key, symbols))
    found = []
    for candidate in candidates:
        with suppress(EquationError):
            value = answer_of(candidate.equation, key.problem.values)
            if same_answer(value, key.answer, key.tolerance):
                found.append(candidate)
    return sorted(found, key=lambda candidate: candidate.cost)[:MOST_EQUATIONS]


def _rounded(key: AnswerKey, step: Fraction, symbols: SearchSymbols) -> Iterator[FoundEquation]:
    multiple = align(Number(step), key.problem.quantities)
    for equation, cost in search(task_of(key._replace(tolerance=step / 2), symbols)):
        yield FoundEquation(Operation("round", equation, multiple), cost)
    for equation, cost in search(task_of(key, symbols)):
        yield FoundEquation(equation, cost + _OTHER_FORM_COST)


def _for_compound(
    key: AnswerKey, answer: Compound, symbols: SearchSymbols
) -> Iterator[FoundEquation]:
    def giving(value: Fraction, tolerance: Fraction = key.tolerance) -> list[FoundEquation]:
        return search(task_of(AnswerKey(key.problem, value, tolerance), symbols))

    first, *rest = answer.values
    if answer.kind == "within":
        yield from giving(first, rest[0])
    elif answer.kind == "percentage":
        yield from (*giving(first), *giving(100 * first, 100 * key.tolerance))
    elif answer.kind == "amount":
        yield from (found for value in answer.values for found in giving(value))
    elif answer.kind == "several" and len(answer.values) <= _MOST_NUMBERS:
        for parts in product(*(giving(value)[:_EQUATIONS_PER_NUMBER] for value in answer.values)):
            equations, costs = zip(*parts, strict=True)
            yield FoundEquation(chain_of(equations, ";"), sum(costs))
    elif answer.kind == "remainder":
        symbols = symbols._replace(operators=["floor"])
        yield from (FoundEquation(in_form_of(answer, found), cost) for found, cost in giving(first))
    elif answer.kind == "clock":
        symbols = symbols._replace(constants=[*symbols.constants, "60"])
        for found, cost in (*giving(first % 12), *giving(first % 12 + 12)):
            yield FoundEquation(in_form_of(answer, found), cost)
    elif answer.kind == "ratio" and (quotient := as_number(answer)) is not None:
        for found, cost in giving(quotient):
            yield FoundEquation(found, cost + _OTHER_FORM_COST)
            if isinstance(found, Operation) and found.operator == "/":
                yield FoundEquation(Operation("ratio", found.left, found.right), cost)
