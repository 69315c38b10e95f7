"""Joins worked steps, such as `3+4=7; 7*2=14`, into one expression."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from usm.equations.notation import check_size
from usm.equations.tree import Expression, Number, Operation, evaluate
from usm.equations.written import WrittenEquation


def join_steps(steps: Sequence[WrittenEquation], givens: Iterable[Fraction]) -> Expression:
    """Return the last step, with each earlier result replaced by the step that gave it.

    `givens` are the problem's quantities. A number that is both a result and one of them is taken
    for the result once, since a step is not written for nothing, and for the quantity after that.
    """
    given = set(givens)
    latest: dict[Fraction, Expression] = {}  # each by its result
    unused: dict[Fraction, list[Expression]] = defaultdict(list)

    def is_earlier_fraction(value: Fraction) -> bool:
        return value < 1 and value in latest  # as when an earlier step came to 2/3

    def joined(node: Expression) -> Expression:
        match node:
            case Operation("/", Number(), Number()) if is_earlier_fraction(evaluate(node)):
                return joined(Number(evaluate(node)))
            case Operation("-" | "/" as operator, left, right) if left == right:
                return Operation(operator, joined(left), right)  # 2 hours / 2 days
            case Operation(operator, left, right):
                return Operation(operator, joined(left), joined(right))
            case Number(value) if unused[value]:
                return unused[value].pop()
            case Number(value) if value not in given:
                return latest.get(value, node)
        return node

    last = steps[-1].expression
    for step in steps:
        if not isinstance(step.expression, Operation):
            continue  # "5=5" only restates
        last = check_size(joined(step.expression))
        if step is not steps[-1]:
            stated = evaluate(step.expression) if step.result is None else step.result
            latest[stated] = last
            unused[stated].append(last)
    return last
