"""Finds the quantities in a problem's text, before it is cut into words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from usm.data.number_words import PART, SCALES, chinese_numbers, english_numbers, part_value
from usm.equations.numerals import DECIMAL, MIXED, RATIO, decimal_value, fraction_parts, narrow
from usm.errors import DataError

_PERCENT = Fraction(1, 100)
_DIGITS = re.compile(
    # Digits that are no quantity: MP3, cm^2, 2nd.
    r"(?P<name>(?<![0-9A-Za-z])(?!(?:Rs|USD|EUR|GBP|RM|x)[0-9])[A-Za-z]{1,4}[0-9]+(?![0-9]|\.[0-9])"
    r"|(?<=[A-Za-z米])\^[0-9]|(?<=m)[23]\b|[0-9]+(?:st|nd|rd|th)\b)"
    rf"|(?P<fraction>{MIXED}|[0-9]+ and {RATIO}|\({RATIO}\)|(?<!/){RATIO})"
    rf"|(?P<list>[0-9]{{1,3}}(?=(?:,[0-9]{{1,3}})*,(?:[0-9]{{1,2}}|[0-9]{{4,}})(?![0-9])(?!,[0-9]{{3}}\b)))"
    rf"|(?P<decimal>(?<![A-Za-z.)\u4e00-\u9fff]){DECIMAL}|(?=[0-9]){DECIMAL})"
    rf"(?: and (?P<extra>{PART}))?"
)
_SUFFIX = re.compile(rf" ?(?P<percent>%|per ?cent\b)|[- ](?P<scale>{'|'.join(SCALES)})\b", re.I)
_MINUS = re.compile(r"(?:^|(?<=[^0-9A-Za-z)%\s-])|(?<=[^0-9%)]\s))(?:-[$€£]?|–|negative )$", re.I)
_AFTER_UNIT = re.compile(r"[0-9)][\u4e00-\u9fff]{1,2}(?<![到至和或是为])-$")  # 20米-4米 subtracts
_DECIMAL_COMMA = re.compile(
    r"(?<![0-9])(?<![0-9],)(?<![0-9], )"
    r"(?:[0-9]+(?:\.[0-9]{3})*,(?:[0-9]{1,2}|[0-9]{4,})|(?:0|[0-9]{4,}|[0-9]+\.[0-9]{3}),[0-9]{3})"
    r"(?![0-9]|, ?[0-9]|\.[0-9]|,? (?:and|or) [0-9]+(?![0-9]|,[0-9])|\))"
)
_SPACED_THOUSANDS = re.compile(r"(?<![0-9.,/])[1-9][0-9]{0,2}(?: [0-9]{3})+(?![0-9/-])")


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number in a text, at `text[start:end]`.

    `scale` is the factor that follows the digits: 1/100 in `15%`, 12 in `3 dozen`.
    `parts` are the numbers that an equation may spell it with: 2 and 5 for `2/5`.
    """

    value: Fraction
    start: int
    end: int
    scale: Fraction | None = None
    parts: tuple[Fraction, ...] = ()
    in_words: bool = False

    @property
    def is_percent(self) -> bool:
        return self.scale == _PERCENT

    @property
    def kind(self) -> str:
        """How it is written: `percent`, `whole`, `fraction` or `decimal`."""
        if self.is_percent:
            return "percent"
        return "whole" if self.value.denominator == 1 else "fraction" if self.parts else "decimal"


def find_quantities(text: str, *, chinese: bool) -> tuple[Quantity, ...]:
    """Return the quantities in text order, or raise `DataError` where one is ambiguous."""
    text = narrow(text)
    if not chinese:
        _refuse_ambiguous(text)
    found = list(_from_digits(text, chinese))
    if chinese and found:
        return tuple(found)  # beside digits, numerals are mostly articles and names: 一条路, 两地
    spelled = chinese_numbers(text) if chinese else english_numbers(text)
    for start, end, value in spelled:
        if not any(start < other.end and other.start < end for other in found):
            found.append(_finish(text, _from_words(text, start, end, value)))
    return tuple(sorted(found, key=lambda quantity: quantity.start))


def _refuse_ambiguous(text: str) -> None:
    if comma := _DECIMAL_COMMA.search(text):
        raise DataError(
            f"{comma[0]!r} may have a decimal comma or be two numbers; "
            "write a decimal point, or a space after the comma"
        )
    if spaced := _SPACED_THOUSANDS.search(text):
        raise DataError(
            f"{spaced[0]!r} may be one number or several; "
            "remove the space, or put a word or a comma and a space between them"
        )


def _from_digits(text: str, chinese: bool) -> Iterator[Quantity]:
    for match in _DIGITS.finditer(text):
        if match["name"]:
            continue
        if match["fraction"]:
            whole, numerator, denominator = fraction_parts(match["fraction"])
            if chinese and numerator > denominator and re.fullmatch(RATIO, match[0]):
                slash = text.index("/", match.start())  # Chinese text writes a division so: 912/19
                yield _finish(text, Quantity(numerator, match.start(), slash))
                yield _finish(text, Quantity(denominator, slash + 1, match.end()))
                continue
            value = whole + numerator / denominator
            parts = (whole, numerator, denominator, *map(Fraction, value.as_integer_ratio()))
            yield _finish(text, Quantity(value, *match.span(), parts=parts))
        else:
            value = decimal_value(match["list"] or match["decimal"])
            extra = part_value(match["extra"]) if match["extra"] else 0
            yield _finish(text, Quantity(value + extra, *match.span()))


def _from_words(text: str, start: int, end: int, value: Fraction) -> Quantity:
    if text[start:end].lower().endswith("dozen") and value != 12:
        return Quantity(value, start, end, Fraction(12), (value / 12, Fraction(12)), in_words=True)
    parts = tuple(map(Fraction, value.as_integer_ratio())) if value.denominator > 1 else ()
    return Quantity(value, start, end, parts=parts, in_words=True)


def _finish(text: str, quantity: Quantity) -> Quantity:
    """Take in a percent sign or scale word after the number, and a minus sign before it."""
    if suffix := _SUFFIX.match(text, quantity.end):
        scale = _PERCENT if suffix["percent"] else Fraction(SCALES.get(suffix[2].lower(), 1))
        parts = (quantity.value, scale, 1 / scale)
        value = quantity.value * scale
        quantity = replace(quantity, value=value, end=suffix.end(), scale=scale, parts=parts)
    before = (max(0, quantity.start - 9), quantity.start)
    if (minus := _MINUS.search(text, *before)) and not _AFTER_UNIT.search(text, *before):
        quantity = replace(quantity, value=-quantity.value, start=minus.start())
    return quantity
