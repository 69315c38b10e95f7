"""Trees as token sequences (prefix, infix or postfix) and back. Every reader here is strict."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Literal

from usm.equations.numerals import format_number
from usm.equations.tree import (
    CALLS,
    PRECEDENCE,
    UNKNOWNS,
    Expression,
    Number,
    Operation,
    Slot,
    Unknown,
    operands_of,
    system_parts,
    unknowns_in,
    walk,
)
from usm.errors import EquationError

Notation = Literal["prefix", "infix", "postfix"]
Tokens = tuple[str, ...]
"""Operators, brackets, slots (`N0`), unknowns (`x`) and constants (`3.14`, `-1`, `1/3`)."""

MAX_OPERATORS = 150
MAX_NESTING = 50

_SLOT = re.compile(r"N([0-9]+)")
_CONSTANT = re.compile(r"-?[0-9]+(?:\.[0-9]+|/[1-9][0-9]*)?")
_DECIMAL_PLACES: dict[Expression, int] = {
    Number(Fraction(10) ** -places): places for places in range(-15, 16)
}


def slot_token(index: int) -> str:
    return f"N{index}"


@lru_cache(maxsize=65_536)
def leaf_of(token: str) -> Number | Slot | Unknown | None:
    """Return the leaf that a token stands for, or None for any other token."""
    if slot := _SLOT.fullmatch(token):
        return Slot(int(slot[1]))
    if token in UNKNOWNS:
        return Unknown(token)
    return Number(Fraction(token)) if _CONSTANT.fullmatch(token) else None


def to_tokens(expression: Expression, notation: Notation) -> Tokens:
    if notation == "prefix":
        return tuple(map(_token, walk(expression)))
    if not isinstance(expression, Operation):
        return (_token(expression),)
    left, right = to_tokens(expression.left, notation), to_tokens(expression.right, notation)
    if notation == "postfix":
        return (*left, *right, expression.operator)
    if _needs_brackets(expression, expression.left, on_left=True):
        left = ("(", *left, ")")
    if _needs_brackets(expression, expression.right, on_left=False):
        right = ("(", *right, ")")
    return (*left, expression.operator, *right)


def from_tokens(tokens: Sequence[str], notation: Notation) -> Expression:
    """Parse one whole expression, or raise `EquationError`."""
    check_operators(sum(token in PRECEDENCE for token in tokens))
    if notation == "infix":
        pending = list(reversed(tokens))
        expression = _from_infix(pending)
        if pending:
            raise EquationError(f"an operator is missing before {pending[-1]!r}")
        return expression
    stack: list[Expression] = []
    for token in reversed(tokens) if notation == "prefix" else tokens:
        if token not in PRECEDENCE:
            stack.append(_leaf(token))
        elif len(stack) < 2:
            raise EquationError(f"{token!r} lacks a number")
        else:
            top, below = stack.pop(), stack.pop()
            stack.append(
                Operation(token, *((top, below) if notation == "prefix" else (below, top)))
            )
    if len(stack) != 1:
        raise EquationError("an operator is missing" if stack else "it is empty")
    return stack[0]


def check_operators(count: int) -> None:
    if count > MAX_OPERATORS:
        raise EquationError(f"it is over the limit of {MAX_OPERATORS} operators")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise EquationError(f"its brackets nest deeper than the limit of {MAX_NESTING}")


def check_size(expression: Expression) -> Expression:
    """A tree that reuses its parts can double with each step, so stop counting at the limit."""
    nodes = list(islice(walk(expression), 2 * MAX_OPERATORS + 2))
    check_operators(len(nodes) // 2)
    return expression


def to_text(expression: Expression) -> str:
    """Write infix for people to read: `(8 - 2) * (1/3)`, `ceil(130 / 40)`, `x + 3 = 2 * x`."""
    if not isinstance(expression, Operation):
        return _token(expression)
    operator, left, right = expression.operator, expression.left, expression.right
    if operator in ("floor", "ceil"):
        return f"{operator}({to_text(Operation('/', left, right))})"
    if operator == "round":
        if (places := _DECIMAL_PLACES.get(right)) is not None:
            return f"round({to_text(left)}, {places})"
        return f"mround({to_text(left)}, {to_text(right)})"
    if operator in CALLS:
        operands = operands_of(expression, "ratio") if operator == "ratio" else [left, right]
        return f"{operator}({', '.join(map(to_text, operands))})"
    if operator == ";":
        equations, asked = system_parts(expression)
        parts = list(map(to_text, equations))
        # Without a "find", `x = 40 / 4; y = 3 * x` would be read as steps that end in y.
        are_steps = all(isinstance(equation.left, Unknown) for equation in equations)
        if not asked and are_steps and not unknowns_in(equations[0].right):
            asked = [Unknown(name) for name in sorted(unknowns_in(expression))]
        if asked:
            parts.append(("find " if equations else "") + ", ".join(map(to_text, asked)))
        return "; ".join(parts)

    def operand(child: Expression, *, on_left: bool) -> str:
        text = to_text(child)
        is_signed = isinstance(child, Number) and re.search("^-.|./", text)
        is_enclosed = is_signed or _needs_brackets(expression, child, on_left=on_left)
        return f"({text})" if is_enclosed else text

    return f"{operand(left, on_left=True)} {operator} {operand(right, on_left=False)}"


def _token(node: Expression) -> str:
    if isinstance(node, Operation):
        return node.operator
    if isinstance(node, Unknown):
        return node.name
    return slot_token(node.index) if isinstance(node, Slot) else format_number(node.value)


def _leaf(token: str) -> Expression:
    leaf = leaf_of(token)
    if leaf is None:
        raise EquationError(f"{token!r} stands where a number should")
    return leaf


def _needs_brackets(parent: Operation, child: Expression, *, on_left: bool) -> bool:
    if not isinstance(child, Operation):
        return False
    if PRECEDENCE[child.operator] != PRECEDENCE[parent.operator]:
        return PRECEDENCE[child.operator] < PRECEDENCE[parent.operator]
    return on_left == (parent.operator == "^")  # only powers group to the right


def _from_infix(pending: list[str], weakest: int = 1, depth: int = 0) -> Expression:
    """Precedence climbing: pop tokens up to the first operator that is weaker than `weakest`."""
    check_nesting(depth)
    if not pending:
        raise EquationError("it ends where a number should stand")
    if (token := pending.pop()) == "(":
        left = _from_infix(pending, depth=depth + 1)
        if not pending or pending.pop() != ")":
            raise EquationError("a bracket is opened but never closed")
    else:
        left = _leaf(token)
    while pending and PRECEDENCE.get(pending[-1], 0) >= weakest:
        operator = pending.pop()
        right = _from_infix(pending, PRECEDENCE[operator] + (operator != "^"), depth)
        left = Operation(operator, left, right)
    return left
