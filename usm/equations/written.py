"""Reads an equation as people and data sets write it."""

import re
from dataclasses import dataclass
from fractions import Fraction

from usm.equations.functions import without_calls
from usm.equations.lexer import Lexeme, check_length, lex, spell_scales
from usm.equations.notation import from_tokens, leaf_of, slot_token
from usm.equations.numerals import MAX_DIGITS
from usm.equations.rearrange import UNKNOWN, count_unknowns, solve
from usm.equations.tree import OPERATORS, Expression, Number, Operation, Slot, evaluate, walk
from usm.equations.units import require_like_units, without_units
from usm.errors import EquationError

_PLACEHOLDER = re.compile(r"number([0-9]{1,3})$")
_REMAINDER = re.compile(
    r"(?<=[0-9)\u4e00-\u9fff])[\s,]{0,2}"
    r"(?:r|rem|(?:with (?:a )?)?remainder(?: of)?|余|[…·]{2,6}|…|\.{3,6})"
    r"\.?\s?([0-9]{1,60})(?: ?\(?[^\W\d]+\)?)?\s*$",
    re.I,
)
_WORD = re.compile(r"(?![xX](?:\s*=|\s*$))[^\W\d]|°|//| % ")  # not the x of "x=" or "=x"
_UNIT_LETTERS = frozenset("mglsht")
_UNKNOWN_TOKEN = slot_token(9999)  # beyond any placeholder
_EQUALS, _OPEN, _CLOSE = (Lexeme("sign", sign) for sign in "=()")


@dataclass(frozen=True, slots=True)
class WrittenEquation:
    """`expression` may hold slots, where the equation said `number0`.

    `result` is the value that was appended to it, as in `8+5=13`. `remainder` is the 2 of
    `50/8=6 r2`, where the expression's value is not what was asked for.
    """

    expression: Expression
    result: Fraction | None = None
    remainder: int | None = None

    def readings(self) -> list["WrittenEquation"]:
        """Return the equation or, for a division with a remainder, its ceiling, floor and mod."""
        division = self.expression
        if not (self.remainder and isinstance(division, Operation) and division.operator == "/"):
            return [] if self.remainder else [self]
        operands = (division.left, division.right)
        return [WrittenEquation(Operation(name, *operands)) for name in ("ceil", "floor", "mod")]


def parse_equation(written: str) -> WrittenEquation:
    """Parse an equation, or raise `EquationError` with a reason that starts in lower case."""
    check_length(written)
    if prefix := _as_prefix(written):
        return WrittenEquation(prefix)
    if "=" in written and (rest := _REMAINDER.search(written)):
        division = _parse_with_units(written[: rest.start()])
        result = None if int(rest[1]) else division.result
        return WrittenEquation(division.expression, result, int(rest[1]))
    return _parse_with_units(written)


def _parse_with_units(written: str) -> WrittenEquation:
    """A word after a number is a unit, as in `5 pens + 3 pens`, or the unknown: `3 pens = 18`."""
    if not _WORD.search(written):
        return _parse(written)
    text = without_calls(spell_scales(written))
    if (bare := without_units(text)) != text:
        require_like_units(text)
        try:
            equation = _parse(bare)
        except EquationError:
            return _parse(text)
        if equation.result is None or equation.result == evaluate(equation.expression):
            return equation
        words = re.findall(r"[^\W\d]+", text)
        if len(words) > 1 or not re.search(r"[0-9] ?[^\W\d].*=", text):
            return equation
    return _parse(text)


def _parse(text: str) -> WrittenEquation:
    lexemes = _without_unit(lex(text))
    unknowns = {name for kind, name in lexemes if kind == "name" and not _PLACEHOLDER.match(name)}
    if len(unknowns) > 1:
        names = ", ".join(sorted(unknowns)[:4])
        if any(len(name) > 1 for name in unknowns):
            raise EquationError(f"it has words ({names}) that are neither units nor one unknown")
        raise EquationError(f"it has several unknowns ({names}), as a system does; give one")
    sides = [_parse_side(side) for side in _split_sides(lexemes)]
    if unknowns:
        return _solve_for_unknown(sides)
    return _from_equal_sides(sides)


def _split_sides(lexemes: list[Lexeme]) -> list[list[Lexeme]]:
    sides: list[list[Lexeme]] = [[]]
    for lexeme in lexemes:
        if lexeme == _EQUALS:
            sides.append([])
        else:
            sides[-1].append(lexeme)
    return [side for side in sides if side] or [[]]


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
    if not names or not follows_value or unit[0].text == "/" or _PLACEHOLDER.match(names[0]):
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
        return from_tokens([_PLACEHOLDER.sub(r"N\1", word) for word in words], "prefix")
    except EquationError:
        return None


def _parse_side(lexemes: list[Lexeme]) -> Expression:
    tokens = _explicit_infix([_token(lexeme) for lexeme in lexemes])
    return _with_rounded_divisions(from_tokens(tokens, "infix"))


def _with_rounded_divisions(node: Expression) -> Expression:
    """Merge `floor(a/b)`, which is parsed as `(a/b) floor 1`, into the one step `a floor b`."""
    if not isinstance(node, Operation):
        return node
    left, right = map(_with_rounded_divisions, (node.left, node.right))
    is_rounding = node.operator in ("floor", "ceil") and right == Number(Fraction(1))
    if is_rounding and isinstance(left, Operation) and left.operator == "/":
        return Operation(node.operator, left.left, left.right)
    return Operation(node.operator, left, right)


def _token(lexeme: Lexeme) -> str:
    if lexeme.kind != "name":
        return lexeme.text
    placeholder = _PLACEHOLDER.fullmatch(lexeme.text)
    return slot_token(int(placeholder[1])) if placeholder else _UNKNOWN_TOKEN


def _explicit_infix(tokens: list[str]) -> list[str]:
    """Spell out what written infix leaves implicit: signs, `2(3+4)`, `2x` and `(1+2)%`."""
    explicit: list[str] = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        previous = explicit[-1] if explicit else "("
        after_value = previous == ")" or leaf_of(previous) is not None
        if token == "+" and previous == "(":
            continue
        if token == "%" and previous == ")":
            explicit += ["/", "100"]
        elif token == "-" and not after_value:
            explicit.append("negate")
        elif previous == "negate" and isinstance(leaf_of(token), Number) and following != "^":
            explicit[-1] = f"-{token}"
        elif after_value and token in ("(", _UNKNOWN_TOKEN):
            explicit += ["*", token]
        else:
            explicit.append(token)
    while "negate" in explicit:
        start = len(explicit) - 1 - explicit[::-1].index("negate")
        end = _end_of_power(explicit, start + 1)
        explicit[start:end] = ["(", "0", "-", *explicit[start + 1 : end], ")"]
    return explicit


def _end_of_power(tokens: list[str], start: int) -> int:
    """Return where the operand at `start` ends, with its exponents: -2^2 is -(2^2)."""
    depth = 0
    for position in range(start, len(tokens)):
        depth += {"(": 1, ")": -1}.get(tokens[position], 0)
        if depth <= 0 and "^" not in tokens[position : position + 2]:
            return position + 1
    return len(tokens)


def _solve_for_unknown(parsed: list[Expression]) -> WrittenEquation:
    sides = [_mark_unknown(side) for side in parsed]
    if len(sides) == 1:
        raise EquationError("it has a word or an unknown but no equation for it")
    known = [side for side in sides if not count_unknowns(side)]
    if len(known) == len(sides) - 1 and UNKNOWN in sides:
        return _from_equal_sides(known)
    if len(sides) > 2:
        raise EquationError("it is a system of equations; give one equation in one unknown")
    return WrittenEquation(solve(*sides))


def _mark_unknown(node: Expression) -> Expression:
    if isinstance(node, Operation):
        return Operation(node.operator, _mark_unknown(node.left), _mark_unknown(node.right))
    return UNKNOWN if node == leaf_of(_UNKNOWN_TOKEN) else node


def _from_equal_sides(sides: list[Expression]) -> WrittenEquation:
    """Read `8+5`, `8+5=13`, `13=8+5` and worked chains such as `2*(3+4)=2*7=14`."""
    if len(sides) == 1:
        return WrittenEquation(sides[0])
    if any(isinstance(node, Slot) for side in sides for node in walk(side)):
        raise EquationError("it has placeholders and a second side; give one expression")
    expression = max(sides, key=lambda side: sum(1 for _ in walk(side)))
    for side in sides:
        if isinstance(side, Operation) and evaluate(side) != evaluate(expression):
            raise EquationError("its sides differ in value; write the steps as one expression")
    results = [side.value for side in sides if isinstance(side, Number) and side is not expression]
    return WrittenEquation(expression, results[-1] if results else None)
