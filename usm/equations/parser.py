"""The grammar of a written equation. It makes trees of the lexer's numbers, names and signs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, cast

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
    from lark import Lark, ParseTree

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
_UNFINISHED = "it ends where a number should stand"
_SIGNS = {"+": "PLUS", "-": "MINUS", "^": "POWER", "%": "_PERCENT", "=": "_EQUALS"}
_SIGNS |= {",": "_COMMA", ";": "_COMMA", "(": "_OPEN", ")": "_CLOSE"}


def parse(lexemes: Sequence[Lexeme]) -> list[list[Expression]]:
    """Return the sides of each statement. Names become unknowns, and `number0` a slot."""
    shape = tuple(
        _SIGNS.get(text, "OPERATOR") if kind == "sign" else kind.upper() for kind, text in lexemes
    )
    parsed, texts = _parsed(shape), [text for _, text in lexemes]
    if isinstance(parsed, _Fault):
        raise EquationError(parsed.complaint.format(repr(texts[parsed.place]) if texts else ""))

    def built(node: Any) -> Any:
        if isinstance(node, str):
            return texts[int(node)]
        return getattr(_TREES, node.data)(list(map(built, node.children)))

    if not (statements := list(filter(None, built(parsed)))):
        raise EquationError(_UNFINISHED)
    return statements


class _Fault(NamedTuple):
    complaint: str  # with {} for the lexeme at `place`
    place: int = 0


@lru_cache(maxsize=16_384)
def _parsed(shape: tuple[str, ...]) -> ParseTree | _Fault:
    """Equations of one shape share a parse tree, whose tokens hold their places."""
    from lark import Token, UnexpectedToken

    if (
        sum(
            map(
                shape.count, ("PLUS", "MINUS", "POWER", "OPERATOR", "_COMMA", "_EQUALS", "_PERCENT")
            )
        )
        > MAX_OPERATORS
    ):
        return _Fault(f"it is over the limit of {MAX_OPERATORS} operators")
    parser, depth, place = _parser().parse_interactive(), 0, 0
    try:
        for place, name in enumerate(shape):
            depth += (name == "_OPEN") - (name == "_CLOSE")
            if depth > MAX_NESTING:
                return _Fault(f"its brackets nest deeper than the limit of {MAX_NESTING}")
            parser.feed_token(Token(name, str(place)))
        return cast("ParseTree", parser.feed_eof())
    except UnexpectedToken as error:
        return _Fault(_complaint(error.token.type, "NUMBER" in error.expected, depth), place)


def _complaint(found: str, wants_number: bool, depth: int) -> str:
    if found in ("$END", "_EQUALS"):
        return "a bracket is opened but never closed" if depth and not wants_number else _UNFINISHED
    if wants_number:
        return "{} stands where a number should"
    return (
        "a bracket is closed but never opened" if depth < 0 else "an operator is missing before {}"
    )


class _Trees:
    """What each rule of the grammar makes of its parts."""

    def listed(self, parts: list[Any]) -> list[Any]:
        return parts

    def operation(self, parts: list[Any]) -> Expression:
        left, operator, right = parts
        return Operation(operator, left, right)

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

    def leaf(self, parts: list[str]) -> Expression | None:
        return leaf_of(parts[0])

    def name(self, parts: list[str]) -> Expression:
        placeholder = PLACEHOLDER.fullmatch(parts[0])
        return Slot(int(placeholder[1])) if placeholder else Unknown(parts[0])

    def call(self, parts: list[Any]) -> Expression:
        return check_size(_applied(parts[0], parts[1:]))


_TREES = _Trees()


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

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")
