"""Numbers spelled out in English."""

import re
from collections.abc import Iterator
from fractions import Fraction

from usm.data.text.quantity import Quantity

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
DENOMINATORS = {word: value for value, word in enumerate(_ORDINALS.split(), start=3)} | {
    "half": 2,
    "quarter": 4,
    "hundredth": 100,
}
_MULTIPLES = {"twice": Fraction(2), "thrice": Fraction(3), "half": Fraction(1, 2)}

_DIGIT = "|".join(_SMALL.split()[1:10])
_BELOW_100 = (
    rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{_DIGIT})\b)?|{_SMALL.replace(' ', '|')})\b"
)
_BELOW_1000 = rf"(?:(?:(?:{_BELOW_100}|a)[- ])?hundred\b(?:(?: and)? {_BELOW_100})?|{_BELOW_100})"
_LARGE = r"(?:thousand|million|billion)\b"
_WHOLE = (
    rf"(?:(?:(?:{_BELOW_1000}|a) )?{_LARGE}(?:,? {_BELOW_1000} {_LARGE})*"
    rf"(?:(?: and)? {_BELOW_1000})?|{_BELOW_1000})"
)
_ORDINAL = _ORDINALS.replace(" ", "|")
# "Two quarters" are coins and "a third" is often the next one, unless "of" or "as" follows.
PART = (
    rf"(?:(?:{_DIGIT})[- ](?:half|(?:{_ORDINAL}|hundredth)s?)\b(?![- ]grade)"
    rf"|(?:{_DIGIT})-quarters?\b"
    rf"|(?:{_DIGIT}|an?) (?:quarters?|{_ORDINAL})(?= of | as )|a half\b)"
)
_BEGINNINGS = "|".join(sorted({word[:3] for word in (*_VALUES, *SCALES, *_MULTIPLES)}))
_ENGLISH = re.compile(
    rf"\b(?={_BEGINNINGS}|an?[- ])"  # ruling most words out at once is ten times as fast
    rf"(?:(?P<dozens>(?:half(?: an?)?|a half|{_WHOLE}|a)[- ])?(?P<dozen>dozen)\b"
    rf"|(?P<part>{PART})"
    rf"|(?P<whole>{_WHOLE})(?: and (?P<extra>{PART}|a quarter\b)"
    rf"| point(?P<decimals>(?: (?:zero|{_DIGIT})\b)+))?"
    r"|(?P<multiple>twice|thrice|half)\b)",
    re.I,
)
_ANY_WORD = frozenset([*_VALUES, *SCALES, *DENOMINATORS, *_MULTIPLES, "quarters"])
_PRONOUN_BEFORE = re.compile(
    r"\b(?:each|every|which|the|this|that|no|any|another|other|new|old|first|second|last) $", re.I
)


def english_numbers(text: str) -> Iterator[Quantity]:
    if _ANY_WORD.isdisjoint(re.findall("[a-z]+", text.lower())):
        return
    for match in _ENGLISH.finditer(text):
        before, after = text[max(0, match.start() - 10) : match.start()], text[match.end() :]
        is_pronoun = _PRONOUN_BEFORE.search(before) or after.startswith(" another")
        if match[0].isascii() and not (match[0].lower() == "one" and is_pronoun):
            yield _quantity(match)


def part_value(words: str) -> Fraction:
    """Return the value of a match of `PART`, such as `two-thirds`."""
    count, name = re.split("[- ]", words.lower())
    return Fraction(_VALUES.get(count, 1), DENOMINATORS[name.removesuffix("s")])


def _quantity(match: re.Match[str]) -> Quantity:
    value, dozen = _english_value(match), Fraction(12)
    if match["dozen"] and value != dozen:
        return Quantity(value, *match.span(), dozen, (value / dozen, dozen), in_words=True)
    return Quantity.from_words(value, *match.span())


def _english_value(match: re.Match[str]) -> Fraction:
    if match["multiple"]:
        return _MULTIPLES[match["multiple"].lower()]
    if match["part"]:
        return part_value(match["part"])
    if match["dozen"]:
        count = (match["dozens"] or "a").lower()
        return Fraction(6 if "half" in count else 12 * _whole_value(count))
    value = Fraction(_whole_value(match["whole"]))
    if match["decimals"]:
        digits = "".join(str(_VALUES[word]) for word in match["decimals"].lower().split())
        return value + Fraction(f"0.{digits[:20]}")
    return value + part_value(match["extra"]) if match["extra"] else value


def _whole_value(words: str) -> int:
    total = group = 0
    for word in re.findall("[a-z]+", words.lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        elif word != "and":
            group += _VALUES.get(word, 1)  # "a" is 1
    return total + group
