"""Reads an answer as it is written, and finds it among a question's options."""

import re
from fractions import Fraction
from functools import lru_cache

from usm.data.rows.answer_cell import read_number
from usm.data.rows.compound_cell import read_compound
from usm.data.text.decimal_marks import SETTING
from usm.data.text.decorations.options import AnswerOption, AnswerOptions
from usm.data.text.decorations.removal import tidy
from usm.data.text.problem import Problem
from usm.equations.answer import Answer, Compound, StatedAnswer, as_number, kind_of, same_answer
from usm.equations.numerals import in_ascii, rounding_tolerance
from usm.errors import DataError

MAX_CHARACTERS = 500

_PLAIN = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_WITH_POINT = re.compile(r"(?<![0-9,.])[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9,.])")
_WITH_COMMA = re.compile(r"(?<![0-9,.])([0-9]+(?:\.[0-9]{3})*),([0-9]+)(?![0-9,.])")
# These cells have no word, so they mean the same beside any problem.
_WORDLESS = re.compile(r"[-0-9./()%]+")
_MAY_BE_COMPOUND = re.compile(r"[0-9]\.?[^0-9.][^0-9]*[0-9]|[ap]\.?m\b|o.clock|[时点]| and ", re.I)
_MONEY = r"(?:[$€£¥￥₹] ?)?"
_AMOUNT = rf"{_MONEY}[0-9][0-9,.]*(?<![,.])(?: ?[%€])?"
_ACCOUNTING = re.compile(rf"{_MONEY}\( ?({_AMOUNT}) ?\)|({_AMOUNT})-")


def value_of(written: str) -> Fraction | Compound | None:
    """Return the value of an option or an answer that stands alone, if it has one."""
    try:
        return parse_answer(written, None, commas_in_doubt=False)
    except DataError:
        return None


def are_all_read(options: AnswerOptions) -> bool:
    return all(value_of(option.text) is not None for option in options)


def matching_option(
    options: AnswerOptions, answer: Answer, problem: Problem | None = None
) -> AnswerOption | None:
    """Return the option that is this value, else the nearest that is this value rounded.

    An option of `30%` is also met by 30, which is what an equation for a percentage may give.
    `problem` shows the answer's unit, so that `5¢` is not met by five dollars.
    """
    value, matches = as_number(answer), []
    like = None if isinstance(answer, Fraction) else answer
    has_dollars = problem is None or bool(re.search(r"(?i)\$|dollar", problem.text))
    for option in options:
        try:
            offer, tolerance = read_answer(option.text, like, problem, commas_in_doubt=False)
        except DataError:
            continue
        if value is None or (offered := as_number(offer)) is None:
            if same_answer(answer, offer):
                return option
            continue
        for rank, meant in enumerate([value, value / 100] if "%" in option.text else [value]):
            if same_answer(meant, offered, tolerance):
                is_other_unit = "$" in option.text and not has_dollars  # $75 beside 75¢
                matches.append((rank, abs(meant - offered), is_other_unit, option))
    return min(matches)[-1] if matches else None


def parse_answer(
    written: str, expected: Answer | None, *, commas_in_doubt: bool
) -> Fraction | Compound:
    """Return the value of an answer that is read without its problem."""
    return read_answer(written, expected, None, commas_in_doubt=commas_in_doubt).value


def read_answer(
    written: str, expected: Answer | None, problem: Problem | None, *, commas_in_doubt: bool
) -> StatedAnswer:
    """Read `7`, `((7)/(15))`, `40%`, `13 (pens)`, `seven`, `6 r 2` or `30, 10`.

    A comma that may be a decimal one is settled by `expected`, the equation's value, or refused.
    `commas_in_doubt` puts `1,250` and `1.250` in doubt too: files with semicolons often have
    decimal commas, and points between thousands.
    """

    def read(text: str) -> StatedAnswer:
        if _WORDLESS.fullmatch(text):
            return _read_wordless(text)
        return _read(text, expected, problem)

    if len(written) > MAX_CHARACTERS:
        raise DataError(
            "it is a long text with no final answer; end it with '#### ' and the number"
        )
    if not commas_in_doubt and _PLAIN.fullmatch(written):
        return _read_wordless(written)
    written = in_ascii(tidy(written))
    if amount := _ACCOUNTING.fullmatch(written):
        number = None if expected is None else as_number(expected)
        return _as_accountants_mean(amount[1] or amount[2], written, number, commas_in_doubt)
    if commas_in_doubt and (point := _WITH_POINT.search(written)):
        whole = point[0].replace(".", "")
        if expected is None:
            raise DataError(
                f"its point may group thousands; write {whole} or {point[0]}0, or set {SETTING}"
            )
        grouped = read(written.replace(point[0], whole))
        return grouped if same_answer(expected, grouped.value) else read(written)
    comma = _WITH_COMMA.search(written)
    if comma is None:
        return read(written)
    groups_thousands = re.fullmatch("[1-9][0-9]{0,2},[0-9]{3}", comma[0])
    as_decimal = written.replace(comma[0], f"{comma[1].replace('.', '')}.{comma[2]}")
    spellings = [written, as_decimal] if groups_thousands else [as_decimal]
    if expected is not None and kind_of(expected) == "several":
        spellings = [written.replace(",", ", ")] if written == comma[0] else spellings
    for spelling in spellings:
        if expected is not None and same_answer(expected, read(spelling).value):
            return read(spelling)
    if groups_thousands and not commas_in_doubt:
        return read(written)
    raise DataError(f"it may have a decimal comma; write decimals with a point, or set {SETTING}")


def _as_accountants_mean(
    amount: str, written: str, expected: Fraction | None, commas_in_doubt: bool
) -> StatedAnswer:
    """Read `($125.00)` and `12.5-` as negative. A bare `(125)` needs `expected` to decide."""
    size = expected and abs(expected)
    value, tolerance = read_answer(amount, size, None, commas_in_doubt=commas_in_doubt)
    assert isinstance(value, Fraction)
    if expected is not None and same_answer(abs(expected), value):
        return StatedAnswer(-value if expected < 0 else value, tolerance)
    if re.fullmatch(r"\( ?[0-9]+(?:\.[0-9]|\.[0-9]{3,})? ?\)", written):
        raise DataError(f"its brackets may make it negative; write {amount} or -{amount}")
    return StatedAnswer(-value, tolerance)


@lru_cache(maxsize=4096)
def _read_wordless(text: str) -> StatedAnswer:
    if _PLAIN.fullmatch(text):
        return StatedAnswer(Fraction(text), rounding_tolerance(text))
    return _read(text, None, None)


def _read(text: str, expected: Answer | None, problem: Problem | None) -> StatedAnswer:
    compound = _MAY_BE_COMPOUND.search(text) and read_compound(text, expected, problem)
    return compound or read_number(text, expected, problem)
