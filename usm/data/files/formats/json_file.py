"""JSON as an array, as lines, or as pretty-printed objects one after another."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from usm.data.files.columns import Columns
from usm.data.files.formats.chat import is_chat
from usm.data.files.formats.frames import frame_rows
from usm.data.files.formats.records import OnDemand, RawRow, RawTable
from usm.errors import DataError

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,]*")
_FAULTS = (ValueError, RecursionError)


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:\{\s*["}]|\[\s*(?:[{\]"]|\[\s*["0-9]))', text))


def read_json(text: str, columns: Columns) -> RawTable:
    try:
        document = _DECODER.decode(text)
    except _FAULTS as error:
        if re.search(r"\A\s*\[|^\[", text, re.M):  # a broken array cannot be read row by row
            raise DataError(f"it is not valid JSON ({error}). Mend it there") from error
        return _from_sequence(text)
    if (frame := frame_rows(document, columns)) is not None:
        return frame
    items = _unwrap(document, columns)
    return RawTable([_record(number, item) for number, item in enumerate(items, start=1)])


def _unwrap(document: Any, columns: Columns) -> list[Any]:
    """Find the list of problems inside wrappers such as `{"data": [...]}`."""
    while isinstance(document, dict) and not columns.recognised(list(document)):
        if is_chat(document):
            break
        inner = [value for value in document.values() if isinstance(value, list | dict)]
        if len(inner) != 1:
            is_keyed_by_id = all(isinstance(value, dict) for value in document.values())
            return inner if is_keyed_by_id else [document]
        document = inner[0]
    return document if isinstance(document, list) else [document]


def _record(number: int, item: Any) -> RawRow:
    if isinstance(item, str):
        return RawRow(number, {"text": item})
    if not isinstance(item, dict):
        return RawRow(number, {}, fault="it is not a JSON object", raw=str(item))
    return RawRow(number, item)


def _from_sequence(text: str) -> RawTable:
    """JSON Lines rows are numbered by line; objects that span lines, by their place."""
    lines = text.split("\n")
    opening = [bool(re.match(r'\s*\{\s*"', line)) for line in lines if line.strip()]
    if sum(opening) >= len(opening) / 2:
        return RawTable(OnDemand(partial(_one_a_line, lines)))
    records: list[RawRow] = []
    for chunk in re.split(r"(?m)^(?=\{)", text):
        records += _decode_all(chunk, len(records) + 1, 1)
    return RawTable(records)


def _one_a_line(lines: list[str]) -> Iterator[RawRow]:
    for number, line in enumerate(lines, start=1):
        yield from _decode_all(line, number, 0)


def _decode_all(chunk: str, number: int, step: int) -> Iterator[RawRow]:
    position = 0
    while (gap := _BETWEEN.match(chunk, position)) and gap.end() < len(chunk):
        try:
            item, position = _DECODER.raw_decode(chunk, gap.end())
        except _FAULTS as error:
            fault = f"it is not valid JSON ({getattr(error, 'msg', error)})"
            yield RawRow(number, {}, fault=fault, raw=chunk[gap.end() :].strip())
            return
        yield _record(number, item)
        number += step
