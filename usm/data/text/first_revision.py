"""The reader's first revision. The weights of a model that was trained with it depend on it."""

import re
from collections.abc import Collection, Iterator
from fractions import Fraction

from usm.data.text.english_numbers import SCALES, Found, english_numbers
from usm.data.text.quantities import Suffixes, from_digits, refuse_ambiguous, with_number_words
from usm.data.text.quantity import Quantity
from usm.data.text.reading_options import Decoration, ReadingOptions
from usm.equations.numerals import narrow

_SUFFIXES = Suffixes(SCALES)
# A vocabulary with any of these words may have been built from texts with that decoration.
_TRACES: dict[Decoration, set[str]] = {
    "html": {"<", "nbsp", "amp", "quot"},
    "latex": {"\\", "{"},
    "options": {"b", "ｂ", ")", "）", "ii", "②"},
}
_CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_CHINESE_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
# 千米 and 千克 are units, so their 千 is no part of the number.
_NUMERAL = "[一二两三四五六七八九十](?:[零一二两三四五六七八九十百万亿]|千(?![米克瓦]))*"
_CHINESE = re.compile(
    rf"(?P<under>百|{_NUMERAL})分之(?P<over>{_NUMERAL})|(?P<half>一半)"
    rf"|(?P<not_a_count>(?:第|星期|周){_NUMERAL}|{_NUMERAL}(?=年级|月|角形|边形)|一(?=[共起些样定直般半]))"
    rf"|(?P<whole>{_NUMERAL})"
)


def first_reading(words: Collection[str]) -> ReadingOptions:
    """Return how to read for a model with this vocabulary. Revision 1 took no decoration off.

    Its models gain from plain texts, unless they learned from decorated ones: those lose most of
    their right answers without the decoration. So in doubt it stays.
    """
    # A pretrained encoder's vocabulary says nothing of what the model learned from.
    kept = [kind for kind, traces in _TRACES.items() if traces.intersection(words) or not words]
    # A model that learned from numbered questions expects the number, and shows no trace of it.
    return ReadingOptions(revision=1, kept=("numbering", *kept))


def first_quantities(text: str, *, chinese: bool) -> tuple[Quantity, ...]:
    """It knew no dates, times or idioms, and Chinese numerals only in a text without digits."""
    text = narrow(text)
    if not chinese:
        refuse_ambiguous(text)
    found = [_SUFFIXES.finish(text, each) for each in from_digits(text, chinese)]
    if not (chinese and found):
        numbers = chinese_numbers(text) if chinese else english_numbers(text)
        found = with_number_words(text, found, numbers, _SUFFIXES)
    return tuple(sorted(found, key=lambda quantity: quantity.start))


def chinese_numbers(text: str) -> Iterator[Found]:
    for match in _CHINESE.finditer(text):
        if match["over"]:
            yield *match.span(), Fraction(_chinese(match["over"]), _chinese(match["under"]))
        elif match["half"]:
            yield *match.span(), Fraction(1, 2)
        elif match["whole"]:
            yield *match.span(), Fraction(_chinese(match["whole"]))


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
