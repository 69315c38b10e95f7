"""Writes rows as JSON Lines, CSV or XLSX."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from usm.data.formats.records import Formula
from usm.data.reading import Row
from usm.equations.notation import to_text
from usm.equations.numerals import plain_number
from usm.equations.tree import fill
from usm.errors import UsmError
from usm.storage import Location

Table = Sequence[dict[str, Any]]

_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def canonical(row: Row) -> dict[str, Any]:
    assert row.problem is not None
    values = row.problem.values
    return {
        "id": row.id,
        "text": row.text,
        "quantities": [plain_number(value) for value in values],
        "equation": None if row.equation is None else to_text(fill(row.equation, values)),
        "answer": None if row.answer is None else plain_number(row.answer),
    }


def check_target(target: Location, source: Location, suffixes: Sequence[str] = ()) -> None:
    suffixes = suffixes or list(_ENCODERS)
    if target.suffix not in suffixes:
        raise UsmError(f"--out {target.name}: the name must end in {' or '.join(suffixes)}.")
    if target == source:
        raise UsmError(f"--out {target.name} would overwrite the input. Choose another name.")


def write_table(target: Location, rows: Table) -> None:
    """The format follows the name."""
    plain = [{name: _plain(cell) for name, cell in row.items()} for row in rows]
    target.write(_ENCODERS[target.suffix](plain))


def _plain(cell: Any) -> Any:
    if isinstance(cell, Formula):
        return cell.text if cell.value is None else cell.value
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _json_lines(rows: Table) -> bytes:
    lines = (json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)
    return "".join(lines).encode(errors="backslashreplace")


def _grid(rows: Table) -> list[list[Any]]:
    def flat(cell: Any) -> Any:
        is_nested = isinstance(cell, list | dict)
        return json.dumps(cell, ensure_ascii=False, default=str) if is_nested else cell

    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([flat(row.get(name)) for name in names] for row in rows)]


def _csv(rows: Table) -> bytes:
    def inert(cell: Any) -> Any:
        """A spreadsheet would run text that begins like a formula."""
        is_risky = isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?![0-9.]*$)", cell)
        return f"'{cell}" if is_risky else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in _grid(rows))
    # Without the mark, Excel reads UTF-8 in the local code page.
    return text.getvalue().encode(
        "ascii" if text.getvalue().isascii() else "utf-8-sig", "backslashreplace"
    )


def _workbook(rows: Table) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def inert(value: Any) -> Any:
        is_text = isinstance(value, str | bytes) or getattr(value, "tzinfo", None)
        if not is_text:
            return value
        cell = WriteOnlyCell(sheet, _ILLEGAL_IN_XML.sub("\ufffd", str(value)))
        cell.data_type = "s"  # never a formula
        return cell

    for row in _grid(rows):
        sheet.append([inert(value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


_ENCODERS: dict[str, Callable[[Table], bytes]] = {
    ".jsonl": _json_lines,
    ".csv": _csv,
    ".xlsx": _workbook,
}
