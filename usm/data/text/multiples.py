"""English words that multiply: `doubled`, `triple`, `fivefold`, `a third more`."""

import re
from collections.abc import Iterator
from fractions import Fraction

from usm.data.text.english_numbers import DENOMINATORS, english_numbers, part_value
from usm.data.text.quantity import Quantity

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
            for _, _, value in english_numbers(match["count"]):
                yield Quantity.from_words(value, start, end)
        else:
            is_verb = match[0].lower().endswith(("ed", "ing"))
            if is_verb or not _BEFORE_A_KIND.search(text, max(0, start - 6), start):
                yield Quantity.from_words(Fraction(_FACTORS[match["stem"].lower()]), start, end)
