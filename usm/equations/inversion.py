"""Turns an equation round, so that it gives one of its quantities from its answer."""

from usm.equations.tree import Expression, Operation, Slot, walk

_UNDOING = {"+": "-", "-": "+", "*": "/", "/": "*"}


def inverted(equation: Expression, slot: Slot, answer: Expression) -> Expression | None:
    """Return an expression for the slot, or None unless it occurs once and under no power."""
    if list(walk(equation)).count(slot) != 1:
        return None
    while isinstance(equation, Operation):
        operator, left, right = equation.operator, equation.left, equation.right
        if operator not in _UNDOING:
            return None
        if slot in walk(left):
            equation, answer = left, Operation(_UNDOING[operator], answer, right)
        elif operator in "+*":
            equation, answer = right, Operation(_UNDOING[operator], answer, left)
        else:
            equation, answer = right, Operation(operator, left, answer)
    return answer
