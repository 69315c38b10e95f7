"""Rearranges an equation in one unknown into an expression for that unknown."""

from fractions import Fraction

from usm.equations.tree import Expression, Number, Operation, Slot, evaluate, walk
from usm.errors import EquationError

UNKNOWN = Slot(-1)

_INVERSE = {"+": "-", "-": "+", "*": "/", "/": "*"}
_NON_LINEAR = "it is non-linear in its unknown; write it as x = an expression"
_ZERO, _ONE = Number(Fraction(0)), Number(Fraction(1))


def solve(left: Expression, right: Expression) -> Expression:
    """Return an expression, in the equation's own numbers, whose value is the unknown's."""
    if not count_unknowns(left):
        left, right = right, left
    if count_unknowns(left) + count_unknowns(right) == 1:
        return _isolate(left, right)
    left_slope, left_offset = _linear_form(left)
    right_slope, right_offset = _linear_form(right)
    slope = _combine("-", left_slope, right_slope)
    if evaluate(slope) == 0:
        raise EquationError("its unknown cancels out")
    return _combine("/", _combine("-", right_offset, left_offset), slope)


def count_unknowns(expression: Expression) -> int:
    return sum(node == UNKNOWN for node in walk(expression))


def inverted(equation: Expression, slot: Slot, answer: Expression) -> Expression | None:
    """Solve `equation = answer` for the slot, if it occurs once and only under + - * /."""
    if list(walk(equation)).count(slot) != 1:
        return None
    try:
        return _isolate(equation, answer, slot)
    except EquationError:
        return None


def _isolate(side: Expression, opposite: Expression, unknown: Expression = UNKNOWN) -> Expression:
    """Undo, from the outside in, each operation around the unknown's only occurrence."""
    while isinstance(side, Operation):
        if side.operator not in _INVERSE:
            raise EquationError(_NON_LINEAR)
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
    if not count_unknowns(expression):
        return _ZERO, expression
    if not isinstance(expression, Operation):
        return _ONE, _ZERO
    operator, left, right = expression.operator, expression.left, expression.right
    if operator in "+-":
        (left_slope, left_offset), (slope, offset) = _linear_form(left), _linear_form(right)
        return _combine(operator, left_slope, slope), _combine(operator, left_offset, offset)
    if operator == "*" and count_unknowns(right):
        left, right = right, left
    if operator not in _INVERSE or count_unknowns(right):
        raise EquationError(_NON_LINEAR)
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
    return Operation(operator, left, right)
