"""Words and signs that change a number (`minus 6`, `3 fifths`, `%20`) or multiply (`doubled`)."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

from usm.data.text.english_numbers import DENOMINATORS, english_numbers, part_value
from usm.data.text.quantity import PERCENT, Quantity

_TEENS = "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
_PARTS = DENOMINATORS | {word: value for value, word in enumerate(_TEENS.split(), start=13)}
_PARTS["thousandth"] = 1000
_MAY_HAVE_MODIFIER = re.compile(r"minus|below|third|th(?:s| of| as)|quarter|half|% ?[0-9]")
_PART_AFTER = re.compile(rf"[- ]({'|'.join(_PARTS)})(s?)\b(?![- ]grade)( of | as )?", re.I)
_LARGE = re.compile(r"(?:an? )?(?:thousand|[mb]illion|trillion|lakh|crore)", re.I)
_SHARE_BEFORE = re.compile(
    r"(?<!first )(?<!second )(?<!third )(?<!fourth )(?<!last )(?<!this )(?<!each )"
    r"\b(?:(?:(three|3)|a|one|1)[- ])?(?:(half)|quarters?)[- ](?:of )?$",
    re.I,
)
_DEGREES = r" ?(?:°|º|℃|℉|degrees?\b|deg\b\.?)"
_BELOW_ZERO = re.compile(
    rf"(?:{_DEGREES})? ?(?:[CF]|celsius|centigrade|fahrenheit)? below (?:zero\b|0(?![.,]?[0-9]))",
    re.I,
)
# "Minus" subtracts, unless the word before it cannot end a number's description.
_MINUS_AS_SIGN = re.compile(
    r"(?:\b(?:is|was|are|were|be|been|of|to|at|from|by|than|between|plus|minus|times|about"
    r"|(?:read|show|reach|hit|equal|record)(?:s|es|ed)?) |[:=(] ?)(?=minus $)",
    re.I,
)
_MINUS_BEFORE_DEGREES = re.compile(r"(?:^|[.,?!] |\band )(?=minus $)", re.I)
# Turkish and Arabic put the sign first. In `458 %5` it asks for a remainder.
_PERCENT_BEFORE = re.compile(r"(?<![0-9)])(?<![0-9)] )%$")
_SIGN_IN_CHINESE = re.compile("(?:零下(?:摄氏)?|(?<![担欺背肩辜正抱])[负負])$")

_FACTORS = {"doubl": 2, "tripl": 3, "trebl": 3, "quadrupl": 4, "quintupl": 5}
_MAY_HAVE_MULTIPLE = re.compile(
    r"ubl|ipl[ei]|ebl|upl|fold|(?:ird|th|rter) (?:the|more|less|\w+er)\b"
)
_MULTIPLE = re.compile(
    # "Doubles" is also a noun, so the verb must show by what follows it.
    rf"\b(?P<stem>{'|'.join(_FACTORS)})"
    r"(?:ed|ing|e(?!-)|es(?= (?:the|its?|his|her|their|that|this|what|in|to|each|every)\b))\b"
    r"|\b(?P<count>[a-z]+)fold\b"
    rf"|\b(?P<part>an? (?:{'|'.join(DENOMINATORS)}))"
    r"(?= (?:the|more|less|(?:great|larg|small|long|short|high|low|fast|slow)er)\b(?! [a-z]+ of))",
    re.I,
)
# "A double room" and "18 triple scoops" name a kind of thing.
_BEFORE_A_KIND = re.compile(r"(?:\b(?:an?|the|each|per|many)|[0-9]) $", re.I)


def multiples(text: str) -> Iterator[Quantity]:
    for match in _MULTIPLE.finditer(text) if _MAY_HAVE_MULTIPLE.search(text.lower()) else ():
        start, end = match.span()
        if not match[0].isascii():  # "İ" matches "i" when case is ignored
            continue
        if match["part"]:
            yield Quantity.from_words(part_value(match["part"]), start, end)
        elif match["count"]:
            for count in english_numbers(match["count"]):
                yield Quantity.from_words(count.value, start, end)
        else:
            is_verb = match[0].lower().endswith(("ed", "ing"))
            if is_verb or not _BEFORE_A_KIND.search(text, max(0, start - 6), start):
                yield Quantity.from_words(Fraction(_FACTORS[match["stem"].lower()]), start, end)


def with_modifiers(text: str, quantities: Iterable[Quantity]) -> list[Quantity]:
    """Widen each quantity over its modifiers. A number within them is no quantity any more."""
    if not _MAY_HAVE_MODIFIER.search(text.lower()):
        return list(quantities)
    widened: list[Quantity] = []
    for quantity in quantities:
        if widened and quantity.start < widened[-1].end:
            continue
        quantity = _fraction(text, quantity, widened[-1] if widened else None) or quantity
        quantity = _share_of_large(text, quantity) or quantity
        quantity = _signed(text, quantity)
        widened = [*(earlier for earlier in widened if earlier.end <= quantity.start), quantity]
    return widened


def with_chinese_sign(text: str, quantity: Quantity) -> Quantity:
    """Read 零下7 and 负7. In an account of games, 负 counts those that were lost."""
    sign = _SIGN_IN_CHINESE.search(text, max(0, quantity.start - 4), quantity.start)
    if not sign or (len(sign[0]) == 1 and re.search("[胜勝赛賽]", text)):
        return quantity
    return _negative(quantity, sign.start(), quantity.end)


def _fraction(text: str, count: Quantity, previous: Quantity | None) -> Quantity | None:
    """Read `3 fifths` and `2 and 3 fifths`, but not `3 fifth graders` or `into 5 fifths`."""
    part = _PART_AFTER.match(text, count.end)
    if not part or count.kind != "whole" or text.endswith("into ", 0, count.start):
        return None
    denominator, is_plural, is_share = _PARTS.get(part[1].lower(), 0), part[2], part[3]
    if part[1].lower() == "quarter":  # also a coin, and a period of a game
        is_fraction = bool(is_share) and count.value < denominator
    else:
        is_fraction = bool(is_plural or (is_share and count.value == 1))
    if not (is_fraction and denominator):
        return None
    whole, start = Fraction(0), count.start
    if previous and text[previous.end : start] == " and " and 0 < count.value < denominator:
        whole, start = previous.value, previous.start
    value = whole + count.value / denominator
    parts = (whole, count.value, *map(Fraction, (denominator, *value.as_integer_ratio())))
    return Quantity(value, start, part.end(2), parts=parts, in_words=count.in_words)


def _share_of_large(text: str, large: Quantity) -> Quantity | None:
    """Read `half a million` and `a quarter million`."""
    if not _LARGE.fullmatch(text, large.start, large.end):
        return None
    if not (share := _SHARE_BEFORE.search(text, max(0, large.start - 20), large.start)):
        return None
    value = Fraction(3 if share[1] else 1, 2 if share[2] else 4)
    return Quantity.from_words(value, share.start(), large.end).scaled(large.value)


def _signed(text: str, quantity: Quantity) -> Quantity:
    start, end = quantity.start, quantity.end
    before = (max(0, start - 16), start)
    if below := _BELOW_ZERO.match(text, end):
        return _negative(quantity, start, below.end())
    minus = _MINUS_AS_SIGN.search(text, *before)
    if not minus and re.match(_DEGREES, text[end:]):
        minus = _MINUS_BEFORE_DEGREES.search(text, *before)
    if minus:
        return _negative(quantity, minus.end(), end)
    if not quantity.scale and _PERCENT_BEFORE.search(text, *before):
        return replace(quantity.scaled(PERCENT), start=start - 1)
    return quantity


def _negative(quantity: Quantity, start: int, end: int) -> Quantity:
    return replace(quantity, value=-abs(quantity.value), start=start, end=end)
