"""Rearranges an equation in one unknown into an expression for that unknown."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from usm.equations.tree import Expression, Number, Operation, Slot, Unknown, evaluate, leaves, walk
from usm.errors import EquationError

_INVERSE = {"+": "-", "-": "+", "*": "/", "/": "*"}
_ZERO, _ONE = Number(Fraction(0)), Number(Fraction(1))


class _NotLinearError(EquationError):
    pass


def rearranged(
    equation: Operation, quantities: Sequence[Fraction] = (), *, may_repeat: bool = False
) -> Expression | None:
    """Return an expression for the unknown that has each of the equation's numbers once, if any.

    Multiplying out `3 * (x + 2) = 2 * (x + 5)` would repeat some, and hide what the text says.
    """
    left, right = equation.left, equation.right
    if not leaves(left, Unknown):
        left, right = right, left
    with suppress(_NotLinearError):
        if len(unknowns := leaves(equation, Unknown)) == 1:
            return _isolate(left, right, unknowns[0])
        (slope, offset), (other_slope, other_offset) = _linear_form(left), _linear_form(right)
        if not (lead := evaluate(slope, quantities) - evaluate(other_slope, quantities)):
            raise EquationError("its unknown cancels out")
        if lead < 0:
            slope, offset, other_slope, other_offset = other_slope, other_offset, slope, offset
        difference = _combine("-", other_offset, offset)
        expression = _combine("/", difference, _combine("-", slope, other_slope))
        if may_repeat or _count_numbers(expression) <= _count_numbers(equation):
            return expression
    return None


def inverted(equation: Expression, slot: Slot, answer: Expression) -> Expression | None:
    """Solve `equation = answer` for the slot, if it occurs once and only under + - * /."""
    with suppress(_NotLinearError):
        if leaves(equation, Slot).count(slot) == 1:
            return _isolate(equation, answer, slot)
    return None


def _count_numbers(expression: Expression) -> int:
    numbers = (node for node in walk(expression) if isinstance(node, Number | Slot))
    return sum(number is not _ZERO and number is not _ONE for number in numbers)


def _isolate(side: Expression, opposite: Expression, unknown: Expression) -> Expression:
    """Undo, from the outside in, each operation around the unknown's only occurrence."""
    while isinstance(side, Operation):
        if side.operator not in _INVERSE:
            raise _NotLinearError
        operator, left, right = side.operator, side.left, side.right
        if unknown in walk(left):
            side, opposite = left, Operation(_INVERSE[operator], opposite, right)
        elif operator in "+*":
            side, opposite = right, Operation(_INVERSE[operator], opposite, left)
        else:
            side, opposite = right, Operation(operator, left, opposite)
    return opposite


def _linear_form(expression: Expression) -> tuple[Expression, Expression]:
    """Return (slope, offset) such that the expression is slope * unknown + offset."""
    if not leaves(expression, Unknown):
        return _ZERO, expression
    if not isinstance(expression, Operation):
        return _ONE, _ZERO
    operator, left, right = expression.operator, expression.left, expression.right
    if operator in ("+", "-"):
        (left_slope, left_offset), (slope, offset) = _linear_form(left), _linear_form(right)
        return _combine(operator, left_slope, slope), _combine(operator, left_offset, offset)
    if operator == "*" and leaves(right, Unknown):
        left, right = right, left
    if operator not in _INVERSE or leaves(right, Unknown):
        raise _NotLinearError
    slope, offset = _linear_form(left)
    return _combine(operator, slope, right), _combine(operator, offset, right)


def _combine(operator: str, left: Expression, right: Expression) -> Expression:
    """Build an operation, leaving out the zeros and ones that rearranging itself brought in."""
    if right is (_ZERO if operator in "+-" else _ONE):
        return left
    if (operator == "+" and left is _ZERO) or (operator == "*" and left is _ONE):
        return right
    if operator in "*/" and left is _ZERO:
        return _ZERO
    if negated := _negated(right):
        if operator in "+-":
            return _combine(_INVERSE[operator], left, negated)
        return _combine(operator, _combine("-", _ZERO, left), negated)
    if negated := _negated(left):
        if operator == "+":
            return Operation("-", right, negated)
        return Operation("-", _ZERO, _combine("+" if operator == "-" else operator, negated, right))
    return Operation(operator, left, right)


def _negated(node: Expression) -> Expression | None:
    """Return the b of `0 - b`, where rearranging brought in that zero."""
    if isinstance(node, Operation) and node.operator == "-" and node.left is _ZERO:
        return node.right
    return None
