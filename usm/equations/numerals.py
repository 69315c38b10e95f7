"""Numbers written with digits. Texts, equations and answers share these spellings."""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache

from usm.errors import EquationError

MAX_DIGITS = 60
MAX_POWER_OF_TEN = 100

_GROUPS = r"(?:,[0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3}|(?:['’\u00a0\u202f\u2009][0-9]{3})+"
_WHOLE = rf"(?:[1-9][0-9]{{0,2}}(?:{_GROUPS})(?![0-9]|,[0-9])|[0-9]+)"
DECIMAL = rf"(?:{_WHOLE}(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{{1,2}}(?![0-9]))?"
"""`7`, `1,250.50`, `.5`, `1.5e3`."""

_VULGAR = "[¼½¾⅐-⅞]"
RATIO = r"[0-9]+/[0-9]+(?![0-9]|[./][0-9])"
MIXED = (
    rf"(?:[0-9]+(?:[ 又]?\({RATIO}\)|\(\([0-9]+\)/\([0-9]+\)\)|[ 又]{RATIO}| ?{_VULGAR})|{_VULGAR})"
)
"""`1(5/6)`, `1((5)/(6))`, `3 1/2`, `3又1/2`, `3½` and a lone `½`."""

# Each character maps to one, so offsets hold. The full-width stop and comma are left alone:
# in Chinese text they end a sentence or a clause, even between digits.
_WIDE = "０１２３４５６７８９％（）／⁄∕－−﹣＋＄"
_NARROW, _HAS_WIDE = str.maketrans(_WIDE, "0123456789%()///---+$"), re.compile(f"[{_WIDE}]")
_WIDE_POINT = re.compile("(?<=[０-９])．(?=[０-９])")
# The percent signs are all that Unicode names so. Arabic has marks of its own within numbers.
_SIGNS = {"٪": "%", "﹪": "%", "٫": ".", "٬": "\u202f"}
_FOREIGN = re.compile(rf"[\d{''.join(_SIGNS)}](?<![0-9])")
_PERCENT_FIRST = re.compile(r"(?<![0-9A-Za-z)])(?<![0-9)] )%([0-9]+(?:[.,][0-9]+)?)")
_DECIMALS = re.compile(r"[^0-9]*[0-9,]*\.([0-9]*[1-9][0-9]*) ?(%?)[^0-9]*|[^0-9]*[0-9]+() ?(%)")


def narrow(text: str) -> str:
    """Return the text with full-width digits and signs as ASCII, at the same length."""
    return _WIDE_POINT.sub(".", text).translate(_NARROW) if _HAS_WIDE.search(text) else text


def with_ascii_digits(text: str) -> str:
    """Return the text with the digits and percent signs of any script as ASCII, at its length."""
    if text.isascii():
        return text
    return _FOREIGN.sub(lambda sign: _SIGNS.get(sign[0]) or str(int(sign[0])), narrow(text))


def in_ascii(label: str) -> str:
    """Return a label with the digits and percent signs of any script as ASCII: `٪٢٠` is `20%`."""
    label = with_ascii_digits(label)
    return _PERCENT_FIRST.sub(r"\1%", label) if "%" in label else label


@lru_cache(maxsize=65_536)
def decimal_value(written: str) -> Fraction:
    """Return the value of a match of `DECIMAL`."""
    digits, _, exponent = written.lower().partition("e")
    # The zeros that a power of ten stands for may be written out.
    if len(digits.strip("0.")) > MAX_DIGITS or len(written) > MAX_DIGITS + MAX_POWER_OF_TEN:
        raise EquationError(f"a number is over the limit of {MAX_DIGITS} digits")
    if abs(int(exponent or 0)) > MAX_POWER_OF_TEN:
        raise EquationError(f"a power of ten is over the limit of {MAX_POWER_OF_TEN}")
    return Fraction(re.sub(r"[,'’\s]", "", written))


def fraction_parts(written: str) -> tuple[Fraction, Fraction, Fraction]:
    """Return the whole part, numerator and denominator of a match of `MIXED` or `RATIO`."""
    spelled = re.sub(_VULGAR, lambda sign: " " + unicodedata.normalize("NFKC", sign[0]), written)
    *whole, numerator, denominator = map(decimal_value, re.findall("[0-9]+", spelled))
    if denominator == 0:
        raise EquationError(f"the fraction {written} divides by zero")
    return sum(whole, Fraction(0)), numerator, denominator


def rounding_tolerance(written: str) -> Fraction:
    """Return half a unit in the last place of `2.55` or `33%`, and 0 for `7` or `2/3`."""
    match = _DECIMALS.fullmatch(written) if "." in written or "%" in written else None
    if match is None or re.search("illion|thousand|[万亿]", written):
        return Fraction(0)
    places = len(match[1] or "") + (2 if match[2] or match[4] else 0)
    return Fraction(1, 2 * 10**places)


def format_number(value: Fraction) -> str:
    """Write a value exactly: as a decimal where one ends, else as `numerator/denominator`."""
    if value.denominator == 1:
        return str(value.numerator)
    places = value.denominator.bit_length()
    scaled, remainder = divmod(abs(value.numerator) * 10**places, value.denominator)
    if remainder:
        return f"{value.numerator}/{value.denominator}"
    digits = str(scaled).rjust(places + 1, "0")
    return f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:].rstrip('0')}"


def plain_number(value: Fraction) -> int | float:
    """Return the value as JSON and spreadsheets want it."""
    return value.numerator if value.denominator == 1 else float(value)
