"""The answer of any equation: an expression, several of them, or a system with unknowns.

A system is one tree. `;` joins its equations, and then whatever is asked for. If nothing follows
the equations, every unknown is asked for.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from usm.equations.answer import Answer, Compound, Solved, ratio, several, values_of
from usm.equations.roots import real_solutions
from usm.equations.tree import (
    COMPOUND_OPERATORS,
    UNKNOWNS,
    Expression,
    Number,
    Operation,
    Step,
    Unknown,
    evaluate,
    fill,
    operands_of,
    substitute,
    system_parts,
    unknowns_in,
)
from usm.errors import EquationError


def answer_of(expression: Expression, quantities: Sequence[Fraction] = ()) -> Answer:
    """Raise `EquationError` if it has none, as a system without a single solution has not."""
    if not (isinstance(expression, Operation) and expression.operator in COMPOUND_OPERATORS):
        return evaluate(expression, quantities)
    equations, asked = system_parts(expression)
    return _solved(fill(expression, quantities)) if equations else _worked_out(asked, quantities)


def asked_for(system: Expression) -> list[Expression]:
    return system_parts(system)[1] or list(map(Unknown, sorted(unknowns_in(system))))


def _worked_out(
    asked: Sequence[Expression], quantities: Sequence[Fraction] = ()
) -> Fraction | Compound:
    first = asked[0]
    if len(asked) > 1 or not isinstance(first, Operation):
        return several(evaluate(part, quantities) for part in asked)
    if first.operator == "ratio":
        terms = [evaluate(term, quantities) for term in operands_of(first, "ratio")]
        if min(terms) < 0 or not terms[-1]:
            raise EquationError("a ratio's terms cannot be negative, nor its last one zero")
        return ratio(terms)
    if first.operator not in ("divmod", "clock"):
        return evaluate(first, quantities)
    left, right = evaluate(first.left, quantities), evaluate(first.right, quantities)
    if first.operator == "clock":
        if right not in (12, 24):
            raise EquationError("a clock has 12 or 24 hours")
        hours = left % right
        return Compound("clock", (hours + 12 if right == 12 and hours < 1 else hours,))
    if not right:
        raise EquationError("it divides by zero")
    return Compound("remainder", (Fraction(left // right), left % right))


@lru_cache(maxsize=16_384)
def _solved(system: Expression) -> Solved:
    """Keep the solutions that make most sense: those with the fewest negative amounts."""
    equations, names = system_parts(system)[0], tuple(sorted(unknowns_in(system)))
    if not 0 < len(names) <= len(UNKNOWNS) or len(equations) > 2 * len(UNKNOWNS):
        raise EquationError(f"a system must have 1 to {len(UNKNOWNS)} unknowns, and few equations")
    answers, oddness = {}, {}
    for solution in real_solutions(tuple(equations), names):
        values = dict(zip(names, map(Number, solution), strict=True))
        steps: list[Step] = []
        try:
            gaps = [
                evaluate(substitute(equation.left, values), steps=steps)
                - evaluate(substitute(equation.right, values), steps=steps)
                for equation in equations
            ]
        except EquationError:
            continue  # it makes a denominator zero
        if any(gaps):  # a root was rounded, and large numbers can make that error grow
            largest = max(max(abs(step.left), abs(step.right), abs(step.value)) for step in steps)
            if max(map(abs, gaps)) * 10**6 > largest:
                raise EquationError("its roots cannot be worked out precisely")
        answers[solution] = _worked_out([substitute(part, values) for part in asked_for(system)])
        # A width of 40 - 2x must be positive too, and so must the 1 - x of a discount.
        negative_steps = sum(step.value < 0 for step in steps)
        oddness[solution] = (sum(value <= 0 for value in solution), negative_steps)
    if not answers:
        raise EquationError("its equations have no solution")
    kept = tuple(solution for solution in answers if oddness[solution] == min(oddness.values()))
    # x + y = 14 and x * y = 48 have two solutions, and one answer.
    distinct = {tuple(sorted(values_of(answers[solution]))): answers[solution] for solution in kept}
    dropped = tuple(solution for solution in answers if solution not in kept)
    return Solved(tuple(distinct.values()), names, kept, dropped)
