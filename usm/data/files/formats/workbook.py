"""XLSX workbooks. Every sheet that has a table of problems is read."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl

from usm.data.files.columns import Columns, NoProblemsError
from usm.data.files.formats.archives import Allowance
from usm.data.files.formats.headerless import read_headerless
from usm.data.files.formats.records import Formula, RawRow, RawTable
from usm.data.files.formats.table import (
    HEADER_SEARCH_ROWS,
    NOT_A_TABLE,
    find_header,
    is_blank,
    named_rows,
    title_notes,
)
from usm.errors import DataError

Sheet = list[tuple[int, tuple[Any, ...]]]


def read_workbook(content: bytes, columns: Columns) -> RawTable:
    try:
        sheets = _load(content)
    except DataError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        if "EntitiesForbidden" in repr(error) + repr(error.__cause__):
            raise DataError("it declares XML entities, which are refused") from error
        raise DataError(
            "it is not a readable XLSX workbook. Save it again as XLSX or CSV"
        ) from error
    records: list[RawRow] = []
    notes, skipped = [], []
    for name, rows in sheets.items():
        if found := find_header([cells for _, cells in rows[:HEADER_SEARCH_ROWS]], columns):
            _, header = found
            notes += title_notes([cell for _, row in rows[:header] for cell in row])
            records += named_rows(rows[header][1], rows[header + 1 :], name)
        elif rows:
            skipped.append(name)
    # Beside a sheet with a header, one without is more likely to hold instructions than problems.
    for name in [] if records else list(skipped):
        if table := read_headerless(sheets[name].copy, columns, name):
            notes += [f"sheet {name!r}: {note}" for note in table.notes]
            records += table.rows
            skipped.remove(name)
    if skipped and not records:
        first_row = sheets[skipped[0]][0][1]
        raise NoProblemsError(columns.missing_text([str(cell) for cell in first_row if cell]))
    notes += [f"sheet {name!r} has no text column and was not read" for name in skipped]
    return RawTable(records, notes)


def _load(content: bytes) -> dict[str, Sheet]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for folder, program in (("word/", "Word"), ("ppt/", "PowerPoint")):
            if any(name.startswith(folder) for name in archive.namelist()):
                raise DataError(f"it is a {program} document. {NOT_A_TABLE}")
        Allowance(len(content)).spend(sum(member.file_size for member in archive.infolist()))
    sheets = dict(_sheets(content, computed=False))
    if any(_is_formula(cell) for rows in sheets.values() for _, row in rows for cell in row):
        for name, computed in _sheets(content, computed=True):
            values = dict(computed)
            sheets[name] = [(at, _with_values(row, values.get(at, ()))) for at, row in sheets[name]]
    return sheets


def _sheets(content: bytes, *, computed: bool) -> Iterator[tuple[str, Sheet]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state wrong ones
            numbered = enumerate(sheet.iter_rows(values_only=True), start=1)
            yield sheet.title, [(at, row) for at, row in numbered if not all(map(is_blank, row))]
        book.close()


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith("=")


def _with_values(row: tuple[Any, ...], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        Formula(cell, values[place] if place < len(values) else None) if _is_formula(cell) else cell
        for place, cell in enumerate(row)
    )
