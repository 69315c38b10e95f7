"""Reads the options that a row has in cells of their own, and finds the one that a key names.

A key may be an option's letter, its value, or its place from 0 or from 1.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from string import ascii_uppercase
from typing import Any, get_args

from usm.data.files.cells import cell_text
from usm.data.files.formats.records import is_list_of
from usm.data.rows.answers import value_of
from usm.data.text.decimal_marks import with_points
from usm.data.text.decorations.options import AnswerOption, AnswerOptions, listed_options
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import MAX_CHARACTERS
from usm.data.text.reading_options import DecimalMark, KeysAre
from usm.equations.answer import Answer, same_answer
from usm.errors import DataError

KeyedRow = tuple[str, AnswerOptions, Answer | None]
"""A row's key, its options, and the answer that its other labels give."""

SMALL_KEY = re.compile(r"\(?([0-9])(?:\)|\.0?)?")

_SETTING = "--keys-are values, places_from_0 or places_from_1, or data.keys_are in a run"
_NAMED_PLACE = re.compile(r"(?i)(?:option|choice|answer|选项|#) ?_?([1-9])")
_MOST_MISFITS = 0.05  # of the rows: any bank has a few wrong keys
_LETTER = re.compile(
    r"(?:(?:option|choice|选)\s*)?[(（\[]? ?([A-Z①-⑧]) ?(?:[)）\].:、]\s*(.*))?", re.I
)
_TEXT_FIELDS = re.compile("(?i)(?:option|choice|answer)?_?(?:text|content|body|value|)")
_RIGHT_FIELDS = re.compile("(?i)(?:is)?_?(?:correct|right)(?:_?answer)?")


def read_options(cell: Any, mark: DecimalMark | None) -> tuple[AnswerOptions, list[str]]:
    """Return the options, and the labels of those that are marked as right.

    The cell is a list of texts or of records, a mapping from letters, or `a ) 3 , b ) 4`.
    """
    if len(str(cell)) > MAX_CHARACTERS:
        raise DataError(f"the options are over the limit of {MAX_CHARACTERS:,} characters")

    def plain(item: Any) -> str:
        text = without_markup(cell_text(item)).strip()
        return with_points(text, mark) if isinstance(item, str) else text

    if isinstance(cell, str) and re.match(r"[\[\s]*\{", cell):  # as usm's own sheets hold them
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if is_list_of(cell, list) and all(len(item) == 1 for item in cell):
        cell = [item for (item,) in cell]
    right = []
    if is_list_of(cell, dict):
        records = [_from_record(record, place) for place, record in enumerate(cell)]
        cell = {label: text for label, text, _ in records}
        right = [label for label, _, is_right in records if is_right]
    if isinstance(cell, dict):
        labels, texts = cell.get("label"), cell.get("text")
        is_parallel = isinstance(labels, list) and isinstance(texts, list)
        pairs = zip(cell["label"], cell["text"], strict=False) if is_parallel else cell.items()
        return tuple(AnswerOption(str(label), plain(text)) for label, text in pairs), right
    if isinstance(cell, list):
        options = listed_options(list(map(plain, cell)))
        return tuple(option for option in options if option.text), right
    return listed_options(plain(cell)), right


def _from_record(record: dict[str, Any], place: int) -> tuple[str, Any, bool]:
    """Return an option's letter, its text, and whether it is marked as right."""
    fields = {name: cell for name, cell in record.items() if cell is not None}
    marks = [fields.pop(name) for name in list(fields) if _RIGHT_FIELDS.fullmatch(name)]
    letters = [name for name, cell in fields.items() if re.fullmatch("[A-Ha-h]", str(cell))]
    label = fields.pop(letters[0]) if letters else chr(ord("A") + place)
    texts = [name for name in fields if len(fields) == 1 or _TEXT_FIELDS.fullmatch(name)]
    if len(texts) > 1 and "value" in texts:  # beside a text, it is a form's code for the option
        texts.remove("value")
    if len(texts) != 1:
        raise DataError("its options are records without one plain text; name that field 'text'")
    return label, fields[texts[0]], any(str(mark).lower() in ("true", "1", "yes") for mark in marks)


def settle_keys(rows: Iterable[KeyedRow]) -> KeysAre:
    """Decide whether a table's keys are values or places, or raise if the rows do not show it."""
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
        f"{_SETTING}"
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
    if _may_be_a_place(key, options) and Fraction(small[1]) not in _values(options):
        raise DataError(f"it is no option's value, and may be its place; set {_SETTING}")
    return None


def lettered_option(key: str, options: AnswerOptions) -> AnswerOption | None:
    if not (options and (letter := _LETTER.fullmatch(key))):
        return None
    return next((option for option in options if option.label.upper() == letter[1].upper()), None)


def _values(options: AnswerOptions) -> Iterator[Answer | None]:
    return (value_of(option.text) for option in options)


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
        value = value_of(key) if value_of(key) in _values(options) else None
    elif kind == "places_from_1" or options[0].label not in "1①":
        with suppress(DataError):
            option = keyed_option(key, options, kind)
            if option and (value := value_of(option.text)) is None:
                return option.text
    fits = value is not None and (expected is None or same_answer(value, expected))
    return value if fits else None
