"""What form of answer a problem asks for, as far as its words say."""

import re
from fractions import Fraction

from usm.data.text.problem import Problem
from usm.data.text.question import asks_for_several, question_span, split_question

_TIME = re.compile(
    r"\bwhat time\b|\bwhen (?:did|does|do|will|should|must|is|was)\b|几[点时]|什么时[候刻间]|何时"
)
# "When" and 几时 may also ask how long, so the text must give a time of day or ask outright.
_ON_THE_CLOCK = re.compile(
    r"\bwhat time\b(?!.* take\b)|[0-9]:[0-5][0-9]|[0-9 ][ap]\.?m\b|o.clock|noon|midnight"
    r"|\bat [0-9]{1,2}\b|[0-9一二两三四五六七八九十] ?[点时]|几点|时刻|[上下中正]午"
)
_RATIO = re.compile(r"\b(?:ratio|odds|scale)\b|比[是为例值]|[之的]比")
_REMAINDER = re.compile(r"\bremainder\b|\bdivided?\b|÷|余数|除以")
_PLURAL = re.compile(
    r"\b(?:each|numbers|integers|ages|dimensions|angles|sides|speeds|parts"
    r"|(?:what|how (?!many|much)\w+) (?:are|were))\b|\bfind (?:\S+ ){0,2}[a-z]+(?<![su])s\W*$"
    r"|各|分别|每 ?种|[二三] ?个"
)
_PAIR = re.compile(r"\b(?:both|and|them)\b|[和与、两]")  # or what is to be added up
_TOTAL = re.compile(r"\b(?:in all|altogether|together|total|combined)\b|共")
_FRACTION = re.compile(r"\bfraction|几分之几")
# Each place's power of ten. A word comes before any shorter one that it begins with.
_PLACES = {"tenth": -1, "hundredth": -2, "cent": -2, "thousandth": -3}
_PLACES |= {"ten": 1, "hundred": 2, "thousand": 3}
_PLACES |= {"十分": -1, "百分": -2, "千分": -3, "十": 1, "百": 2, "千": 3, "万": 4}
_COUNTS = {"one": 1, "two": 2, "three": 3, "一": 1, "二": 2, "两": 2, "三": 3}
_ROUNDING = re.compile(
    rf"([123]|{'|'.join(_COUNTS)}) ?(?:decimal place|d\.p\b|位 ?小数)"
    rf"|(?:nearest|精确 ?到|保留) ?(?:({'|'.join(_PLACES)})|([0-9.]*[0-9])|)"
)


def asks_for_time(problem: Problem) -> bool:
    return bool(_TIME.search(problem.text.lower()))


def asks_for_time_of_day(problem: Problem) -> bool:
    return asks_for_time(problem) and bool(_ON_THE_CLOCK.search(problem.text.lower()))


def asks_for_percent(problem: Problem) -> bool:
    return bool(re.search("percent|%", _question(problem)))


def asks_for_ratio(problem: Problem) -> bool:
    return bool(_RATIO.search(problem.text.lower())) and not asks_for_time(problem)


def question_names_ratio(problem: Problem) -> bool:
    """Stricter than `asks_for_ratio`, which a ratio anywhere in the text meets."""
    return bool(_RATIO.search(_question(problem)))


def asks_for_fraction(problem: Problem) -> bool:
    return bool(_FRACTION.search(problem.text.lower()))


def may_ask_for_remainder(problem: Problem) -> bool:
    """Say whether a quotient and its remainder may both be wanted, and not just one of them."""
    is_only_rest = re.search(r"(?:is|find) the remainder", problem.text.lower())
    names_division = _REMAINDER.search(problem.text.lower()) and not is_only_rest
    return asks_for_several(problem) or bool(names_division)


def may_ask_for_several(problem: Problem) -> bool:
    question = " ".join(problem.words[question_span(problem).start :])
    is_pair = _PAIR.search(question) and not _TOTAL.search(_question(problem))
    return asks_for_several(problem) or bool(is_pair or _PLURAL.search(question))


def _question(problem: Problem) -> str:
    return " ".join(split_question(problem)[1])


def rounding_step(problem: Problem) -> Fraction | None:
    """Return what the answer is to be a multiple of: 100 for "to the nearest hundred"."""
    if not (match := _ROUNDING.search(problem.text.lower())):
        return None
    decimals, place, digits = match.groups()
    if decimals:
        return Fraction(1, 10 ** int(_COUNTS.get(decimals, decimals)))
    if digits and re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]{1,9})?", digits):
        return Fraction(digits) or None
    return Fraction(10) ** _PLACES.get(place, 0)  # a whole number, for "the nearest metre" too
