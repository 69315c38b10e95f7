"""Reads an answer as it is written, and compares answers."""

import re
from contextlib import suppress
from fractions import Fraction
from typing import Any

from usm.data.text.decimal_marks import SETTING
from usm.data.text.decorations.options import AnswerOption, AnswerOptions
from usm.data.text.decorations.removal import tidy
from usm.data.text.quantities import find_quantities
from usm.equations.numerals import narrow
from usm.equations.tree import evaluate
from usm.equations.written import parse_equation
from usm.errors import DataError, EquationError

MAX_CHARACTERS = 500

_PLAIN = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_WITH_POINT = re.compile(r"(?<![0-9,.])[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9,.])")
_WITH_COMMA = re.compile(r"(?<![0-9,.])([0-9]+(?:\.[0-9]{3})*),([0-9]+)(?![0-9,.])")
_UNIT_IN_BRACKETS = re.compile(r"(?<=\S)\s*\((?![a-fi-kn-rt-z]\))[^\W\d][^()]*\)\.?$")
_MONEY = r"(?:[$€£¥￥₹] ?)?"
_AMOUNT = rf"{_MONEY}[0-9][0-9,.]*(?<![,.])(?: ?[%€])?"
_ACCOUNTING = re.compile(rf"{_MONEY}\( ?({_AMOUNT}) ?\)|({_AMOUNT}) ?[-−]")
_RANGE = "it is a bound or a range, not one number"
_NOT_NUMBERS = {
    "it has π, a root or a power that is no plain number; write its value": re.compile(
        r"[√π∞]|\\[a-z]|(?<![A-Za-z])(?:pi|sqrt|root)\b"
        r"|[²³](?<![a-z米][²³])|[0-9]!|[0-9] (?:squared|cubed)"
    ),
    _RANGE: re.compile(
        r"[<>≤≥≠±]|\b(?:(?:more|less|fewer|greater) than|at (?:least|most)|up to|between|not?|"
        r"or (?:more|less|fewer|so))\b|[大小多少]于|不|以[上下]"
        r"|[0-9] ?[-–~] ?[0-9.]+ [a-z]|[0-9]\+$",
        re.I,
    ),
    "it is a time of day, not a number": re.compile(
        r"\b[0-9]{1,2}:[0-5][0-9]\b|[0-9] ?(?:[ap]\.?m\b|o.clock)", re.I
    ),
}
# What may stand before the number: nothing, a currency, or words that lead up to a result.
_LEADS_TO_RESULT = re.compile(
    r"(?:^|[=:：≈~]|\b(?:answer|ans|is|are|was|were|be|has|have|had|about|approx|approximately|"
    r"around|exactly|only|(?:equal|get|need|cost|make|take|earn|weigh|save|spend|sell|buy|give|use|"
    r"fill|hold|owe)s?|pays?|paid"
    r"|made|spent|got|sold|took|bought|total(?: of)?|left with|needed)\b\.?"
    r"|[是有剩下为共要用约了需得答])"
    r"\s*(?:[$€£¥￥₹]|rs ?\.?|inr|usd|eur|gbp|us\$)?\s*\(?$",
    re.I,
)
_MINUS = re.compile(r"\bminus\s+|[负負]|(?<![\w)])- (?=[0-9])", re.I)
_NO_UNIT = re.compile(r"\s*[-+*/^=×÷](?![A-Za-z]{2}|[-=]?\s*$)|[a-fi-kn-rt-z]\b| [xyzn]\b")
_DECIMALS = re.compile(r"[^0-9]*[0-9,]*\.([0-9]*[1-9][0-9]*) ?(%?)[^0-9]*|[^0-9]*[0-9]+() ?(%)")


def same_answer(first: Fraction, second: Fraction) -> bool:
    return first == second or bool(are_near(first, second))


def are_near(first: Any, second: Any) -> Any:
    """Compare numbers or arrays: within 0.0001, as in published scores, and also within 1%."""
    gap = abs(first - second)
    return (10_000 * gap < 1) & (100 * gap <= abs(second))


def is_within(value: Fraction, answer: Fraction, tolerance: Fraction) -> bool:
    return abs(value - answer) <= tolerance or same_answer(value, answer)


def rounding_tolerance(written: str) -> Fraction:
    """Return half a unit in the last place of `2.55` or `33%`, and 0 for `7` or `2/3`."""
    match = _DECIMALS.fullmatch(written) if "." in written or "%" in written else None
    if match is None or re.search("illion|thousand|[万亿]", written):
        return Fraction(0)
    places = len(match[1] or "") + (2 if match[2] or match[4] else 0)
    return Fraction(1, 2 * 10**places)


def option_value(option: AnswerOption) -> Fraction | None:
    try:
        return parse_answer(option.text, None, commas_in_doubt=False)
    except DataError:
        return None


def are_all_read(options: AnswerOptions) -> bool:
    return all(option_value(option) is not None for option in options)


def matching_option(options: AnswerOptions, value: Fraction) -> AnswerOption | None:
    """Return the option that is this value, else the nearest that is this value rounded.

    An option of `30%` is also met by 30, which is what an equation for a percentage may give.
    """
    matches = []
    for option in options:
        if (offered := option_value(option)) is None:
            continue
        for rank, meant in enumerate([value, value / 100] if "%" in option.text else [value]):
            if is_within(meant, offered, rounding_tolerance(option.text)):
                matches.append((rank, abs(meant - offered), option))
    return min(matches)[2] if matches else None


def parse_answer(written: str, expected: Fraction | None, *, commas_in_doubt: bool) -> Fraction:
    """Return the value of `7`, `((7)/(15))`, `40%`, `13 (pens)` or `seven`.

    A comma that may be a decimal one is settled by `expected`, the equation's value, or refused.
    `commas_in_doubt` puts `1,250` and `1.250` in doubt too: files with semicolons often have
    decimal commas, and points between thousands.
    """
    if len(written) > MAX_CHARACTERS:
        raise DataError(
            "it is a long text with no final answer; end it with '#### ' and the number"
        )
    if amount := _ACCOUNTING.fullmatch(written):
        return _as_accountants_mean(amount[1] or amount[2], written, expected, commas_in_doubt)
    if commas_in_doubt and (point := _WITH_POINT.search(written)):
        whole = point[0].replace(".", "")
        if expected is None:
            raise DataError(
                f"its point may group thousands; write {whole} or {point[0]}0, or set {SETTING}"
            )
        grouped = _value(written.replace(point[0], whole))
        return grouped if same_answer(grouped, expected) else _value(written)
    if _PLAIN.fullmatch(written):
        return Fraction(written)
    comma = _WITH_COMMA.search(written)
    if comma is None:
        return _value(written)
    groups_thousands = re.fullmatch("[1-9][0-9]{0,2},[0-9]{3}", comma[0])
    as_decimal = written.replace(comma[0], f"{comma[1].replace('.', '')}.{comma[2]}")
    for reading in [written, as_decimal] if groups_thousands else [as_decimal]:
        if expected is not None and same_answer(_value(reading), expected):
            return _value(reading)
    if groups_thousands and not commas_in_doubt:
        return _value(written)
    raise DataError(f"it may have a decimal comma; write decimals with a point, or set {SETTING}")


def _as_accountants_mean(
    amount: str, written: str, expected: Fraction | None, commas_in_doubt: bool
) -> Fraction:
    """Read `($125.00)` and `12.5-` as negative. A bare `(125)` needs `expected` to decide."""
    value = parse_answer(amount, expected and abs(expected), commas_in_doubt=commas_in_doubt)
    if expected is not None and same_answer(abs(expected), value):
        return -value if expected < 0 else value
    if re.fullmatch(r"\( ?[0-9]+(?:\.[0-9]|\.[0-9]{3,})? ?\)", written):
        raise DataError(f"its brackets may make it negative; write {amount} or -{amount}")
    return -value


def _value(written: str) -> Fraction:
    text = _MINUS.sub("-", narrow(tidy(written)))
    for reason, pattern in _NOT_NUMBERS.items():
        if pattern.search(text):
            raise DataError(reason)
    if (ends := re.fullmatch("([0-9]+) ?[-–~] ?([0-9]+)", text)) and int(ends[1]) < int(ends[2]):
        raise DataError(_RANGE)
    text = _UNIT_IN_BRACKETS.sub("", text)
    quantities = find_quantities(text, chinese=bool(re.search("[\u4e00-\u9fff]", text)))
    if len(quantities) == 1:
        (only,) = quantities
        unit = re.sub(r"[a-z米] ?\^? ?[23]\b", "", text[only.end :])  # cm^2 has no second number
        is_unit = not (re.search("[0-9]", unit) or _NO_UNIT.match(text, only.end))
        if is_unit and _LEADS_TO_RESULT.search(text[: only.start]):
            return only.value
    with suppress(EquationError):
        equation = parse_equation(text)
        is_arithmetic = not re.search(r"[^\W\d]", text.partition("=")[2] or text) or (
            len(quantities) > 1 and not re.search(r"[^\W\d].*[0-9]", text.removeprefix("x="))
        )
        if is_arithmetic and equation.remainder is None:
            return evaluate(equation.expression) if equation.result is None else equation.result
    if len(quantities) == 1:
        raise DataError("the words around its number may change its meaning; give the number alone")
    raise DataError("it is not one number")
