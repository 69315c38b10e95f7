"""An equation as steps from the bottom up, in which a repeated part is worked out once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from usm.equations.notation import Tokens
from usm.equations.tree import OPERATORS

KEEP = "keep"
"""The one step of an equation that is a bare number. Both of its operands are that number."""

Operand = str | int
"""A leaf's token, or the place of an earlier step."""


class Deduction(NamedTuple):
    operator: str
    left: Operand
    right: Operand


@lru_cache(maxsize=65_536)
def derive(postfix: Tokens) -> tuple[Deduction, ...]:
    if len(postfix) == 1:
        return (Deduction(KEEP, postfix[0], postfix[0]),)
    places: dict[Deduction, int] = {}
    stack: list[Operand] = []
    for token in postfix:
        if token in OPERATORS:
            right, left = stack.pop(), stack.pop()
            stack.append(places.setdefault(Deduction(token, left, right), len(places)))
        else:
            stack.append(token)
    return tuple(places)


def conclusion(steps: Sequence[Deduction]) -> Tokens:
    """Return the last step's equation in postfix. Steps that it does not rest on drop out."""
    results: list[Tokens] = []
    for operator, *operands in steps:
        left, right = (results[side] if isinstance(side, int) else (side,) for side in operands)
        results.append(left if operator == KEEP else (*left, *right, operator))
    return results[-1]
