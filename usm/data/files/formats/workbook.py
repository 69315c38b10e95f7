"""XLSX workbooks. Every sheet that has a table of problems is read."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import starmap
from typing import Any

import openpyxl

from usm.data.files.columns import Columns, NoProblemsError
from usm.data.files.formats.archives import Allowance
from usm.data.files.formats.headerless import NO_HEADER, infer_header
from usm.data.files.formats.records import Formula, RawRow, RawTable
from usm.data.files.formats.table import (
    HEADER_SEARCH_ROWS,
    NOT_A_TABLE,
    cell_namer,
    find_header,
    is_blank,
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
    read: list[RawRow] = []
    records = RawTable(read)
    skipped = []
    for name, rows in sheets.items():
        if found := find_header([cells for _, cells in rows[:HEADER_SEARCH_ROWS]], columns):
            _, header = found
            records.notes += title_notes([cell for _, row in rows[:header] for cell in row])
            read += filter(None, starmap(cell_namer(rows[header][1], name), rows[header + 1 :]))
        elif rows:
            skipped.append(name)
    # Beside a sheet with a header, one without is more likely to hold instructions than problems.
    for name in [] if read else list(skipped):
        sample = [cells for _, cells in sheets[name][:HEADER_SEARCH_ROWS]]
        if inferred := infer_header(sample, columns, is_table=True):
            records.notes.append(f"sheet {name!r}: {NO_HEADER}")
            read += filter(None, starmap(cell_namer(inferred, name), sheets[name]))
            skipped.remove(name)
    if skipped and not read:
        first_row = sheets[skipped[0]][0][1]
        raise NoProblemsError(columns.missing_text([str(cell) for cell in first_row if cell]))
    records.notes += [f"sheet {name!r} has no text column and was not read" for name in skipped]
    return records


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
