"""The expression tree and its exact value."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from usm.errors import EquationError

ARITHMETIC = ("+", "-", "*", "/", "^")
SCHOOL_OPERATORS = ("mod", "floor", "ceil", "gcd", "lcm", "max", "min")
"""Each has two operands. `floor` and `ceil` divide, and round the quotient down or up."""
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3} | dict.fromkeys(SCHOOL_OPERATORS, 4)
OPERATORS = tuple(PRECEDENCE)

MAX_EXPONENT = 100
MAX_BITS = 20_000  # of a numerator or denominator: keeps every step of an evaluation quick
MAX_MAGNITUDE = 10**300  # every value can be written as a float


@dataclass(frozen=True, slots=True)
class Number:
    value: Fraction


@dataclass(frozen=True, slots=True)
class Slot:
    """Stands for one of the problem's quantities, counted from 0 in text order."""

    index: int


@dataclass(frozen=True, slots=True)
class Operation:
    operator: str
    left: Expression
    right: Expression


Expression = Number | Slot | Operation


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield every node in prefix order."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Operation):
            pending += (node.right, node.left)


def fill(expression: Expression, quantities: Sequence[Fraction]) -> Expression:
    """Put the real numbers in place of the slots."""
    if isinstance(expression, Operation):
        left, right = fill(expression.left, quantities), fill(expression.right, quantities)
        return Operation(expression.operator, left, right)
    return Number(evaluate(expression, quantities))


class Step(NamedTuple):
    """One operation, worked out."""

    left: Fraction
    operator: str
    right: Fraction
    value: Fraction


def evaluate(
    expression: Expression, quantities: Sequence[Fraction] = (), steps: list[Step] | None = None
) -> Fraction:
    """Return the exact value. Only a fractional power is rounded, to a float's precision.

    The operations are appended to `steps`, in the order in which they are done.
    """
    if isinstance(expression, Number):
        return expression.value
    if isinstance(expression, Slot):
        if expression.index >= len(quantities):
            raise EquationError(
                f"it uses quantity {expression.index + 1}, and the problem has {len(quantities)}"
            )
        return quantities[expression.index]
    left = evaluate(expression.left, quantities, steps)
    right = evaluate(expression.right, quantities, steps)
    value = _apply(expression.operator, left, right)
    if _bits(value) > MAX_BITS or abs(value.numerator) > MAX_MAGNITUDE * value.denominator:
        raise EquationError("its value is too large to work out")
    if steps is not None:
        steps.append(Step(left, expression.operator, right, value))
    return value


def _apply(operator: str, left: Fraction, right: Fraction) -> Fraction:
    if operator == "+":
        return left + right
    if operator == "-":
        return left - right
    if operator == "*":
        return left * right
    if operator == "^":
        return _power(left, right)
    if operator in ("max", "min"):
        return max(left, right) if operator == "max" else min(left, right)
    if operator in ("gcd", "lcm"):
        if left.denominator != 1 or right.denominator != 1:
            raise EquationError(f"{operator} takes whole numbers")
        common = math.gcd if operator == "gcd" else math.lcm
        return Fraction(common(left.numerator, right.numerator))
    if right == 0:
        raise EquationError("it divides by zero")
    if operator in ("floor", "ceil"):
        return Fraction(left // right if operator == "floor" else -(-left // right))
    return left % right if operator == "mod" else left / right


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if abs(exponent) > MAX_EXPONENT:
        raise EquationError(f"an exponent is over the limit of {MAX_EXPONENT}")
    if base == 0 and exponent < 0:
        raise EquationError("it divides by zero")
    if _bits(base) * abs(exponent) > MAX_BITS:
        raise EquationError("its value is too large to work out")
    if exponent.denominator == 1:
        return base**exponent.numerator
    try:
        return Fraction(repr(math.pow(base, exponent)))
    except (ValueError, OverflowError) as error:
        raise EquationError("a fractional power in it has no real value") from error


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())
