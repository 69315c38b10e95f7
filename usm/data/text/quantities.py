"""Finds the quantities in a problem's text, before it is cut into words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from usm.data.text.chinese_numbers import chinese_quantities, spoken_amounts, without_spaces
from usm.data.text.dates import clock_times, dates, with_ratio_signs
from usm.data.text.decimal_marks import POINTS_IN_THOUSANDS, SETTING
from usm.data.text.english_numbers import PART, SCALES, english_numbers, part_value
from usm.data.text.idioms import LARGER_SCALES, currency_codes, idioms, with_halves
from usm.data.text.modifiers import multiples, with_chinese_sign, with_modifiers
from usm.data.text.quantity import PERCENT, Quantity
from usm.equations.numerals import (
    DECIMAL,
    MIXED,
    RATIO,
    decimal_value,
    fraction_parts,
    narrow,
    with_ascii_digits,
)
from usm.errors import DataError

_DIGITS = re.compile(
    r"(?=[A-Za-z]{0,4}+[0-9^(.¼½¾⅐-⅞])(?:"  # looking for a digit first is much faster
    # Digits that are no quantity: MP3, cm^2, 2nd.
    r"(?P<name>(?<![0-9A-Za-z])(?!(?:Rs|USD|EUR|GBP|RM|x)[0-9])[A-Za-z]{1,4}[0-9]+(?![0-9]|\.[0-9])"
    r"|(?<=[A-Za-z米])\^[0-9]|(?<=m)[23]\b|[0-9]+(?:st|nd|rd|th)\b)"
    rf"|(?P<fraction>{MIXED}|[0-9]+ and {RATIO}|\({RATIO}\)|(?<!/){RATIO})"
    rf"|(?P<list>[0-9]{{1,3}}(?=(?:,[0-9]{{1,3}})*,(?:[0-9]{{1,2}}|[0-9]{{4,}})(?![0-9])(?!,[0-9]{{3}}\b)))"
    rf"|(?P<decimal>(?<![A-Za-z.)\u4e00-\u9fff]){DECIMAL}|(?=[0-9]){DECIMAL})"
    rf"(?: and (?P<extra>{PART}))?)"
)
_MINUS = re.compile(r"(?:^|(?<=[^0-9A-Za-z)%\s-])|(?<=[^0-9%)]\s))(?:-[$€£]?|–|negative )$", re.I)
_AFTER_UNIT = re.compile(r"[0-9)][\u4e00-\u9fff]{1,2}(?<![到至和或是为])-$")  # 20米-4米 subtracts
_PARTED_DIGITS = re.compile("[0-9][, ][0-9]")
_DECIMAL_COMMA = re.compile(
    r"(?<![0-9])(?<![0-9],)(?<![0-9], )"
    r"(?:[0-9]+(?:\.[0-9]{3})*,(?:[0-9]{1,2}|[0-9]{4,})|(?:0|[0-9]{4,}|[0-9]+\.[0-9]{3}),[0-9]{3})"
    r"(?![0-9]|, ?[0-9]|\.[0-9]|,? (?:and|or) [0-9]+(?![0-9]|,[0-9])|\))"
)
_SPACED_THOUSANDS = re.compile(r"(?<![0-9.,/])[1-9][0-9]{0,2}(?: [0-9]{3})+(?![0-9/-])")
_POWER = r"\^(?:(?<=[A-Za-z米]\^)|(?<=[A-Za-z] \^)) ?[0-9](?![0-9]|\.[0-9])"
# A power of a unit, and a currency's letter, without which `P25,000` would be a name like `MP3`.
_NO_QUANTITY = re.compile(rf"{_POWER}|[A-Z](?<![A-Za-z].)(?=[0-9]{{1,3}},[0-9]{{3}}\b)")
# A power of a unit, and a book's title.
_NO_QUANTITY_IN_CHINESE = re.compile(
    rf"{_POWER}|米(?<=[0-9]{{3}}米)[23](?![0-9])(?=[，。．,]|$)|《[^《》，。．？]{{1,20}}》"
)


class Suffixes:
    """The percent signs and the words of scale that belong to the number before them."""

    def __init__(self, scales: Mapping[str, int]) -> None:
        self._scales = scales
        self._pattern = re.compile(
            rf" ?(?P<percent>%|per ?cent\b)|[- ](?P<scale>{'|'.join(scales)})\b", re.I
        )

    def with_words(
        self, text: str, found: list[Quantity], numbers: Iterable[Quantity]
    ) -> list[Quantity]:
        """Add the numbers in words that are no part of a quantity yet."""
        for number in numbers:
            if not any(map(number.overlaps, found)):
                found = [*found, self.finish(text, number)]
        return found

    def finish(self, text: str, quantity: Quantity) -> Quantity:
        """Extend a quantity over the suffix after it and a minus sign before it."""
        if suffix := self._pattern.match(text, quantity.end):
            scale = PERCENT if suffix["percent"] else self._scales.get(suffix["scale"].lower(), 1)
            quantity = replace(quantity.scaled(Fraction(scale)), end=suffix.end())
        if text[quantity.start - 1] not in "-–$€£ ":  # so no minus sign ends here
            return quantity
        before = (max(0, quantity.start - 9), quantity.start)
        if (minus := _MINUS.search(text, *before)) and not _AFTER_UNIT.search(text, *before):
            quantity = replace(quantity, value=-quantity.value, start=minus.start())
        return quantity


_SUFFIXES = Suffixes(SCALES | LARGER_SCALES | {"lakhs": 10**5, "crores": 10**7})


def find_quantities(text: str, *, chinese: bool) -> tuple[Quantity, ...]:
    """Return the quantities in text order, or raise `DataError` where one is ambiguous."""
    text = with_ratio_signs(with_ascii_digits(text))
    if not chinese:
        text = _blanked(_NO_QUANTITY, text)
        found = with_modifiers(text, _plain_quantities(text, chinese))
        return _merged(list(multiples(text)), found)
    if " " not in text:
        return _in_chinese(text)
    joined, places = without_spaces(text)
    return tuple(
        replace(quantity, start=places[quantity.start], end=places[quantity.end - 1] + 1)
        for quantity in _in_chinese(joined)
    )


def _in_chinese(text: str) -> tuple[Quantity, ...]:
    text = _blanked(_NO_QUANTITY_IN_CHINESE, text)
    found = _plain_quantities(text, chinese=True)
    if amounts := list(spoken_amounts(text)):
        found = _merged(found, amounts)
    if "零下" in text or "负" in text or "負" in text:
        return tuple(with_chinese_sign(text, quantity) for quantity in found)
    return found


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: "\x01" * len(match[0]), text)


def _merged(found: Sequence[Quantity], preferred: Sequence[Quantity]) -> tuple[Quantity, ...]:
    apart = [quantity for quantity in found if not any(map(quantity.overlaps, preferred))]
    return tuple(sorted([*apart, *preferred], key=lambda quantity: quantity.start))


def second_quantities(text: str, *, chinese: bool) -> tuple[Quantity, ...]:
    """Read as revisions 2 and 3 do. The weights of their models depend on it."""
    return _plain_quantities(narrow(text), chinese)


def _plain_quantities(text: str, chinese: bool) -> tuple[Quantity, ...]:
    phrases, rest = _take_phrases(text, chinese)
    if not chinese:
        refuse_ambiguous(rest)
    if rest.count(".") > 1 and (grouped := POINTS_IN_THOUSANDS.search(rest)):
        raise DataError(
            f"{grouped[0]!r} seems to have points between thousands; remove them, or set {SETTING}"
        )
    found = [_SUFFIXES.finish(text, bare) for bare in (*phrases, *from_digits(rest, chinese))]
    if not chinese:
        found = with_halves(text, _SUFFIXES.with_words(text, found, english_numbers(text)))
    return tuple(sorted(found, key=lambda quantity: quantity.start))


def _take_phrases(text: str, chinese: bool) -> tuple[list[Quantity], str]:
    """Return the times, idioms and Chinese numbers, and the text with them and dates blanked.

    Their digits would be misread one by one. Blanking keeps the offsets.
    """
    found: list[Quantity] = []

    def blank(start: int, end: int) -> None:
        nonlocal text
        text = text[:start] + "\x00" * (end - start) + text[end:]

    def take(quantities: Iterable[Quantity]) -> None:
        for quantity in list(quantities):
            found.append(quantity)
            blank(quantity.start, quantity.end)

    for span in list(dates(text)):
        blank(*span)
    take(clock_times(text))
    take(idioms(text, chinese=chinese))
    if chinese:
        take(chinese_quantities(text))
    for span in currency_codes(text):
        blank(*span)
    return found, text


def refuse_ambiguous(text: str) -> None:
    if not _PARTED_DIGITS.search(text):
        return
    if comma := _DECIMAL_COMMA.search(text):
        raise DataError(
            f"{comma[0]!r} may have a decimal comma or be two numbers; "
            f"write a decimal point or a space after the comma, or set {SETTING}"
        )
    if spaced := _SPACED_THOUSANDS.search(text):
        raise DataError(
            f"{spaced[0]!r} may be one number or several; "
            "remove the space, or put a word or a comma and a space between them"
        )


def from_digits(text: str, chinese: bool) -> Iterator[Quantity]:
    for match in _DIGITS.finditer(text):
        if match["name"]:
            continue
        if match["fraction"]:
            _, numerator, denominator = fraction_parts(match["fraction"])
            if chinese and numerator > denominator and re.fullmatch(RATIO, match[0]):
                slash = text.index("/", match.start())  # in Chinese, 912/19 is a division
                yield Quantity(numerator, match.start(), slash)
                yield Quantity(denominator, slash + 1, match.end())
            else:
                yield Quantity.from_fraction(match["fraction"], *match.span())
        else:
            value = decimal_value(match["list"] or match["decimal"])
            if match["extra"]:
                value += part_value(match["extra"])
            yield Quantity(value, *match.span())
