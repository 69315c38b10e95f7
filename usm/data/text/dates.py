"""Dates, which are no quantities, and times of day, which are one each."""

import re
from collections.abc import Iterator
from fractions import Fraction

from usm.data.text.quantity import Quantity

_DAY, _MONTH, _YEAR = "(?:[12][0-9]|3[01]|0?[1-9])", "(?:1[0-2]|0?[1-9])", "(?:1[5-9]|20)[0-9]{2}"
_MONTH_NAME = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_ORDINAL = "(?:st|nd|rd|th)"
_IN_DIGITS = re.compile(
    rf"(?<![0-9./-])(?:{_YEAR}([-/.]){_MONTH}\1{_DAY}|{_DAY}([-/.]){_DAY}\2{_YEAR}"
    rf"|(?:(?<=\b[Oo]n )|(?<=\bis )|(?=0)){_DAY}/{_DAY}/[0-9]{{2}})(?![0-9]|[./-][0-9])"
)
# "On 5/12 she left" names a day, and "on 5/12 of the days" a share.
_WITHOUT_YEAR = re.compile(rf"(?:^|[.?!] )On ({_DAY}/{_DAY})(?=, | (?!of|an? )[A-Za-z]+ (?!of))")
_IN_WORDS = re.compile(
    rf"\b(?:{_MONTH_NAME}\.? {_DAY}(?:{_ORDINAL}?,? ?{_YEAR}|{_ORDINAL})?"
    rf"|(?<![0-9.,]){_DAY}{_ORDINAL}? (?:of )?{_MONTH_NAME}(?!['’]s)(?:,? {_YEAR})?)"
    r"\b(?![.,:/][0-9]|%)"
    rf"|(?<![0-9]){_YEAR}年{_MONTH}月{_DAY}[日号]"
)
_MAY_HAVE_DATE = re.compile(r"[0-9](?:[-/.][0-9]+[-/.][0-9]|月[0-9])")
_MAY_HAVE_MONTH = re.compile("[JFMASOND](?:an|eb|ar|pr|ay|un|ul|ug|ep|ct|ov|ec)")
_ON = re.compile(r"\b[Oo]n (?:the )?$")
_COUNTS_DAYS = re.compile(
    r"how (?:old|long|many (?:more )?(?:days|weeks|months|years))"
    r"|(?:what|which) (?:date|day|year)|(?:多少|几|哪一?)(?:天|岁|年|月)|[到至]",
    re.I,
)
_TIME = re.compile(
    r"(?<![0-9:.])([01]?[0-9]|2[0-4])[:：]([0-5][0-9])(?::([0-5][0-9]))?(?![0-9]|[:：.][0-9])"
)
_AFTER_TIME = re.compile(
    r" ?(?:[ap]\.? ?m\b|o['’]clock|in the (?:morning|afternoon|evening))", re.I
)
_ABOUT_TIME = re.compile(
    r"\b(?:(?:at|from|until|till|by|before|after|since) [0-9]+:|time|clock|hours?|minutes?)"
    r"|[上中下]午|[早晚]上|早晨|时间|出发|小时|分钟",
    re.I,
)
_ABOUT_RATIOS = re.compile(r"\b(?:ratio|proportion|scale|odds|score)|比[是为例值]|之比", re.I)
_MIXES = re.compile(
    r"\b(?:mix|blend|dilut|concentrat|thinn|shar[ei]|split|divid|maps?\b|model|drawn|parts\b)"
    r"|按|配[制成]|稀释|勾兑|混合",
    re.I,
)
_DURATION = re.compile(r"(?i)\b(?:hours?|minutes?|what time|how long (?:did|does|will))\b")
_SCHEDULES = re.compile(
    r"\b(?:start|beg[aiu]n|finish|end(?:s|ed)?\b|stop|until|till|clock|from [0-9]+:)"
    r"|[上中下]午|[早晚]上|早晨|开始|出发|[到至]|按时",
    re.I,
)


def dates(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of dates, unless the problem may count days or years from them."""
    if "On " in text:
        yield from (match.span(1) for match in _WITHOUT_YEAR.finditer(text))
    if not (_MAY_HAVE_DATE.search(text) or _MAY_HAVE_MONTH.search(text)):
        return
    if _COUNTS_DAYS.search(text):
        return
    yield from (match.span() for match in _IN_DIGITS.finditer(text))
    for date in _IN_WORDS.finditer(text):
        # "He gives April 5" and "In May 5 people came" have no date.
        is_introduced = _ON.search(text, max(0, date.start() - 8), date.start())
        if is_introduced or re.search(f"{_YEAR}年|{_ORDINAL}.*{_YEAR}|, {_YEAR}", date[0]):
            yield date.span()


def with_ratio_signs(text: str) -> str:
    """Put ∶ for the colon in "mixed at 1:20", so that this is not read as a time of day."""
    if not ((":" in text or "：" in text) and _MIXES.search(text)) or _DURATION.search(text):
        return text

    def respelled(time: re.Match[str]) -> str:
        before = re.split(r"[.?!] |[。．？；]", text[: time.start()])[-1]
        is_mixed = _MIXES.search(before) or re.match(
            " ?(?:mix|dilut|的比|配|稀释)", text[time.end() :]
        )
        is_time = _SCHEDULES.search(before) or _AFTER_TIME.match(text, time.end())
        is_ratio = is_mixed and not (is_time or time[2].startswith("0"))
        return re.sub("[:：]", "∶", time[0]) if is_ratio else time[0]

    return _TIME.sub(respelled, text)


def clock_times(text: str) -> Iterator[Quantity]:
    """Yield each time as the hours on its clock: 8:30 is 8.5."""
    if ":" not in text and "：" not in text:
        return
    matches = list(_TIME.finditer(text))
    are_times = matches and _ABOUT_TIME.search(text) and not _ABOUT_RATIOS.search(text)
    for match in matches:
        hours, minutes, seconds = (int(part or 0) for part in match.groups())
        if are_times or match[2].startswith("0") or _AFTER_TIME.match(text, match.end()):
            yield Quantity(hours + Fraction(minutes, 60) + Fraction(seconds, 3600), *match.span())
