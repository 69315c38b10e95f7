"""One equation from the sums of a worked solution, if they form an unbroken chain."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from usm.data.alignment import align
from usm.data.problem import Problem
from usm.equations.numerals import DECIMAL, decimal_value
from usm.equations.steps import join_steps
from usm.equations.tree import Expression, Number, Operation, Slot, walk
from usm.equations.written import parse_equation
from usm.errors import EquationError

# What a solution may know without being told: small counts, conversions, coins and π.
_COMMON_KNOWLEDGE = frozenset(
    map(
        Fraction,
        [*range(13), 14, 16, 24, 30, 31, 36, 52, 60, 100, 180, 360, 365, 1000, 2000, 3600, 5280],
    )
) | frozenset(map(Fraction, ["0.01", "0.05", "0.1", "0.25", "0.5", "3.14"]))
_RESULT = re.compile(rf"= ?[$€£]?(?:<<[^<>]*>>)?({DECIMAL})(?![0-9]|[.,][0-9]| ?[-+*/×÷x(])")


def join_sums(sums: Sequence[str], problem: Problem) -> Expression | None:
    """Return the joined sums, with slots. Some that were found in prose are no arithmetic."""
    steps = []
    for written in sums:
        with suppress(EquationError):
            if not (step := parse_equation(written)).remainder:
                steps.append(step)
    joined = join_steps(steps, problem.values) if steps else None
    if not isinstance(joined, Operation):
        return None
    return _unfolded(align(joined, problem.quantities), problem)


def is_unbroken(equation: Expression, problem: Problem, solution: str) -> bool:
    """Say whether every number comes from the text or from common knowledge.

    Any other was worked out in words or by algebra, and a solver could only learn it by heart.
    """
    constants = {node.value for node in walk(equation) if isinstance(node, Number)}
    if constants:
        constants -= _numbers(DECIMAL, problem.text)  # ordinals and dates are no quantities
    results = _numbers(_RESULT, solution) if constants else set()
    has_slots = any(isinstance(node, Slot) for node in walk(equation))
    # "Double" and "a week" bring a 2 or a 7, whatever else comes to that.
    return has_slots and constants <= _COMMON_KNOWLEDGE - (results - {1, 2, 7, 60, 100})


def _numbers(pattern: str | re.Pattern[str], text: str) -> set[Fraction]:
    return {decimal_value(each) for each in re.findall(pattern, text) if len(each) < 30}


def _unfolded(node: Expression, problem: Problem) -> Expression:
    """Spell out what solutions do in their heads: 0.8 for "20% off", 0.75 for "75 cents"."""
    if isinstance(node, Operation):
        return Operation(
            node.operator, _unfolded(node.left, problem), _unfolded(node.right, problem)
        )
    for index, quantity in enumerate(problem.quantities if isinstance(node, Number) else ()):
        if quantity.is_percent and node == Number(1 + quantity.value):
            return Operation("+", Number(Fraction(1)), Slot(index))
        if quantity.is_percent and node == Number(1 - quantity.value):
            return Operation("-", Number(Fraction(1)), Slot(index))
        is_in_cents = problem.text.startswith((" cent", "-cent"), quantity.end)
        if is_in_cents and node == Number(quantity.value / 100):
            return Operation("/", Slot(index), Number(Fraction(100)))
    return node
