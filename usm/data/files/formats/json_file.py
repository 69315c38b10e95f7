"""JSON as an array, as lines, as one object after another, or as pandas and the hub write it."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from usm.data.files.columns import Columns, NoProblemsError
from usm.data.files.formats.chat import is_chat
from usm.data.files.formats.headerless import read_headerless
from usm.data.files.formats.records import OnDemand, RawRow, RawTable, is_list_of
from usm.data.files.formats.table import named_rows
from usm.errors import DataError

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,]*")
_FAULTS = (ValueError, RecursionError)
_CUT_SHORT = "the hub cut some of its cells short; download the data set's own file"


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:\{\s*["}]|\[\s*(?:[{\]"]|\[\s*["0-9]))', text))


def read_json(text: str, columns: Columns) -> RawTable:
    try:
        document = _DECODER.decode(text)
    except _FAULTS as error:
        if re.search(r"\A\s*\[|^\[", text, re.M):  # a broken array cannot be read row by row
            raise DataError(f"it is not valid JSON ({error}). Mend it there") from error
        return _from_sequence(text)
    if is_list_of(document, list):
        return _from_grid(document, columns)
    if isinstance(document, dict) and not is_chat(document):
        if isinstance(document.get("columns"), list) and is_list_of(document.get("data"), list):
            return _named(document["columns"], document["data"])
        if _is_hub_page(document):
            return _from_hub(document)
        if "schema" in document and is_list_of(document.get("data"), dict):
            return _numbered(document["data"])
        if (rows := _from_columns(document, columns)) is not None:
            return _numbered(rows)
    return _numbered(_unwrap(document, columns))


def _numbered(items: Iterable[Any]) -> RawTable:
    return RawTable([_record(number, item) for number, item in enumerate(items, start=1)])


def _named(header: list[Any], rows: list[list[Any]]) -> RawTable:
    return RawTable(list(named_rows(header, enumerate(rows, start=1))))


def _from_grid(rows: list[list[Any]], columns: Columns) -> RawTable:
    if columns.recognised(list(map(str, rows[0]))):
        return _named(rows[0], rows[1:])
    if table := read_headerless(lambda: enumerate(rows, start=1), columns):
        return table
    raise NoProblemsError(columns.missing_text([str(cell)[:40] for cell in rows[0]]))


def _is_hub_page(document: dict[str, Any]) -> bool:
    entries: Any = document.get("rows")
    return is_list_of(entries, dict) and all(isinstance(row.get("row"), dict) for row in entries)


def _from_hub(page: dict[str, Any]) -> RawTable:
    rows = [
        RawRow(number, entry["row"], fault=_CUT_SHORT if entry.get("truncated_cells") else None)
        for number, entry in enumerate(page["rows"], start=1)
    ]
    total = page.get("num_rows_total")
    if isinstance(total, int) and total > len(rows):
        return RawTable(rows, [f"it is a page of {len(rows):,} rows, out of {total:,}"])
    return RawTable(rows)


def _from_columns(document: dict[str, Any], columns: Columns) -> list[Any] | None:
    """Return the rows if each key is a column: a list of cells, or cells by their row's index."""
    text = columns.layout(document).text
    cells = document[text] if text else None
    if isinstance(cells, dict) and all(isinstance(column, dict) for column in document.values()):
        indexes = dict.fromkeys(index for column in document.values() for index in column)
        return [{name: column.get(index) for name, column in document.items()} for index in indexes]
    if isinstance(cells, list) and not any(isinstance(cell, dict) for cell in cells):
        lists = {name: column for name, column in document.items() if isinstance(column, list)}
        if len({len(column) for column in lists.values()}) > 1:
            raise DataError("its columns differ in length. Give each a cell for every row")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return cells if is_list_of(cells, dict) else None  # {"problems": [...]} holds rows already


def _unwrap(document: Any, columns: Columns) -> list[Any]:
    """Find the list of problems inside wrappers such as `{"data": [...]}`."""
    while isinstance(document, dict) and not (columns.layout(document).text or is_chat(document)):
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
