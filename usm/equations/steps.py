"""Joins worked steps, such as `3+4=7; 7*2=14`, into one expression."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from usm.equations.notation import check_size
from usm.equations.tree import Expression, Number, Operation, evaluate
from usm.equations.written import WrittenEquation


@dataclass
class _Result:
    expression: Expression
    is_used: bool = False


def join_steps(steps: Sequence[WrittenEquation], givens: Iterable[Fraction]) -> Expression:
    """Return the last step, with each earlier result replaced by the step that gave it.

    `givens` are the problem's quantities. A number that is both a result and one of them is taken
    for the result once, since a step is not written for nothing, and for the quantity after that.
    """
    given, results = set(givens), dict[Fraction, list[_Result]]()

    def joined(node: Expression) -> Expression:
        if isinstance(node, Operation):
            if _is_fraction(node) and (value := evaluate(node)) in results and value < 1:
                return joined(Number(value))  # an earlier step came to 2/3
            if node.operator in ("-", "/") and node.left == node.right:
                return Operation(node.operator, joined(node.left), node.right)  # 2 hours / 2 days
            return Operation(node.operator, joined(node.left), joined(node.right))
        if not isinstance(node, Number) or node.value not in results:
            return node
        fresh = [result for result in results[node.value] if not result.is_used]
        if not fresh and node.value in given:
            return node
        result = (fresh or results[node.value])[-1]
        result.is_used = True
        return result.expression

    last = steps[-1].expression
    for step in steps:
        if not isinstance(step.expression, Operation):
            continue  # "5=5" only restates
        last = check_size(joined(step.expression))
        if step is not steps[-1]:
            stated = evaluate(step.expression) if step.result is None else step.result
            results.setdefault(stated, []).append(_Result(last))
    return last


def _is_fraction(node: Operation) -> bool:
    return node.operator == "/" and isinstance(node.left, Number) and isinstance(node.right, Number)
