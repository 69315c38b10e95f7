"""Writes rows as JSON Lines, CSV or XLSX."""

import codecs
import csv
import io
import json
import math
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import IO, Any

from usm.data.files.formats.records import Formula
from usm.data.rows.answer_text import answer_cell
from usm.data.rows.answers import matching_option
from usm.data.rows.row import Row
from usm.equations.notation import to_text
from usm.equations.numerals import plain_number
from usm.equations.tree import fill
from usm.errors import UsmError
from usm.storage.location import Location

Rows = Iterable[dict[str, Any]]

MOST_ROWS_IN_SHEET = 2**20 - 1
_MOST_CHARACTERS_IN_CELL = 2**15 - 1
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def unreserved_names(names: Collection[str], reserved: Collection[str]) -> dict[str, str]:
    """Return the name to write each of the user's columns under: `given_NAME` if NAME is ours."""
    taken, renamed = {name.casefold() for name in (*names, *reserved)}, {}
    for name in names:
        renamed[name] = name
        while name.casefold() in reserved and renamed[name].casefold() in taken:
            renamed[name] = f"given_{renamed[name]}"
        taken.add(renamed[name].casefold())
    return renamed


def canonical(row: Row) -> dict[str, Any]:
    assert row.problem is not None
    values, options = row.problem.values, row.problem.options
    cells: dict[str, Any] = {
        "id": row.id,
        "text": row.text,
        "quantities": [plain_number(value) for value in values],
        "equation": None if row.equation is None else to_text(fill(row.equation, values)),
        "answer": answer_cell(row.answer),
    }
    if options:
        chosen = None if row.answer is None else matching_option(options, row.answer, row.problem)
        cells |= {"options": dict(options), "option": chosen.label if chosen else None}
    return cells


def write_table(target: Location, rows: Sequence[dict[str, Any]]) -> None:
    write_rows(target, rows, list(dict.fromkeys(name for row in rows for name in row)))


def write_rows(target: Location, rows: Rows, names: Sequence[str]) -> None:
    """Write each row as it comes, in the format of the file's suffix. `names` are the columns."""
    plain = ({name: _plain(cell) for name, cell in row.items()} for row in rows)
    with target.writing() as stream:
        _ENCODERS[target.suffix](stream, plain, names)


def _plain(cell: Any) -> Any:
    if isinstance(cell, Formula):
        return cell.text if cell.value is None else cell.value
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _json_lines(stream: IO[bytes], rows: Rows, names: Sequence[str]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    stream.writelines(f"{encode(row)}\n".encode(errors="backslashreplace") for row in rows)


def _grid(rows: Rows, names: Sequence[str]) -> Iterator[list[Any]]:
    def flat(cell: Any) -> Any:
        is_nested = isinstance(cell, list | dict)
        return json.dumps(cell, ensure_ascii=False, default=str) if is_nested else cell

    yield list(names)
    yield from ([flat(row.get(name)) for name in names] for row in rows)


def write_csv(stream: IO[bytes], rows: Rows, names: Sequence[str]) -> None:
    def inert(cell: Any) -> Any:
        """A spreadsheet would run text that begins like a formula."""
        is_risky = isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?![0-9.]*$)", cell)
        return f"'{cell}" if is_risky else cell

    is_ascii = True
    with tempfile.TemporaryFile() as spool:
        writer = csv.writer(codecs.getwriter("utf-8")(spool, "backslashreplace"))
        for row in _grid(rows, names):
            is_ascii &= all(str(cell).isascii() for cell in row)
            writer.writerow(map(inert, row))
        # Without a byte-order mark, Excel reads UTF-8 in the local code page.
        stream.write(b"" if is_ascii else codecs.BOM_UTF8)
        spool.seek(0)
        shutil.copyfileobj(spool, stream)


def _workbook(stream: IO[bytes], rows: Rows, names: Sequence[str]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("problems")

    def inert(value: Any) -> Any:
        is_text = isinstance(value, str | bytes) or getattr(value, "tzinfo", None)
        if not is_text:
            return value
        if len(str(value)) > _MOST_CHARACTERS_IN_CELL:
            raise UsmError(
                f"A sheet cannot hold the cell {str(value)[:30]!r}... Write .csv or .jsonl."
            )
        cell = WriteOnlyCell(sheet, _ILLEGAL_IN_XML.sub("\ufffd", str(value)))
        cell.data_type = "s"  # never a formula
        return cell

    try:
        for row in _grid(rows, names):
            sheet.append([inert(value) for value in row])
    finally:
        sheet.close()  # or openpyxl complains when it is collected
    book.save(packed := io.BytesIO())  # a ZipFile whose write fails complains when it is collected
    stream.write(packed.getbuffer())


_ENCODERS = {".jsonl": _json_lines, ".csv": write_csv, ".xlsx": _workbook}
TABLE_SUFFIXES = tuple(_ENCODERS)
