"""Reads the options that a row has in cells of their own."""

import json
import re
from contextlib import suppress
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.formats.records import is_list_of
from usm.data.text.decimal_marks import with_points
from usm.data.text.decorations.options import AnswerOption, AnswerOptions, listed_options
from usm.data.text.decorations.removal import without_markup
from usm.data.text.problem import MAX_CHARACTERS
from usm.data.text.reading_options import DecimalMark
from usm.errors import DataError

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
        return tuple(
            option for option in listed_options(list(map(plain, cell))) if option.text
        ), right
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
