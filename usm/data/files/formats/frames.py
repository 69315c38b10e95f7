"""Tables as pandas and the Hugging Face hub write them in JSON."""

from itertools import starmap
from typing import Any

from usm.data.files.columns import Columns, NoProblemsError
from usm.data.files.formats.chat import is_chat
from usm.data.files.formats.headerless import NO_HEADER, infer_header
from usm.data.files.formats.records import RawRow, RawTable, is_list_of
from usm.data.files.formats.table import HEADER_SEARCH_ROWS, cell_namer
from usm.errors import DataError

_CUT_SHORT = "the hub cut some of its cells short; download the data set's own file"


def frame_rows(document: Any, columns: Columns) -> RawTable | None:
    """Return the rows of a JSON document that is laid out as a table, or else None."""
    if is_list_of(document, list):
        return _from_grid(document, columns)
    if not isinstance(document, dict) or is_chat(document):
        return None
    if isinstance(document.get("columns"), list) and is_list_of(document.get("data"), list):
        return _named(document["columns"], document["data"])
    entries: Any = document.get("rows")
    if is_list_of(entries, dict) and all(isinstance(entry.get("row"), dict) for entry in entries):
        return _from_hub(document)
    if "schema" in document and is_list_of(document.get("data"), dict):
        return _numbered(document["data"])
    return _from_columns(document, columns)


def _numbered(rows: list[dict[str, Any]]) -> RawTable:
    return RawTable(list(starmap(RawRow, enumerate(rows, start=1))))


def _named(header: list[Any], rows: list[list[Any]]) -> RawTable:
    return RawTable(list(filter(None, starmap(cell_namer(header), enumerate(rows, start=1)))))


def _from_grid(rows: list[list[Any]], columns: Columns) -> RawTable:
    if columns.recognised(list(map(str, rows[0]))):
        return _named(rows[0], rows[1:])
    header = infer_header(rows[:HEADER_SEARCH_ROWS], columns, is_table=True)
    if header is None:
        raise NoProblemsError(columns.missing_text([str(cell)[:40] for cell in rows[0]]))
    return RawTable(_named(header, rows).rows, [NO_HEADER])


def _from_hub(page: dict[str, Any]) -> RawTable:
    rows = [
        RawRow(number, entry["row"], fault=_CUT_SHORT if entry.get("truncated_cells") else None)
        for number, entry in enumerate(page["rows"], start=1)
    ]
    total = page.get("num_rows_total")
    if isinstance(total, int) and total > len(rows):
        return RawTable(rows, [f"it is a page of {len(rows):,} rows, out of {total:,}"])
    return RawTable(rows)


def _from_columns(document: dict[str, Any], columns: Columns) -> RawTable | None:
    """Each key is a column: a list of cells, or cells by their row's index."""
    text = columns.layout(document).text
    cells = document[text] if text else None
    if isinstance(cells, dict) and all(isinstance(column, dict) for column in document.values()):
        indexes = dict.fromkeys(index for column in document.values() for index in column)
        return _numbered(
            [{name: column.get(index) for name, column in document.items()} for index in indexes]
        )
    if isinstance(cells, list) and not any(isinstance(cell, dict) for cell in cells):
        lists = {name: column for name, column in document.items() if isinstance(column, list)}
        if len({len(column) for column in lists.values()}) > 1:
            raise DataError("its columns differ in length. Give each a cell for every row")
        return _numbered(
            [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        )
    if is_list_of(cells, dict):  # {"problems": [...]} is a list of rows, not a column
        return _numbered(document[text or ""])
    return None
