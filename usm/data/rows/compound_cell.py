"""Gives its value to an answer cell that is more than one number, such as `6 r 2` or `2:3`."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, cast

from usm.data.rows.answer_grammar import parse_cell
from usm.data.text.asked import (
    asks_for_ratio,
    asks_for_time_of_day,
    may_ask_for_remainder,
    may_ask_for_several,
    question_names_ratio,
)
from usm.data.text.problem import Problem
from usm.equations.answer import Answer, Compound, Solved, kind_of, ratio
from usm.equations.units import factor_to_asked_unit, sizes_of
from usm.errors import DataError

if TYPE_CHECKING:
    from lark import Token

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


class _Part(NamedTuple):
    """A number of the cell, its digits, and the words and signs between it and the next."""

    value: Fraction
    digits: str
    after: list[Token]
    words: str


class CompoundReading(NamedTuple):
    """`digits` are those of its numbers, where they may have been rounded.

    A list `may_be_one` answer in several spellings, which is a key even if no list is called for.
    """

    answer: Fraction | Compound
    digits: tuple[str, ...] = ()
    may_be_one: bool = False
    is_called_for: bool = True


def read_compound(
    text: str, expected: Answer | None, problem: Problem | None
) -> CompoundReading | None:
    """Return None unless the cell is whole, and the question or the equation calls for its kind."""
    wanted = None if expected is None else kind_of(expected)
    if (clock := _CLOCK.fullmatch(text)) and not text.isdigit():
        is_time = wanted == "clock" or (problem and asks_for_time_of_day(problem))
        if is_time or clock["before"] or clock["after"] or (clock["at"] and clock["minutes"]):
            return CompoundReading(_time_of_day(clock))
    if _DURATION.match(text) and not (wanted == "ratio" or (problem and asks_for_ratio(problem))):
        return None
    is_list = text.startswith("[")
    if bracketed := _BRACKETED.fullmatch(text):
        text = bracketed[1] or bracketed[2] or ""
    try:
        *earlier, last = parts = _parts(text)
    except DataError:
        return None
    values = tuple(part.value for part in parts)
    signs = [{token.type for token in part.after} for part in earlier]
    joints = [part.words for part in earlier]
    if {token.type for token in last.after} & {"COLON", "REMAINDER", "PLUS_OR_MINUS", "OR"}:
        return None
    if all(joint in (":", "：", "∶", "比") for joint in joints) or (
        set(joints) == {"to"} and problem and question_names_ratio(problem)
    ):
        return CompoundReading(ratio(values)) if min(values) > 0 else None
    if signs == [{"PLUS_OR_MINUS"}]:
        return _with_tolerance(earlier[0], last, problem)
    if len(signs) == 1 and "REMAINDER" in signs[0]:
        is_meant = wanted == "remainder" or (problem and may_ask_for_remainder(problem))
        return CompoundReading(Compound("remainder", values)) if is_meant else None
    if amount := _amount(parts, text, problem):
        return CompoundReading(amount)
    has_names = len(re.findall(r"\b[a-z] ?=", text)) == len(parts)
    is_meant = wanted == "several" or isinstance(expected, Solved) or has_names
    for sign, joint in zip(signs, joints, strict=True):
        is_listed = _LISTING.search(joint) and not sign & {"REMAINDER", "PLUS_OR_MINUS", "OR"}
        if not (is_listed or ("OR" in sign and is_meant)):
            return None
    if len({any(token.type == "MARKS" for token in part.after) for part in parts}) > 1:
        return None  # 13, 2 marks
    digits = tuple(part.digits for part in parts)
    is_asked = bool(problem and may_ask_for_several(problem))
    # Where several are asked for, 0.3 and 0.33 are two answers, but 1/2 and 0.5 are one.
    is_respelled = len(set(values)) == 1 < len(set(digits))
    may_be_one = not is_meant and (is_respelled or not is_asked)
    is_called_for = is_meant or is_asked or is_list
    return CompoundReading(Compound("several", values), digits, may_be_one, is_called_for)


def _with_tolerance(value: _Part, margin: _Part, problem: Problem | None) -> CompoundReading | None:
    """The scale of `5 ± 1 dozen` and the sign of `30 ± 1%` may belong to one number or to both."""
    if margin.value < 0 or re.search(r"[^\W\d]|%", value.digits + margin.digits):
        return None
    factor = factor_to_asked_unit(margin.words, problem.text.lower() if problem else "")
    return CompoundReading(Compound("within", (value.value * factor, margin.value * factor)))


def _parts(text: str) -> list[_Part]:
    tree, numbers = parse_cell(text, None, start="compound")
    lead, *items = (
        cast("list[Token]", part.children) for part in tree.children if not isinstance(part, str)
    )
    if lead and lead[-1].type not in ("LINK", "EQUALS", "COLON"):
        raise DataError("its first words may change its meaning")
    parts = []
    for tokens in items:
        place = [token.type for token in tokens].index("NUMBER")
        number, after = tokens[place], tokens[place + 1 :]
        sign = -1 if tokens[0].type == "MINUS" else 1
        words = text[number.end_pos : after[-1].end_pos].strip().lower() if after else ""
        digits = text[number.start_pos : number.end_pos]
        parts.append(_Part(sign * numbers[number.start_pos or 0], digits, after, words))
    return parts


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
