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
from usm.errors import EquationError

MAX_CHARACTERS = 2_000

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
        # Between two operands, x is a times sign: 3 x 4.
        r"(?<=[0-9)%])\s*[xX]\s*(?=[0-9(]|\.[0-9])": "*",
    }.items()
]
_LEXEME = re.compile(
    rf"(?:(?P<mixed>{MIXED})|(?P<decimal>{DECIMAL}))(?P<percent>\s*(?:%|percent\b))?"
    r"|(?P<name>[^\W\d]\w*(?: [A-Za-z]{2,}\b)*|[?□])|(?P<sign>[-+*/^()=%])|(?P<other>\S)"
)


class Lexeme(NamedTuple):
    kind: Literal["number", "name", "sign"]
    text: str


def lex(written: str) -> list[Lexeme]:
    """Return the lexemes, with each number spelled as a constant token."""
    if len(written) > MAX_CHARACTERS:
        raise EquationError(f"it is over the limit of {MAX_CHARACTERS:,} characters")
    text = narrow(written).translate(_SIGNS).strip().rstrip(".。;")
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return [_lexeme(match, text) for match in _LEXEME.finditer(text)]


def _lexeme(match: re.Match[str], text: str) -> Lexeme:
    if match["sign"]:
        return Lexeme("sign", match[0])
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
    if match[0] in ",;，；":
        before, after = text[: match.start()], text[match.end() :]
        if "=" in before and "=" in after:
            return "it is a system of equations; give one equation in one unknown"
        if before[-1:].isdigit() and after[:1].isdigit():
            return "it seems to have a decimal comma; write decimals with a point"
    return f"{match[0]!r} has no meaning in an equation"
