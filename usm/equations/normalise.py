"""Equation normalisation (Wang et al., 2018): one spelling for equations that mean the same."""

import random
from collections.abc import Hashable, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import permutations

from usm.equations.notation import to_tokens
from usm.equations.tree import (
    UNKNOWNS,
    Expression,
    Operation,
    Slot,
    Unknown,
    chain_of,
    evaluate,
    leaves,
    substitute,
    system_parts,
    unknowns_in,
)
from usm.errors import EquationError

_CHAINS = {"+": "+-", "-": "+-", "*": "*/", "/": "*/"}
_COMMUTATIVE = ("gcd", "lcm", "max", "min")


def normalise_all(equations: Sequence[Expression]) -> list[Expression]:
    """Replace each equation by the shortest equivalent among them, with ordered operands."""
    meanings = [_meaning(equation) for equation in equations]
    shortest: dict[Hashable, Expression] = {}
    for meaning, equation in zip(meanings, map(ordered, equations), strict=True):
        shortest[meaning] = min(equation, shortest.get(meaning, equation), key=_length_then_text)
    return [shortest[meaning] for meaning in meanings]


def canonical(expression: Expression) -> Expression:
    """Give a system one form, whatever its unknowns are called and however its parts are ordered.

    Its equations follow the text, by their first quantities. Any other expression stays as it is.
    """
    equations, asked = system_parts(expression)
    if not equations:
        return expression
    names = sorted(unknowns_in(expression))
    if set(asked) == set(map(Unknown, names)):
        asked = []

    def form(order: Sequence[str]) -> Expression:
        renamed = dict(zip(order, map(Unknown, UNKNOWNS), strict=False))
        tidied = [
            _with_sides_in_order(ordered(substitute(equation, renamed))) for equation in equations
        ]
        tidied.sort(key=lambda equation: (_first_slot(equation), _length_then_text(equation)))
        wanted = [ordered(substitute(part, renamed)) for part in asked]
        return chain_of([*tidied, *sorted(wanted, key=_length_then_text)], ";")

    return min(map(form, permutations(names)), key=_length_then_text)


def _with_sides_in_order(equation: Expression) -> Expression:
    """A side with an unknown comes first, and of two such, the one that the text begins with."""
    assert isinstance(equation, Operation)

    def rank(side: Expression) -> tuple[bool, int, object]:
        return not unknowns_in(side), min(_slots(side), default=-1), _length_then_text(side)

    return Operation("=", *sorted([equation.left, equation.right], key=rank))


def ordered(expression: Expression) -> Expression:
    """Sort each chain of sums, and of products, by slot.

    What is taken away or divided by comes last.
    """
    if not isinstance(expression, Operation):
        return expression
    if expression.operator not in _CHAINS:
        operands = [ordered(expression.left), ordered(expression.right)]
        if expression.operator in _COMMUTATIVE:
            operands.sort(key=_first_slot)
        return Operation(expression.operator, *operands)
    chain = _CHAINS[expression.operator]
    terms = [(inverted, ordered(term)) for inverted, term in _terms(expression, chain, False)]
    (_, first), *rest = sorted(
        terms, key=lambda term: (term[0], _first_slot(term[1]), _length_then_text(term[1]))
    )
    return reduce(lambda left, term: Operation(chain[term[0]], left, term[1]), rest, first)


def _terms(node: Expression, chain: str, inverted: bool) -> list[tuple[bool, Expression]]:
    if not isinstance(node, Operation) or node.operator not in chain:
        return [(inverted, node)]
    flips = node.operator == chain[1]
    return _terms(node.left, chain, inverted) + _terms(node.right, chain, inverted != flips)


def _first_slot(expression: Expression) -> float:
    return min(_slots(expression), default=float("inf"))


def _slots(expression: Expression) -> frozenset[int]:
    return frozenset(slot.index for slot in leaves(expression, Slot))


def _length_then_text(expression: Expression) -> tuple[int, tuple[str, ...]]:
    tokens = to_tokens(expression, "prefix")
    return len(tokens), tokens


def _meaning(equation: Expression) -> Hashable:
    """Return a value that equivalent equations share, and that others almost never do.

    It includes the slots, so that no problem is given an equation with a quantity that it lacks.
    """
    slots = _slots(equation)
    inputs = [_arbitrary(index) for index in range(max(slots, default=0) + 1)]
    try:
        return slots, evaluate(equation, inputs)
    except EquationError:
        return equation


@lru_cache
def _arbitrary(index: int) -> Fraction:
    return Fraction(random.Random(index).randrange(10**6, 10**7), 999_983)
