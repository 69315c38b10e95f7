"""Gives its value to an answer cell that is more than one number, such as `6 r 2` or `2:3`."""

import re
from fractions import Fraction
from typing import NamedTuple

from usm.data.rows.answer_grammar import parse_cell
from usm.data.text.asked import (
    asks_for_ratio,
    asks_for_time_of_day,
    may_ask_for_remainder,
    may_ask_for_several,
    question_names_ratio,
)
from usm.data.text.problem import Problem
from usm.equations.answer import Answer, Compound, Solved, StatedAnswer, kind_of, ratio, same_answer
from usm.equations.numerals import rounding_tolerance
from usm.equations.units import factor_to_asked_unit, sizes_of
from usm.errors import DataError

_CLOCK = re.compile(
    r"(?P<at>at )?(?P<before>[上下中]午|[晚早]上)?(?P<hours>[01]?[0-9]|2[0-4])"
    r"(?:[:：](?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9]))?"
    r"|[时点](?:(?P<counted>[0-5][0-9]|[0-9](?=分))分?|(?P<half>半)|钟|整)?)?"
    r" ?(?P<after>[ap]\.?m\b|o.clock)?\.?",
    re.I,
)
_LISTING = re.compile(r"[,;，；、和&]|\band\b")
_DURATION = re.compile(r"[0-9]+(?:[:：][0-5][0-9]){1,2}(?![0-9:：])")
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)")
_COINS = re.compile("quarter|dime|nickel|penn")  # they are counted, not added up
_JOINING_SIGNS = {"REMAINDER", "PLUS_OR_MINUS", "OR"}


class _Part(NamedTuple):
    """A number of the cell, and what stands between it and the next: as text, and as terminals."""

    value: Fraction
    digits: str
    words: str
    signs: set[str]

    @property
    def tolerance(self) -> Fraction:
        return rounding_tolerance(self.digits)


def read_compound(
    text: str, expected: Answer | None, problem: Problem | None
) -> StatedAnswer | None:
    """Return None unless the cell is whole, and the question or the equation calls for its kind."""
    wanted = None if expected is None else kind_of(expected)
    if (clock := _CLOCK.fullmatch(text)) and not text.isdigit():
        is_time = wanted == "clock" or (problem and asks_for_time_of_day(problem))
        if is_time or clock["before"] or clock["after"] or (clock["at"] and clock["minutes"]):
            return StatedAnswer(_time_of_day(clock))
    if _DURATION.match(text) and not (wanted == "ratio" or (problem and asks_for_ratio(problem))):
        return None
    is_list = text.startswith("[")
    if bracketed := _BRACKETED.fullmatch(text):
        text = bracketed[1] or bracketed[2] or ""
    if not (parts := _parts(text)) or parts[-1].signs & {"COLON", *_JOINING_SIGNS}:
        return None
    values, joints = tuple(part.value for part in parts), {part.words for part in parts[:-1]}
    if joints <= {":", "：", "∶", "比"} or (
        joints == {"to"} and problem and question_names_ratio(problem)
    ):
        return StatedAnswer(ratio(values)) if min(values) > 0 else None
    if len(parts) == 2 and parts[0].signs == {"PLUS_OR_MINUS"}:
        return _with_tolerance(parts[0], parts[1], problem)
    if len(parts) == 2 and "REMAINDER" in parts[0].signs:
        is_meant = wanted == "remainder" or (problem and may_ask_for_remainder(problem))
        return StatedAnswer(Compound("remainder", values)) if is_meant else None
    if amount := _amount(parts, text, problem):
        return StatedAnswer(amount)
    has_names = len(re.findall(r"\b[a-z] ?=", text)) == len(parts)
    is_meant = wanted == "several" or isinstance(expected, Solved) or has_names
    if not _are_listed(parts, may_have_or=is_meant):
        return None
    is_asked = bool(problem and may_ask_for_several(problem))
    # Where several are asked for, 0.3 and 0.33 are two answers, but 1/2 and 0.5 are one.
    is_respelled = len(set(values)) == 1 < len({part.digits for part in parts})
    if not is_meant and (is_respelled or not is_asked) and (number := _one_number(parts)):
        return number
    listed = StatedAnswer(Compound("several", values), max(part.tolerance for part in parts))
    return listed if is_meant or is_asked or is_list else None


def _parts(text: str) -> list[_Part]:
    """Return none unless the cell parses, and no first words may change its meaning."""
    try:
        tree, numbers = parse_cell(text, None, start="compound")
    except DataError:
        return []
    lead, *items = (part.children for part in tree.children if not isinstance(part, str))
    if lead and lead[-1].type not in ("LINK", "EQUALS", "COLON"):
        return []
    parts = []
    for tokens in items:
        is_negative = tokens[0].type == "MINUS"
        number, *after = tokens[1:] if is_negative else tokens
        value = -numbers[number.start_pos] if is_negative else numbers[number.start_pos]
        words = text[number.end_pos : tokens[-1].end_pos].strip().lower()
        parts.append(_Part(value, number.value, words, {token.type for token in after}))
    return parts


def _are_listed(parts: list[_Part], *, may_have_or: bool) -> bool:
    if len({"MARKS" in part.signs for part in parts}) > 1:
        return False  # 13, 2 marks
    return all(
        (_LISTING.search(part.words) and not part.signs & _JOINING_SIGNS)
        or (may_have_or and "OR" in part.signs)
        for part in parts[:-1]
    )


def _one_number(parts: list[_Part]) -> StatedAnswer | None:
    """Return the most exact part, if the others only spell it otherwise: `1/3; 0.33`, `30%; 30`."""
    best = min(parts, key=lambda part: ("%" not in part.digits, part.tolerance))
    key = Compound("percentage", (best.value,)) if "%" in best.digits else best.value
    # 0.1 beside 1/15 is another number.
    gap = min(max(part.tolerance for part in parts), Fraction(1, 200))
    if all(same_answer(part.value, key) or abs(part.value - best.value) <= gap for part in parts):
        return StatedAnswer(best.value, best.tolerance)
    return None


def _with_tolerance(value: _Part, margin: _Part, problem: Problem | None) -> StatedAnswer | None:
    """The scale of `5 ± 1 dozen` and the sign of `30 ± 1%` may belong to one number or to both."""
    if margin.value < 0 or re.search(r"[^\W\d]|%", value.digits + margin.digits):
        return None
    factor = factor_to_asked_unit(margin.words, problem.text.lower() if problem else "")
    return StatedAnswer(Compound("within", (value.value * factor, margin.value * factor)))


def _time_of_day(match: re.Match[str]) -> Compound:
    minutes = 30 if match["half"] else int(match["minutes"] or match["counted"] or 0)
    seconds = 60 * minutes + int(match["seconds"] or 0)
    return Compound("clock", (int(match["hours"]) + Fraction(seconds, 3600),))


def _amount(parts: list[_Part], text: str, problem: Problem | None) -> Fraction | Compound | None:
    """`3 hours 15 minutes` is 195 if minutes are asked for. If no unit is, it is also 3.25."""
    units = [_LISTING.sub("", part.words).strip(" .") for part in parts]
    if text.startswith("$") and not units[0]:
        units[0] = "dollar"
    if not (sized := sizes_of(units)) or _COINS.search(text.lower()) or re.search("[;；]", text):
        return None
    amounts = [part.value * size for part, (_, size) in zip(parts, sized, strict=True)]
    # "2 hours, 120 minutes" says one thing twice. A smaller unit only counts what is left over.
    is_rest = (rest < size for rest, (_, size) in zip(amounts[1:], sized, strict=False))
    if min(amounts) < 0 or not all(is_rest) or parts[0].value.denominator > 1:
        return None
    in_units = tuple(sum(amounts, Fraction(0)) / size for _, size in sized)
    question = problem.text.lower() if problem else ""
    for (unit, _), value in zip(sized, in_units, strict=True):
        if (factor := factor_to_asked_unit(unit, question)) != 1:
            return value * factor
    return Compound("amount", in_units, text)
