"""Finds a table's header and names its cells. CSV files and workbooks share this."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from usm.data.files.columns import Columns
from usm.data.files.formats.records import RawRow

HEADER_SEARCH_ROWS = 50
NOT_A_TABLE = "Put the problems in a spreadsheet, one a row"


def find_header(rows: Sequence[Sequence[Any]], columns: Columns) -> tuple[int, int] | None:
    """Return the header's count of known columns, and its index. Rows above it are titles."""
    scores = [columns.recognised([str(cell) for cell in row if cell]) for row in rows]
    best = max(scores, default=0)
    return (best, scores.index(best)) if best else None


def title_notes(above: Sequence[object]) -> list[str]:
    """Return a note for each text above the header that reads like a problem, not a title."""
    doubtful = [text for text in map(str, above) if re.search("[0-9].*[?？]", text[:1000])]
    return [f"{text[:60]!r} stands above the header and was not read" for text in doubtful]


def cell_namer(
    header: Sequence[Any], sheet: str | None = None
) -> Callable[[int, Sequence[Any]], RawRow | None]:
    """Return a function that makes a record of a numbered row, unless the row is blank."""
    width = max(len(header), 1)
    names = _distinct_names(header, width)

    def name_cells(number: int, cells: Sequence[Any]) -> RawRow | None:
        filled = [place for place, cell in enumerate(cells) if not is_blank(cell)]
        if not filled:
            return None
        fault = None
        if filled[-1] >= width and sheet is None:
            fault = "it has more cells than the header; put quotes around a cell with a comma in it"
        elif list(cells) == list(header):
            fault = "it repeats the header"
        row_names = names if filled[-1] < width else _distinct_names(header, filled[-1] + 1)
        padded = [*cells, *[None] * (width - len(cells))]
        fields = {
            name: cell
            for name, cell in zip(row_names, padded, strict=False)
            if not (name.startswith("column ") and is_blank(cell))
        }
        raw = ",".join(map(str, cells)) if fault else None
        return RawRow(number, fields, sheet, fault, raw=raw)

    return name_cells


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _distinct_names(header: Sequence[Any], width: int) -> list[str]:
    names: dict[str, None] = {}
    for place in range(width):
        cell = header[place] if place < len(header) else None
        name = f"column {place + 1}" if is_blank(cell) else str(cell).strip()
        names[f"{name} (column {place + 1})" if name in names else name] = None
    return list(names)
