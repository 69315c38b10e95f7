"""The expression tree and its exact value."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeVar

from usm.errors import EquationError

ARITHMETIC = ("+", "-", "*", "/", "^")
SCHOOL_OPERATORS = ("mod", "floor", "ceil", "gcd", "lcm", "max", "min")
"""Each has two operands. `floor` and `ceil` divide, and round the quotient down or up."""
COMPOUND_OPERATORS = ("divmod", "ratio", "clock", "=", ";")
"""These give more than a plain number, so only `solving.answer_of` works them out."""
CALLS = (*SCHOOL_OPERATORS, "round", "divmod", "ratio", "clock")
"""`round` goes to the nearest multiple of its second operand. That of `clock` is 12 or 24."""
PRECEDENCE = {"+": 3, "-": 3, "*": 4, "/": 4, "^": 5} | dict.fromkeys(CALLS, 6) | {"=": 2, ";": 1}
OPERATORS = tuple(PRECEDENCE)
UNKNOWNS = ("x", "y", "z")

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
class Unknown:
    name: str


@dataclass(frozen=True, slots=True)
class Operation:
    operator: str
    left: Expression
    right: Expression


Expression = Number | Slot | Unknown | Operation
Leaf = TypeVar("Leaf", Number, Slot, Unknown)


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield every node in prefix order."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Operation):
            pending += (node.right, node.left)


def leaves(expression: Expression, kind: type[Leaf]) -> list[Leaf]:
    return [node for node in walk(expression) if isinstance(node, kind)]


def map_leaves(
    expression: Expression, kind: type[Leaf], change: Callable[[Leaf], Expression]
) -> Expression:
    """Put `change(leaf)` in place of each leaf of this kind."""
    if isinstance(expression, Operation):
        left = map_leaves(expression.left, kind, change)
        return Operation(expression.operator, left, map_leaves(expression.right, kind, change))
    return change(expression) if isinstance(expression, kind) else expression


def fill(expression: Expression, quantities: Sequence[Fraction]) -> Expression:
    """Put the real numbers in place of the slots."""
    return map_leaves(expression, Slot, lambda slot: Number(evaluate(slot, quantities)))


def substitute(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """Replace every unknown by the value of its name."""
    return map_leaves(expression, Unknown, lambda unknown: values[unknown.name])


def unknowns_in(expression: Expression) -> set[str]:
    return {node.name for node in walk(expression) if isinstance(node, Unknown)}


def operands_of(expression: Expression, operator: str) -> list[Expression]:
    """Return the operands of a chain of one operator: a, b and c for `a ; b ; c`."""
    if not (isinstance(expression, Operation) and expression.operator == operator):
        return [expression]
    return operands_of(expression.left, operator) + operands_of(expression.right, operator)


def chain_of(operands: Sequence[Expression], operator: str) -> Expression:
    return reduce(lambda left, right: Operation(operator, left, right), operands)


def system_parts(expression: Expression) -> tuple[list[Operation], list[Expression]]:
    """Return the equations, if it has any, and the expressions that are asked for."""
    parts = operands_of(expression, ";")
    equations = [part for part in parts if isinstance(part, Operation) and part.operator == "="]
    return equations, [part for part in parts if part not in equations]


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
    if isinstance(expression, Unknown):
        raise EquationError("it has a word or an unknown but no equation for it")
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
    if operator in COMPOUND_OPERATORS:
        raise EquationError(f"{operator!r} stands where one number should")
    if right == 0:
        raise EquationError("it divides by zero")
    if operator == "round":  # a half goes away from zero, as at school
        size = math.floor(abs(left / right) + Fraction(1, 2)) * abs(right)
        return -size if left < 0 else size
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
