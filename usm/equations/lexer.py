"""Cuts an equation, as someone wrote it, into numbers, names and signs."""

import re
from typing import Literal, NamedTuple

from usm.equations.numerals import (
    DECIMAL,
    MIXED,
    decimal_value,
    format_number,
    fraction_parts,
    narrow,
)
from usm.equations.tree import SCHOOL_OPERATORS
from usm.errors import EquationError

MAX_CHARACTERS = 2_000
SCHOOL_SIGNS = {name: chr(0xFDD0 + place) for place, name in enumerate(SCHOOL_OPERATORS)}
"""Unassigned characters that stand for the operators, whose names would be dropped as units."""
_SCHOOL_NAMES = {sign: name for name, sign in SCHOOL_SIGNS.items()}

_SIGNS = str.maketrans("[]{}【】［］×✕·⋅∙∗＊÷:：∶＝＾–—．ｘＸ？", "()()()()*******////=^--.xX?")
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
        # Between two operands, x is a times sign: 3 x 4.
        r"(?<=[0-9)%])\s*[xX]\s*(?=[0-9(]|\.[0-9])": "*",
    }.items()
]
_LEXEME = re.compile(
    rf"(?:(?P<mixed>{MIXED})|(?P<decimal>[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{{3,}}|{DECIMAL}))"
    r"(?P<percent>\s*(?:%|percent\b))?"
    r"|(?P<name>[^\W\d]\w*(?: [A-Za-z]{2,}\b)*|[?□])"
    rf"|(?P<sign>[-+*/^()=%{''.join(_SCHOOL_NAMES)}])|(?P<other>\S)"
)
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "k": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
# A 万 after the last number alone is the unit of the result, and "2k" is algebra without a "$".
_SCALED = re.compile(
    rf"(?<![0-9.])({DECIMAL}) ?"
    r"(dozen\b|hundred\b|thousand\b|(?:m|b|tr)illion\b|[万萬亿億](?![0-9]))"
    rf"|(?<=[$€£])({DECIMAL})(k)\b"
)
_NO_PLAIN_NUMBER = re.compile(r"π|\\pi|(?<![A-Za-z_])(?:pi|squared|cubed)\b")


class Lexeme(NamedTuple):
    kind: Literal["number", "name", "sign"]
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


def lex(written: str) -> list[Lexeme]:
    """Return the lexemes, with each number spelled as a constant token."""
    check_length(written)
    if symbol := _NO_PLAIN_NUMBER.search(written):
        raise EquationError(f"it has {symbol[0]!r}; write it in digits and signs, as 3.14 or ^2")
    text = narrow(written).translate(_SIGNS).strip().rstrip(".。;")
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return [_lexeme(match, text) for match in _LEXEME.finditer(text)]


def _lexeme(match: re.Match[str], text: str) -> Lexeme:
    if match["sign"]:
        return Lexeme("sign", _SCHOOL_NAMES.get(match[0], match[0]))
    if match["name"]:
        return Lexeme("name", match[0].casefold())
    if match["other"]:
        raise EquationError(_complaint(match, text))
    if match["mixed"]:
        whole, numerator, denominator = fraction_parts(match["mixed"])
        value = whole + numerator / denominator
    else:
        value = decimal_value(match["decimal"])
    return Lexeme("number", format_number(value / 100 if match["percent"] else value))


def _complaint(match: re.Match[str], text: str) -> str:
    if re.search("[<>≤≥]", text):
        return "it is a comparison, not a sum; give an equation, or leave it empty"
    if match[0] in ",;，；":
        before, after = text[: match.start()], text[match.end() :]
        if "=" in before and "=" in after:
            return "it is a system of equations; give one equation in one unknown"
        if re.fullmatch(r"[-0-9./% ]+(?:[,;][-0-9./% ]+){2,}|[0-9.]+, [0-9.]+", text):
            return "it is a list of numbers, not a sum; give an equation, or leave it empty"
        if match[0] == "," and before[-1:].isdigit() and after[:1].isdigit():
            return (
                "it seems to have a decimal comma; write decimals with a point, "
                "or set --decimal-mark comma, or data.decimal_mark=comma in a run"
            )
    return f"{match[0]!r} has no meaning in an equation"
