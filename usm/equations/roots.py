"""The real solutions of a small system of equations, by SymPy's exact polynomials.

The limits bound the size of the Gröbner basis, and so the time. A timer would make an answer
depend on the machine.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from usm.equations.tree import MAX_MAGNITUDE, Expression, Operation, Unknown, evaluate, unknowns_in
from usm.errors import EquationError

MAX_DEGREE = 4  # of an equation without its denominators, and of the whole system
MAX_COEFFICIENT_BITS = 133  # 40 digits

_NO_SINGLE_SOLUTION = "its equations have no single solution"
_TOO_HIGH = "it is neither linear nor quadratic in its unknowns"
_TOO_LARGE = "its numbers are too large to solve it"
_NOISE = Fraction(1, 10**9)  # of an irrational root, which is rounded to a float's precision

Polynomial = Any  # SymPy's `PolyElement`. It is imported late, since that takes half a second.


@lru_cache(maxsize=16)  # a labeled system is solved again once its key says what is asked for
def real_solutions(
    equations: tuple[Operation, ...], names: tuple[str, ...]
) -> list[tuple[Fraction, ...]]:
    """Return a value for each unknown, for each solution. Some may make a denominator zero."""
    from sympy import QQ
    from sympy.polys.groebnertools import groebner
    from sympy.polys.rings import PolyRing

    ring = PolyRing(names, QQ)
    unknowns = dict(zip(names, ring.gens, strict=True))
    polynomials = []
    for equation in equations:
        above, below = _quotient(Operation("-", equation.left, equation.right), ring, unknowns)
        if above:
            polynomials.append(above if below.is_ground else above.cancel(below)[0])
    if prod(max(1, _degree(polynomial)) for polynomial in polynomials) > MAX_DEGREE:
        raise EquationError(_TOO_HIGH)
    return list(_solutions(groebner(polynomials, ring) if polynomials else [], ring.gens))


def _quotient(
    node: Expression, ring: Any, unknowns: dict[str, Polynomial]
) -> tuple[Polynomial, Polynomial]:
    """Return the expression as a numerator and a denominator."""
    if isinstance(node, Unknown):
        return unknowns[node.name], ring.one
    if not (isinstance(node, Operation) and unknowns_in(node)):
        return _checked(ring(_rational(evaluate(node), ring))), ring.one
    above, below = _quotient(node.left, ring, unknowns)
    if node.operator == "^":
        exponent = None if unknowns_in(node.right) else evaluate(node.right)
        if exponent is None or exponent.denominator > 1 or not 0 < exponent <= MAX_DEGREE:
            raise EquationError(_TOO_HIGH)
        return _checked(above ** int(exponent)), _checked(below ** int(exponent))
    other_above, other_below = _quotient(node.right, ring, unknowns)
    if node.operator == "/":
        if not other_above:
            raise EquationError("it divides by zero")
        return _checked(above * other_below), _checked(below * other_above)
    if node.operator == "*":
        return _checked(above * other_above), _checked(below * other_below)
    if node.operator not in ("+", "-"):
        raise EquationError(f"it has an unknown inside {node.operator!r}")
    if below != other_below:
        above, other_above, below = above * other_below, other_above * below, below * other_below
    total = above + other_above if node.operator == "+" else above - other_above
    return _checked(total), _checked(below)


def _checked(polynomial: Polynomial) -> Polynomial:
    if _degree(polynomial) > MAX_DEGREE:
        raise EquationError(_TOO_HIGH)
    for coefficient in polynomial.values():
        if max(abs(coefficient.numerator), coefficient.denominator) >> MAX_COEFFICIENT_BITS:
            raise EquationError(_TOO_LARGE)
    return polynomial


def _degree(polynomial: Polynomial) -> int:
    return max(map(sum, polynomial.keys()), default=0)


def _solutions(
    basis: list[Polynomial], unknowns: Sequence[Polynomial]
) -> Iterator[tuple[Fraction, ...]]:
    """In a lexicographic basis, the last unknown has an equation to itself. Solve from there."""
    if any(polynomial.is_ground and abs(_fraction(polynomial.LC)) > _NOISE for polynomial in basis):
        return
    if not unknowns:
        yield ()
        return
    *earlier, last = unknowns
    alone = [
        polynomial
        for polynomial in basis
        if not polynomial.is_ground and all(polynomial.degree(other) < 1 for other in earlier)
    ]
    if not alone:
        raise EquationError(_NO_SINGLE_SOLUTION)
    chosen = min(alone, key=_degree)
    for root in _roots(chosen):
        value = _rational(root, last.ring)
        rest = [polynomial.subs(last, value) for polynomial in basis if polynomial is not chosen]
        yield from ((*solution, root) for solution in _solutions(rest, earlier))


def _roots(polynomial: Polynomial) -> list[Fraction]:
    """Return the real roots of a polynomial in one unknown. Rational ones are exact."""
    factors = [(polynomial, 1)] if polynomial.is_linear else polynomial.factor_list()[1]
    roots = []
    for factor, _ in factors:
        by_power = {sum(powers): _fraction(value) for powers, value in factor.monic().items()}
        if factor.is_linear:
            roots.append(-by_power.get(0, Fraction(0)))
            continue
        if max(map(abs, by_power.values())) > MAX_MAGNITUDE:
            raise EquationError(_TOO_LARGE)
        found = np.roots([float(by_power.get(power, 0)) for power in range(MAX_DEGREE, -1, -1)])
        roots += [Fraction(repr(float(root.real))) for root in found if not root.imag]
    return sorted(roots)


def _fraction(value: Any) -> Fraction:
    return Fraction(int(value.numerator), int(value.denominator))


def _rational(value: Fraction, ring: Any) -> Any:
    return ring.domain(value.numerator, value.denominator)
