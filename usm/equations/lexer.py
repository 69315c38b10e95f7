"""Cuts an equation, as someone wrote it, into numbers, names and signs."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Literal, NamedTuple

from usm.equations.functions import CALL, PI
from usm.equations.numerals import (
    DECIMAL,
    MIXED,
    decimal_value,
    format_number,
    fraction_parts,
    narrow,
)
from usm.errors import EquationError

MAX_CHARACTERS = 2_000
LIST_OF_NUMBERS = "it is a list of numbers, not a sum; give an equation, or leave it empty"
CLOCK_TIME = r"(?<![0-9:.])([0-2]?[0-9]):([0-5][0-9])(?![0-9:.])"

_SIGNS = str.maketrans("[]{}【】［］×✕·⋅∙∗＊÷：∶＝＾–—．ｘＸ？；", "()()()()*******/::=^--.xX?;")
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"\*\*": "^",
        "²": "^2",
        "³": "^3",
        r"(?<=[0-9) ])([kcdm]?m|ft|in)\^[23]$": r"\1",  # a unit of area or volume
        "[$€£¥￥]": "",
        r"\\times|\\cdot": "*",
        r"\\div": "/",
        "≈": "=",
        r"√(\([^()]*\)|[0-9.]+)": r"(\1^0.5)",
        "，": ", ",
        r"(?i)(?<=[;,]) *find\b": "",
        r"(?i)\bconst_pi\b": PI,
        r"(?i)\bconst_([0-9]+)[_.]([0-9]+)\b": r"\1.\2",
        r"(?i)\bconst_(?=[0-9])": "",
    }.items()
]
_PLAIN = re.compile(r"(?:x=)?(?:[-+/^()=%.0-9 ]|\*(?!\*))*")  # has none of those spellings
# Between two operands, x is a times sign: 3 x 4. Where x is worked with, 3x(x+1) has an unknown.
_TIMES = re.compile(r"(?<=[0-9)%])\s*[xX]\s*(?=[0-9(]|\.[0-9])")
_TIMES_NUMBER = re.compile(r"(?:(?<=[0-9)%?□])|(?<=\b[A-Za-z])) [xX] (?=\.?[0-9])")
_TIMES_UNKNOWN = re.compile(r"(?<=[0-9)%]) [xX] (?=[A-Za-z]\b|[?□])")
_X_IN_A_SUM = re.compile(r"[-+*/^(0-9] ?[xX]\b|\b[xX] ?[-+*/^(]|\b[xX][0-9]")
_FROM_FIRST_CALL = re.compile(rf"(?<![A-Za-z_]){CALL}.*")
_INNERMOST_CALL = re.compile(rf"(?<![A-Za-z_]){CALL} ?\([^()]*\)")
_LEXEME = re.compile(
    rf"(?:(?P<mixed>{MIXED})|(?P<decimal>[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{{3,}}|{DECIMAL}))"
    r"(?P<percent>\s*(?:%(?!(?<= %) [0-9])|percent\b))?"
    r"|(?P<sign>[-+*:^()=;]|/(?!/)|%(?!(?<= %) [0-9])|,(?![0-9])|(?<![0-9]),)"
    rf"|(?P<function>{CALL})"
    r"|(?P<division>//|(?i:mod)(?![A-Za-z_])|%)"
    r"|(?P<name>[^\W\d]\w*(?: [A-Za-z]{2,}\b)*|[?□])"
    r"|(?P<other>\S)"
)
_TIME_OR_LEXEME = re.compile(f"{CLOCK_TIME}|{_LEXEME.pattern}")
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "k": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
# A 万 after the last number alone is the unit of the result, and "2k" is algebra without a "$".
_SCALED = re.compile(
    rf"(?<![0-9.])({DECIMAL}) ?"
    r"(dozen\b|hundred\b|thousand\b|(?:m|b|tr)illion\b|[万萬亿億](?![0-9]))"
    rf"|(?<=[$€£])({DECIMAL})(k)\b"
)
# An e that stands alone or is worked with, or a "power of ten" with another unknown after it.
_UNKNOWN_E = re.compile(
    r"(?i)(?<![a-z_.])e(?:(?<![0-9]e)\b|\b(?![-+][0-9])|[-+][0-9.]+[a-fi-kn-rt-z]\b)"
)
_NO_PLAIN_NUMBER = re.compile(r"π|\\pi|(?<![A-Za-z_])(?:pi|squared|cubed)\b")


class Lexeme(NamedTuple):
    kind: Literal["number", "name", "function", "sign"]
    text: str


def check_length(written: str) -> None:
    if len(written) > MAX_CHARACTERS:
        raise EquationError(f"it is over the limit of {MAX_CHARACTERS:,} characters")


def spell_scales(written: str) -> str:
    """Write `2 million` in digits, or its word would be dropped as a unit."""
    scaled = list(_SCALED.finditer(written))
    is_lone_chinese = len(scaled) == 1 and not scaled[0][0].isascii()
    if is_lone_chinese and not re.search("[0-9]", written[scaled[0].end() :]):
        return written

    def in_digits(match: re.Match[str]) -> str:
        return format_number(decimal_value(match[1] or match[3]) * _SCALES[match[2] or match[4]])

    return _SCALED.sub(in_digits, written)


def with_unknown_e_apart(written: str) -> str:
    """Where `e` is an unknown, as in `3e-1f=5` or `2e+3=11; e+f=9`, it starts no power of ten."""
    return re.sub("(?<=[0-9])(?=[eE][-+])", " ", written) if _UNKNOWN_E.search(written) else written


def lex(written: str, *, has_times: bool = False) -> list[Lexeme]:
    """Return the lexemes, with each number spelled as a constant token.

    With `has_times`, `9:30` is 9.5 hours. Otherwise a colon divides.
    """
    check_length(written)
    if symbol := _NO_PLAIN_NUMBER.search(written):
        raise EquationError(f"it has {symbol[0]!r}; write it in digits and signs, as 3.14 or ^2")
    text = narrow(written).translate(_SIGNS).strip().rstrip(".。;")
    if not _PLAIN.fullmatch(text):
        for pattern, replacement in _SPELLINGS:
            text = pattern.sub(replacement, text)
        text = _TIMES_NUMBER.sub("*", text)
        if not _X_IN_A_SUM.search(with_times := _TIMES_UNKNOWN.sub("*", _TIMES.sub("*", text))):
            text = with_times
        elif _TIMES_UNKNOWN.search(text):
            raise EquationError("an x in it may be an unknown or a times sign; multiply with *")
    if "," in text:
        # If no comma of a call has a space after it, they all part its arguments: gcd(12,160).
        calls = _INNERMOST_CALL if ", " in text else _FROM_FIRST_CALL
        text = calls.sub(
            lambda call: call[0] if ", " in call[0] else call[0].replace(",", ", "), text
        )
    pattern = _TIME_OR_LEXEME if has_times else _LEXEME
    return [_lexeme(match) for match in pattern.finditer(text)]


def _lexeme(match: re.Match[str]) -> Lexeme:
    if match["sign"]:
        return Lexeme("sign", "/" if match[0] == ":" else match[0])
    if match["mixed"] or match["decimal"]:
        return _number(*match.group("mixed", "decimal", "percent"))
    if match["division"]:
        return Lexeme("sign", "floor" if match[0] == "//" else "mod")
    if match["name"] or match["function"]:
        return Lexeme("name" if match["name"] else "function", match[0].casefold())
    if match["other"]:
        raise EquationError(_complaint(match[0], match.string))
    return Lexeme("number", format_number(int(match[1]) + Fraction(int(match[2]), 60)))


@lru_cache(maxsize=65_536)
def _number(mixed: str | None, decimal: str, percent: str | None) -> Lexeme:
    if mixed:
        whole, numerator, denominator = fraction_parts(mixed)
        value = whole + numerator / denominator
    else:
        value = decimal_value(decimal)
    return Lexeme("number", format_number(value / 100 if percent else value))


def _complaint(sign: str, text: str) -> str:
    if re.search("[<>≤≥]", text):
        return "it is a comparison, not a sum; give an equation, or leave it empty"
    if sign == ",":
        if re.fullmatch(r"[-0-9./% ]+(?:,[-0-9./% ]+){2,}", text):
            return LIST_OF_NUMBERS
        return (
            "it seems to have a decimal comma; write decimals with a point, "
            "or set --decimal-mark comma, or data.decimal_mark=comma in a run"
        )
    return f"{sign!r} has no meaning in an equation"
