"""The grammar of a written equation. It makes trees of the lexer's numbers, names and signs."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

from usm.equations.functions import applied
from usm.equations.lexer import Lexeme
from usm.equations.notation import check_nesting, check_operators, check_size, leaf_of
from usm.equations.tree import Expression, Number, Operation, Slot, Unknown
from usm.errors import EquationError

PLACEHOLDER = re.compile(r"number([0-9]{1,3})$")

# A statement is a list of sides. Any may be empty, as in "=8+5".
_GRAMMAR = """
start: sides (_COMMA sides)* -> listed
sides: sum? (_EQUALS sum?)* -> listed
?sum: product | sum (PLUS | MINUS) product -> operation
?product: signed
    | product OPERATOR signed -> operation
    | product implied -> times
    | product _PERCENT -> percent
?signed: power | MINUS signed -> negative | PLUS power -> positive
?power: atom | atom POWER signed -> operation
?implied: factor | factor POWER signed -> operation
?atom: NUMBER -> number | factor
?factor: NAME -> name | _OPEN sum _CLOSE | FUNCTION _OPEN sum (_COMMA sum)* _CLOSE -> call
%declare NUMBER NAME FUNCTION OPERATOR PLUS MINUS POWER _PERCENT _EQUALS _COMMA _OPEN _CLOSE
"""
_UNFINISHED = "it ends where a number should stand"
_SIGNS = {"+": "PLUS", "-": "MINUS", "^": "POWER", "%": "_PERCENT", "=": "_EQUALS"}
_SIGNS |= {",": "_COMMA", ";": "_COMMA", "(": "_OPEN", ")": "_CLOSE"}
_NO_OPERATORS = ("NUMBER", "NAME", "FUNCTION", "_OPEN", "_CLOSE")


def parse(lexemes: Sequence[Lexeme]) -> list[list[Expression]]:
    """Return the sides of each statement. Names become unknowns, and `number0` a slot."""
    from lark import UnexpectedToken

    terminals = tuple(
        _SIGNS.get(text, "OPERATOR") if kind == "sign" else kind.upper() for kind, text in lexemes
    )
    texts = [lexeme.text for lexeme in lexemes]
    try:
        tree = _parse_tree(terminals)
    except UnexpectedToken as error:
        raise EquationError(_complaint(error, texts)) from error
    if not (statements := list(filter(None, _built(tree, texts)))):
        raise EquationError(_UNFINISHED)
    return statements


@lru_cache(maxsize=16_384)
def _parse_tree(terminals: tuple[str, ...]) -> Any:
    """Equations of one shape share a parse tree, whose tokens hold their places."""
    from lark import Token

    check_operators(sum(name not in _NO_OPERATORS for name in terminals))
    depths = accumulate((name == "_OPEN") - (name == "_CLOSE") for name in terminals)
    check_nesting(max(depths, default=0))
    parser = _parser().parse_interactive()
    for place, name in enumerate(terminals):
        parser.feed_token(Token(name, str(place)))
    return parser.feed_eof()


def _complaint(error: Any, texts: list[str]) -> str:
    read = texts[: int(error.token or len(texts)) + 1]  # the token for the end has no place
    depth, wants_number = read.count("(") - read.count(")"), "NUMBER" in error.expected
    if error.token.type in ("$END", "_EQUALS"):
        return "a bracket is opened but never closed" if depth and not wants_number else _UNFINISHED
    if wants_number:
        return f"{read[-1]!r} stands where a number should"
    if depth < 0:
        return "a bracket is closed but never opened"
    return f"an operator is missing before {read[-1]!r}"


def _built(node: Any, texts: list[str]) -> Any:
    """Return what a rule of the grammar makes of its parts."""
    if isinstance(node, str):
        return texts[int(node)]
    parts = [_built(child, texts) for child in node.children]
    match node.data, parts:
        case "number", [digits]:
            return leaf_of(digits)
        case "operation", [left, operator, right]:
            return Operation(operator, left, right)
        case "name", [name]:
            placeholder = PLACEHOLDER.fullmatch(name)
            return Slot(int(placeholder[1])) if placeholder else Unknown(name)
        case "times", [left, right]:
            return Operation("*", left, right)
        case "percent", [operand]:
            return Operation("/", operand, Number(Fraction(100)))
        case "positive", [_, operand]:
            return operand
        case "negative", [_, Number(value)]:
            return Number(-value)
        case "negative", [_, operand]:
            return Operation("-", Number(Fraction(0)), operand)
        case "call", [name, *arguments]:
            return check_size(applied(name, arguments))
    return parts


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")
