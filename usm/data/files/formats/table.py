"""Finds a table's header and names its cells. CSV, workbooks and JSON grids share this."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from usm.data.files.columns import Columns
from usm.data.files.formats.records import NumberedCells, RawRow

HEADER_SEARCH_ROWS = 50
NOT_A_TABLE = "Put the problems in a spreadsheet, one a row"
_OPEN_QUOTE = 'it has a stray quote; close it, or double a quote inside a cell ("")'


def find_header(rows: Sequence[Sequence[Any]], columns: Columns) -> tuple[int, int] | None:
    """Return the header's count of known columns, and its index. Rows above it are titles."""
    scores = [columns.recognised([str(cell) for cell in row if cell]) for row in rows]
    best = max(scores, default=0)
    return (best, scores.index(best)) if best else None


def title_notes(above: Sequence[object]) -> list[str]:
    """Return a note for each text above the header that reads like a problem, not a title."""
    doubtful = [text for text in map(str, above) if re.search("[0-9].*[?？]", text[:1000])]
    return [f"{text[:60]!r} stands above the header and was not read" for text in doubtful]


def named_rows(
    header: Sequence[Any], rows: Iterable[NumberedCells], sheet: str | None = None
) -> Iterator[RawRow]:
    """Make a record of each row that is not blank."""
    width = max(len(header), 1)
    names = _distinct_names(header, width)
    for number, cells in rows:
        if isinstance(cells, str):
            yield RawRow(number, {}, fault=_OPEN_QUOTE, raw=cells)
            continue
        filled = [place for place, cell in enumerate(cells) if not is_blank(cell)]
        if not filled:
            continue
        fault = None
        if filled[-1] >= width and sheet is None:
            fault = "it has more cells than the header; put quotes around a cell with a comma in it"
        elif list(cells) == list(header):
            fault = "it repeats the header"
        row_names = names if filled[-1] < width else _distinct_names(header, filled[-1] + 1)
        fields = {
            name: cell
            for name, cell in zip_longest(row_names, cells[: len(row_names)])
            if not (name.startswith("column ") and is_blank(cell))
        }
        raw = ",".join(map(str, cells)) if fault else None
        yield RawRow(number, fields, sheet, fault, raw=raw)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _distinct_names(header: Sequence[Any], width: int) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in zip_longest(range(1, width + 1), header):
        name = f"column {place}" if is_blank(cell) else str(cell).strip()
        names[f"{name} (column {place})" if name in names else name] = None
    return list(names)
