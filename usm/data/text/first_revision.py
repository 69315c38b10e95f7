"""The reader's first revision. The weights of a model that was trained with it depend on it."""

import re
from collections.abc import Iterator
from fractions import Fraction

from usm.data.text.english_numbers import SCALES, english_numbers
from usm.data.text.quantities import Suffixes, from_digits, refuse_ambiguous
from usm.data.text.quantity import Quantity
from usm.equations.numerals import narrow

_SUFFIXES = Suffixes(SCALES)
_CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_CHINESE_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
# 千米 and 千克 are units, so their 千 is no part of the number.
_NUMERAL = "[一二两三四五六七八九十](?:[零一二两三四五六七八九十百万亿]|千(?![米克瓦]))*"
_CHINESE = re.compile(
    rf"(?P<under>百|{_NUMERAL})分之(?P<over>{_NUMERAL})|(?P<half>一半)"
    rf"|(?P<not_a_count>(?:第|星期|周){_NUMERAL}|{_NUMERAL}(?=年级|月|角形|边形)|一(?=[共起些样定直般半]))"
    rf"|(?P<whole>{_NUMERAL})"
)


def first_quantities(text: str, *, chinese: bool) -> tuple[Quantity, ...]:
    """Revision 1 reads no dates, times or idioms, and Chinese numerals only without digits."""
    text = narrow(text)
    if not chinese:
        refuse_ambiguous(text)
    found = [_SUFFIXES.finish(text, quantity) for quantity in from_digits(text, chinese)]
    if not (chinese and found):
        numbers = _chinese_numbers(text) if chinese else english_numbers(text)
        found = _SUFFIXES.with_words(text, found, numbers)
    return tuple(sorted(found, key=lambda quantity: quantity.start))


def _chinese_numbers(text: str) -> Iterator[Quantity]:
    for match in _CHINESE.finditer(text):
        if match["over"]:
            value = Fraction(_chinese(match["over"]), _chinese(match["under"]))
            yield Quantity.from_words(value, *match.span())
        elif match["half"]:
            yield Quantity.from_words(Fraction(1, 2), *match.span())
        elif match["whole"]:
            yield Quantity.from_words(Fraction(_chinese(match["whole"])), *match.span())


def _chinese(numeral: str) -> int:
    numeral = numeral[:24]
    for sign in "亿万千百十":
        if sign in numeral:
            before, _, after = numeral.rpartition(sign)
            scale = _CHINESE_SCALES[sign]
            # A lone digit after a scale takes the next place down: 三百五 is 350.
            rest = _chinese(after) * (scale // 10 if after in _CHINESE_DIGITS else 1)
            return (_chinese(before) or 1) * scale + rest
    return int("".join(str(_CHINESE_DIGITS[digit]) for digit in numeral) or 0)
