"""A multiple-choice question's key may be an option's value, or its place from 0 or from 1."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from string import ascii_uppercase
from typing import get_args

from usm.data.rows.answers import option_value
from usm.data.text.decorations.options import AnswerOption, AnswerOptions
from usm.data.text.reading_options import KeysAre
from usm.equations.answer import Answer, same_answer
from usm.errors import DataError

SMALL_KEY = re.compile(r"\(?([0-9])(?:\)|\.0?)?")
SETTING = "--keys-are values, places_from_0 or places_from_1, or data.keys_are in a run"

_NAMED_PLACE = re.compile(r"(?i)(?:option|choice|answer|选项|#) ?_?([1-9])")
_MOST_MISFITS = 0.05  # of the rows: any bank has a few wrong keys


def settle_keys(rows: Iterable[tuple[str, AnswerOptions, Answer | None]]) -> KeysAre:
    """Decide whether a table's keys are values or places, or raise if the rows do not show it.

    Each row is a key, its options, and the value of its equation if it has one.
    """
    meant: dict[KeysAre, list[Answer | str | None]] = {kind: [] for kind in get_args(KeysAre)}
    small = 0
    for key, options, value in rows:
        if options and re.search("[0-9]", key) and not _NAMED_PLACE.fullmatch(key):
            small += _may_be_a_place(key, options)
            for kind, answers in meant.items():
                answers.append(_answer_under(kind, key, options, value))
    count = len(meant["values"])
    fitting = [kind for kind in meant if meant[kind].count(None) <= _MOST_MISFITS * count]
    if not small or (not fitting and small <= count / 2):
        return "values"
    if fitting and all(meant[kind] == meant[fitting[0]] for kind in fitting):
        return fitting[0]
    raise DataError(
        f"its answers may be the options' values, or their places from 0 or from 1. Say which: "
        f"{SETTING}"
    )


def keyed_option(key: str, options: AnswerOptions, keys_are: KeysAre) -> AnswerOption | None:
    """Return the option whose place the key gives, or None where it is no place."""
    if named := _NAMED_PLACE.fullmatch(key):
        key, keys_are = named[1], "places_from_1"
    if not (small := SMALL_KEY.fullmatch(key)):
        return None
    if keys_are != "values":
        if option := _at(options, int(small[1]) - (keys_are == "places_from_1")):
            return option
        raise DataError("the row has no option in that place")
    if _may_be_a_place(key, options) and Fraction(small[1]) not in map(option_value, options):
        raise DataError(f"it is no option's value, and may be its place; set {SETTING}")
    return None


def _may_be_a_place(key: str, options: AnswerOptions) -> bool:
    return bool((small := SMALL_KEY.fullmatch(key)) and int(small[1]) <= max(len(options), 4))


def _at(options: AnswerOptions, place: int) -> AnswerOption | None:
    """Find a lettered option by its letter, since empty options are left out of the list."""
    if place < 0:
        return None
    if options[0].label == "A":
        return next((option for option in options if option.label == ascii_uppercase[place]), None)
    return options[place] if place < len(options) else None


def _answer_under(
    kind: KeysAre, key: str, options: AnswerOptions, expected: Answer | None
) -> Answer | str | None:
    """Return the answer that the key gives if keys are of this kind, or None if it cannot be."""
    value: Answer | None = None
    if kind == "values":
        key_value = option_value(AnswerOption("", key))
        value = key_value if key_value in map(option_value, options) else None
    elif kind == "places_from_1" or options[0].label not in "1①":
        with suppress(DataError):
            option = keyed_option(key, options, kind)
            if option and (value := option_value(option)) is None:
                return option.text
    fits = value is not None and (expected is None or same_answer(value, expected))
    return value if fits else None
