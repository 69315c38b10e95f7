"""Reads an equation as people and data sets write it."""

import re
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from usm.equations.lexer import (
    LIST_OF_NUMBERS,
    Lexeme,
    check_length,
    lex,
    spell_scales,
    with_unknown_e_apart,
)
from usm.equations.notation import from_tokens
from usm.equations.numerals import MAX_DIGITS
from usm.equations.parser import PLACEHOLDER, parse
from usm.equations.rearrange import rearranged
from usm.equations.tree import (
    OPERATORS,
    UNKNOWNS,
    Expression,
    Number,
    Operation,
    Slot,
    Unknown,
    chain_of,
    evaluate,
    leaves,
    unknowns_in,
    walk,
)
from usm.equations.units import require_like_units, without_units
from usm.errors import EquationError

_REMAINDER = re.compile(
    r"(?<=[0-9)\u4e00-\u9fff])[\s,]{0,2}"
    r"(?:r|rem|(?:with (?:a )?)?remainder(?: of)?|余|[…·]{2,6}|…|\.{3,6})"
    r"\.?\s?([0-9]{1,60})(?: ?\(?[^\W\d]+\)?)?\s*$",
    re.I,
)
_WORD = re.compile(r"(?![xX](?:\s*=|\s*$))[^\W\d]|°")  # not the x of "x=" or "=x"
_UNIT_LETTERS = frozenset("mglsht")
_EQUALS, _OPEN, _CLOSE = (Lexeme("sign", sign) for sign in "=()")


@dataclass(frozen=True, slots=True)
class WrittenEquation:
    """`expression` may hold slots, where the equation said `number0`.

    `result` is the value that was appended to it, as in `8+5=13`. `remainder` is the 2 of
    `50/8=6 r2`, where the expression's value is not what was asked for. `steps` are the lines
    that it was joined from, if it had several.
    """

    expression: Expression
    result: Fraction | None = None
    remainder: int | None = None
    steps: tuple[str, ...] = ()

    def readings(self) -> list["WrittenEquation"]:
        """Return the equation or, for a division with a remainder, each thing that it may mean."""
        division = self.expression
        if not (self.remainder and isinstance(division, Operation) and division.operator == "/"):
            return [] if self.remainder else [self]
        operands = (division.left, division.right)
        return [WrittenEquation(Operation(name, *operands)) for name in ("ceil", "floor", "mod")]


def parse_equation(written: str, *, has_times: bool = False) -> WrittenEquation:
    """Parse an equation or a system, or raise `EquationError` with a reason in lower case.

    With `has_times`, `9:30` is a time of day. A system's unknowns keep their names.
    """
    check_length(written)
    if prefix := _as_prefix(written):
        return WrittenEquation(prefix)
    if "=" in written and (rest := _REMAINDER.search(written)):
        division = _parse_with_units(written[: rest.start()], has_times)
        result = None if int(rest[1]) else division.result
        return WrittenEquation(division.expression, result, int(rest[1]))
    return _parse_with_units(written, has_times)


def _parse_with_units(written: str, has_times: bool) -> WrittenEquation:
    """A word after a number is a unit, as in `5 pens + 3 pens`, or the unknown: `3 pens = 18`."""
    if not _WORD.search(written):
        return _parse(written, has_times)
    text = spell_scales(with_unknown_e_apart(written))
    if ";" not in text and (bare := without_units(text)) != text:
        require_like_units(text)
        try:
            equation = _parse(bare, has_times)
        except EquationError:
            return _parse(text, has_times)
        if equation.result is None or equation.result == evaluate(equation.expression):
            return equation
        words = re.findall(r"[^\W\d]+", text)
        if len(words) > 1 or not re.search(r"[0-9] ?[^\W\d].*=", text):
            return equation
    return _parse(text, has_times)


def _parse(text: str, has_times: bool) -> WrittenEquation:
    lexemes = lex(text, has_times=has_times)
    if lexemes[1:2] == [_EQUALS] and [kind for kind, _ in lexemes].count("name") == 1:
        # The commonest case, "x = ...", needs no solving.
        is_named = lexemes[0].kind == "name" and not PLACEHOLDER.match(lexemes[0].text)
        lexemes = lexemes[2:] if is_named else lexemes
    lexemes = _with_products(lexemes if ";" in text else _without_unit(lexemes))
    statements = parse(lexemes)
    names = {text for kind, text in lexemes if kind == "name" and not PLACEHOLDER.match(text)}
    if names:
        return _with_unknowns(statements, names)
    if len(statements) == 1:
        return _from_equal_sides(statements[0])
    parts = [_from_equal_sides(sides).expression for sides in statements]
    if all(isinstance(part, Number) for part in parts):
        raise EquationError(LIST_OF_NUMBERS)
    return WrittenEquation(chain_of(parts, ";"))


def _without_unit(lexemes: list[Lexeme]) -> list[Lexeme]:
    """Drop a unit at the end (`80 km/h`, `13 (pens)`), but not an unknown there (`12=2x`)."""
    end = len(lexemes)
    while end and (lexemes[end - 1].kind == "name" or lexemes[end - 1].text in "/()"):
        end -= 1
    while end < len(lexemes) and lexemes[end] == _CLOSE:
        end += 1
    body, unit = lexemes[:end], lexemes[end:]
    names = [text for kind, text in unit if kind == "name"]
    follows_value = bool(body) and (body[-1].kind == "number" or body[-1] == _CLOSE)
    if not names or not follows_value or unit[0].text == "/" or PLACEHOLDER.match(names[0]):
        return lexemes
    if unit.count(_OPEN) != unit.count(_CLOSE):
        return lexemes
    is_letter = len(names[0]) == 1 and names[0].isascii() and names[0] not in _UNIT_LETTERS
    is_used_before = Lexeme("name", names[0]) in body
    is_only_unknown = body[1:2] == [_EQUALS] and len(body) == 3 and body[0].kind == "number"
    return lexemes if is_letter or is_used_before or is_only_unknown else body


def _as_prefix(text: str) -> Expression | None:
    """Read `* number0 -2.5`, if that is what the text is."""
    words = text.split()
    if len(words) < 3 or words[0] not in OPERATORS:
        return None
    if any(len(word) > MAX_DIGITS or word.startswith("N") for word in words):
        return None
    try:
        return from_tokens([PLACEHOLDER.sub(r"N\1", word) for word in words], "prefix")
    except EquationError:
        return None


def _with_unknowns(statements: list[list[Expression]], names: set[str]) -> WrittenEquation:
    if any(len(name) > 1 for name in names) and len(names) > len(statements):
        words = ", ".join(sorted(names)[:4])
        raise EquationError(f"it has words ({words}) that are neither units nor unknowns")
    if len(names) > len(UNKNOWNS):
        raise EquationError(f"it is over the limit of {len(UNKNOWNS)} unknowns")
    equations = [
        Operation("=", left, right) for sides in statements for left, right in pairwise(sides)
    ]
    if not equations:
        raise EquationError("it has a word or an unknown but no equation for it")
    asked = [sides[0] for sides in statements if len(sides) == 1]
    if len(statements[0]) > 1 and len(names) == 1 and asked in ([], [Unknown(*names)]):
        sides = statements[0]
        known = [side for side in sides if not unknowns_in(side)]
        if len(known) == len(sides) - 1 == len(equations) and Unknown(*names) in sides:
            return _from_equal_sides(known)  # x = 2 * (3 + 4) = 14
        if len(equations) == 1 and (expression := rearranged(equations[0])):
            return WrittenEquation(expression)
    return WrittenEquation(chain_of([*equations, *asked], ";"))


def _with_products(lexemes: list[Lexeme]) -> list[Lexeme]:
    """`xy` is a product, where `x` and `y` also stand alone."""
    if not (letters := {text for kind, text in lexemes if kind == "name" and len(text) == 1}):
        return lexemes
    return [
        Lexeme(kind, part)
        for kind, text in lexemes
        for part in (text if kind == "name" and letters.issuperset(text) else [text])
    ]


def _from_equal_sides(sides: list[Expression]) -> WrittenEquation:
    """Read `8+5`, `8+5=13`, `13=8+5` and worked chains such as `2*(3+4)=2*7=14`."""
    if len(sides) == 1:
        return WrittenEquation(sides[0])
    if any(leaves(side, Slot) for side in sides):
        raise EquationError("it has placeholders and a second side; give one expression")
    expression = max(sides, key=lambda side: sum(1 for _ in walk(side)))
    for side in sides:
        if isinstance(side, Operation) and evaluate(side) != evaluate(expression):
            raise EquationError("its sides differ in value; write the steps as one expression")
    results = [side.value for side in sides if isinstance(side, Number) and side is not expression]
    return WrittenEquation(expression, results[-1] if results else None)
