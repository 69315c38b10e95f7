"""Reads an answer as it is written, and compares answers."""

import re
from contextlib import suppress
from fractions import Fraction

from usm.data.problem import Problem
from usm.equations.tree import evaluate
from usm.equations.written import parse_equation
from usm.errors import DataError, EquationError

TOLERANCE = Fraction(1, 10_000)

_PLAIN = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_NO_PLAIN_NUMBER = re.compile(r"[√π²³](?<![a-z][²³])|\b[0-9]{1,2}:[0-5][0-9]\b")  # or a time of day
_WITH_POINT = re.compile(r"(?<![0-9,.])[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9,.])")
_WITH_COMMA = re.compile(r"(?<![0-9,.])([0-9]+(?:\.[0-9]{3})*),([0-9]+)(?![0-9,.])")


def same_answer(first: Fraction, second: Fraction) -> bool:
    return first == second or abs(first - second) < TOLERANCE


def parse_answer(written: str, expected: Fraction | None, *, commas_in_doubt: bool) -> Fraction:
    """Return the value of `7`, `((7)/(15))`, `40%`, `13 (pens)` or `seven`.

    A comma that may be a decimal one is settled by `expected`, the equation's value, or refused.
    `commas_in_doubt` puts `1,250` and `1.250` in doubt too: files with semicolons often have
    decimal commas, and points between thousands.
    """
    if commas_in_doubt and (point := _WITH_POINT.search(written)):
        whole = point[0].replace(".", "")
        if expected is None:
            raise DataError(f"its point may group thousands; write {whole} or {point[0]}0")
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
    raise DataError("it may have a decimal comma; write decimals with a point")


def _value(written: str) -> Fraction:
    if not _NO_PLAIN_NUMBER.search(written):
        values = Problem.from_text(written).values
        if len(values) == 1:
            return values[0]
        with suppress(EquationError):
            return evaluate(parse_equation(written).expression)
    raise DataError("it is not one number")
