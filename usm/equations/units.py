"""Units inside an equation, as in `5 kg + 3 kg`, and the factors between the units of a text."""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, pairwise

from usm.errors import EquationError

_WORD = r"(?:[A-Za-z][A-Za-z.']+|[mgL]|[\u4e00-\u9fff]+|°[CF]?)"
_NOT_A_UNIT = (
    r"(?!(?:percent|squared|cubed|pi|plus|minus|times|divided|over|mod|number[0-9]+)\b|of [0-9])"
)
_UNIT = re.compile(
    r"(?<=[0-9)%½¼¾])\s*(?:"
    r"[(（](?![a-fi-kn-rt-z][)）])[^\W\d][^()（）0-9+*=-]*(?:\^?[23])?[)）]"
    rf"|(?!e[-+]?[0-9]){_NOT_A_UNIT}{_WORD}"
    rf"(?:(?: ?/ ?| ){_NOT_A_UNIT}(?:{_WORD}|[hs]))*(?:\^[23]|[²³])?"
    r"(?![\w(]|\s*[0-9])"
    r")"
)
# Each kind of measure has its units by size. A bar separates a unit's names.
_MEASURES: tuple[dict[int, str], ...] = (
    {
        1: "mm|millimeter|millimetre|毫米",
        10: "cm|centimeter|centimetre|厘米",
        100: "dm|decimeter|decimetre|分米",
        1000: "m|meter|metre|米",
        10**6: "km|kilometer|kilometre|千米|公里",
    },
    {1: "inch|inche", 12: "foot|feet|ft", 36: "yard|yd", 63_360: "mile"},
    {1: "平方厘米", 100: "平方分米", 10**4: "平方米", 10**8: "公顷", 10**10: "平方千米"},
    {1: "mg|milligram", 1000: "g|gram|克", 10**6: "kg|kilogram|千克|公斤", 10**9: "tonne|吨"},
    {1: "ounce|oz", 16: "pound|lb", 32_000: "ton"},
    {
        1: "ml|milliliter|millilitre|毫升|立方厘米",
        1000: "l|liter|litre|升|立方分米",
        10**6: "立方米",
    },
    {1: "cup", 2: "pint", 4: "quart", 16: "gallon"},
    {1: "second|sec|秒", 60: "minute|min|分钟", 3600: "hour|hr|小时", 86_400: "day|天"},
    {1: "day|天", 7: "week|星期|周", 365: "year|年"},
    {1: "week", 52: "year"},
    {1: "month|月", 12: "year|年"},
    {1: "cent|penny|pennie", 5: "nickel", 10: "dime|角", 25: "quarter", 100: "dollar|$|元"},
)
_SIZES = [
    {name: size for size, names in measure.items() for name in names.split("|")}
    for measure in _MEASURES
]
_NAMES = sorted({name for sizes in _SIZES for name in sizes}, key=lambda name: (-len(name), name))
_NAMED = re.compile(
    "|".join(
        rf"(?<![a-z']){name}(?=s?\b)" if name.isalpha() and name.isascii() else re.escape(name)
        for name in _NAMES
    )
)
_ASKED = re.compile(
    rf"(?:how many(?: more| fewer)?|[(,] ?in|answer in|多少|几) ?"
    rf"({_NAMED.pattern})s?+(?! per |/|每)"
)
_SHORT_NAMES = {"h": "hour", "s": "second", "in": "inch", "时": "小时"}
_LARGEST_FACTOR = 10_000


def without_units(text: str) -> str:
    return _UNIT.sub(" ", text)


def require_like_units(text: str) -> None:
    """Refuse a sum such as `2 kg + 500 g`. A product or quotient may convert, so it passes."""
    left = text.partition("=")[0] if re.search("[0-9].*=", text) else text
    if re.search("[*/×÷]", without_units(left)):
        return
    units = {unit.strip(" ()（）").lower().removesuffix("s") for unit in _UNIT.findall(left)}
    for sizes in _SIZES:
        mixed = sorted(units.intersection(sizes))
        if len({sizes[unit] for unit in mixed}) > 1:
            raise EquationError(f"it adds unlike units ({', '.join(mixed)}); write the conversion")


def factor_to_asked_unit(unit: str, text: str) -> Fraction:
    """Return the factor from an answer's unit to the one that a lower-case text asks for.

    A text that asks for no unit and has only dollars wants cents in dollars too.
    """
    unit = unit.lower().replace("¢", "cent").removesuffix("s")
    if not (measures := [sizes for sizes in _SIZES if unit in sizes]):
        return Fraction(1)
    asked = _ASKED.findall(text)
    if not asked and unit == "cent" and not re.search(r"\bcents?\b|¢", text):
        asked = re.findall(r"\$|dollar", text)
    for sizes in measures:
        if asked and asked[-1] in sizes:
            return Fraction(sizes[unit], sizes[asked[-1]])
    return Fraction(1)


def sizes_of(units: Sequence[str]) -> list[tuple[str, int]]:
    """Return each unit's name and size, if they are ever smaller ones of one measure."""
    names = [_SHORT_NAMES.get(unit, unit.removesuffix("s")) for unit in units]
    if "分" in names:  # a minute, or a hundredth of a yuan
        names[names.index("分")] = "cent" if {"元", "角"} & {*names} else "分钟"
    for sizes in _SIZES:
        if all(name in sizes for name in names):
            is_falling = all(sizes[high] > sizes[low] for high, low in pairwise(names))
            return [(name, sizes[name]) for name in names] if is_falling else []
    return []


def conversion_factors(text: str) -> list[Fraction]:
    """Return the factors between the units that the text names: 60 for hours and minutes."""
    named = set(_NAMED.findall(text.lower()))
    factors = {
        Fraction(high, low)
        for sizes in _SIZES
        for low, high in combinations(sorted({sizes[name] for name in named & sizes.keys()}), 2)
        if high % low == 0 and high <= low * _LARGEST_FACTOR
    }
    return sorted(factors)
