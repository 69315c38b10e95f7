"""The grammar of a written equation. It makes trees of the lexer's numbers, names and signs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, Any

from usm.equations.functions import CHAINED, DEFINITIONS, InexpressibleError
from usm.equations.lexer import Lexeme, lex
from usm.equations.notation import MAX_NESTING, MAX_OPERATORS, check_size, leaf_of
from usm.equations.tree import (
    Expression,
    Number,
    Operation,
    Slot,
    Unknown,
    chain_of,
    substitute,
    unknowns_in,
)
from usm.errors import EquationError

if TYPE_CHECKING:
    from lark import Lark, Token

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
?atom: NUMBER -> leaf | factor
?factor: NAME -> name | _OPEN sum _CLOSE | FUNCTION _OPEN sum (_COMMA sum)* _CLOSE -> call
%declare NUMBER NAME FUNCTION OPERATOR PLUS MINUS POWER _PERCENT _EQUALS _COMMA _OPEN _CLOSE
"""
_SIGNS = {"+": "PLUS", "-": "MINUS", "^": "POWER", "%": "_PERCENT", "=": "_EQUALS"}
_SIGNS |= {",": "_COMMA", ";": "_COMMA", "(": "_OPEN", ")": "_CLOSE"}


def parse(lexemes: Sequence[Lexeme]) -> list[list[Expression]]:
    """Return the sides of each statement. Names become unknowns, and `number0` a slot."""
    from lark import Token, UnexpectedToken

    parser, depth = _parser().parse_interactive(), 0
    if sum(kind == "sign" and text not in "()" for kind, text in lexemes) > MAX_OPERATORS:
        raise EquationError(f"it is over the limit of {MAX_OPERATORS} operators")
    try:
        for kind, text in lexemes:
            depth += (text == "(") - (text == ")")
            if depth > MAX_NESTING:
                raise EquationError(f"its brackets nest deeper than the limit of {MAX_NESTING}")
            name = _SIGNS.get(text, "OPERATOR") if kind == "sign" else kind.upper()
            parser.feed_token(Token(name, text))
        statements: list[list[Expression]] = parser.feed_eof()
    except UnexpectedToken as error:
        raise EquationError(_complaint(error.token, error.expected, depth)) from error
    if not (statements := list(filter(None, statements))):
        raise EquationError("it ends where a number should stand")
    return statements


def _complaint(token: Token, expected: set[str], depth: int) -> str:
    wants_number = "NUMBER" in expected
    if token.type == "$END" or token == "=":
        if depth and not wants_number:
            return "a bracket is opened but never closed"
        return "it ends where a number should stand"
    if wants_number:
        return f"{token.value!r} stands where a number should"
    if depth < 0:
        return "a bracket is closed but never opened"
    return f"an operator is missing before {token.value!r}"


class _Trees:
    """What each rule of the grammar makes of its parts."""

    def listed(self, parts: list[Any]) -> list[Any]:
        return parts

    def operation(self, parts: list[Any]) -> Expression:
        left, operator, right = parts
        return Operation(operator.value, left, right)

    def times(self, parts: list[Expression]) -> Expression:
        return Operation("*", *parts)

    def percent(self, parts: list[Expression]) -> Expression:
        return Operation("/", parts[0], Number(Fraction(100)))

    def positive(self, parts: list[Any]) -> Any:
        return parts[1]

    def negative(self, parts: list[Any]) -> Expression:
        if isinstance(operand := parts[1], Number):
            return Number(-operand.value)
        return Operation("-", Number(Fraction(0)), operand)

    def leaf(self, parts: list[Token]) -> Expression | None:
        return leaf_of(parts[0].value)

    def name(self, parts: list[Token]) -> Expression:
        placeholder = PLACEHOLDER.fullmatch(parts[0])
        return Slot(int(placeholder[1])) if placeholder else Unknown(parts[0].value)

    def call(self, parts: list[Any]) -> Expression:
        return check_size(_applied(parts[0].value, parts[1:]))


def _applied(name: str, arguments: list[Expression]) -> Expression:
    first = arguments[0]
    if name in CHAINED:
        if len(arguments) < 2:
            raise InexpressibleError(f"{name!r} has too few arguments")
        return chain_of(arguments, CHAINED[name])
    if name == "round" and len(arguments) <= 2:
        places = arguments[1] if len(arguments) == 2 else Number(Fraction(0))
        if not (isinstance(places, Number) and places.value in range(-15, 16)):
            raise EquationError("'round' takes a value and a whole number of decimal places")
        return Operation("round", first, Number(Fraction(10) ** -int(places.value)))
    if name not in DEFINITIONS:
        raise InexpressibleError(f"it uses the function {name!r}, which no solver writes")
    definition = _definition(name)
    parameters = sorted(unknowns_in(definition))
    if len(arguments) != len(parameters):
        raise EquationError(f"{name!r} has too many or too few arguments")
    applied = substitute(definition, dict(zip(map(Unknown, parameters), arguments, strict=True)))
    assert isinstance(applied, Operation)
    if applied.operator in ("floor", "ceil") and getattr(first, "operator", None) == "/":
        assert isinstance(first, Operation)
        return Operation(applied.operator, first.left, first.right)  # floor(a/b) is one step
    return applied


@cache
def _definition(name: str) -> Expression:
    definition = DEFINITIONS[name]
    return parse(lex(definition))[0][0] if isinstance(definition, str) else definition


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Trees())
