"""Turns a cell of any type into text, and catches what a spreadsheet has silently changed."""

import datetime
import math
import re
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from usm.data.files.formats.records import Formula, is_list_of
from usm.errors import DataError

_NOTHING = frozenset(["", "-", "–", "—", "?", "n/a", "na", "nan", "none", "null", "#n/a"])
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    r"(?:(?:19|20)[0-9]{2}(?:-[01][0-9]-[0-3][0-9]|/[01]?[0-9]/[0-3]?[0-9])"
    r"|[0-3]?[0-9]([./-])[0-3]?[0-9]\1(?:19|20)[0-9]{2}"
    r"|0[1-9]/[0-3][0-9]/[0-9]{2})(?:[ T][0-9:.]+)?"
    rf"|[0-9]{{1,2}}\.?[- ]{_MONTH}(?:[- ][0-9]{{2,4}})?(?<![a-z]{{4}})|{_MONTH}[- ][0-9]{{1,4}}"
    r"|[0-9]{1,2}月[0-9]{1,2}日|[0-9]{1,2}:[0-9]{2}:00",
    re.I,
)
BECAME_DATE = (
    "a spreadsheet turned it into a date or time; format the column as text and type it again"
)


def cell_text(cell: Any) -> str:
    """Return what the cell shows. A whole number has no `.0`, whichever format stored it."""
    if isinstance(cell, Formula):
        return cell_text(cell.text if cell.value is None else cell.value)
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and math.isfinite(cell):
        return format(Decimal(repr(cell)).normalize(), "f")
    return str(cell).strip()


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def with_table(text: str, table: Any) -> str:
    """Put a table before a problem's text. It may be written out, or be lists or records."""
    if isinstance(table, dict):
        columns = (cells if isinstance(cells, list) else [cells] for cells in table.values())
        table = [list(table), *map(list, zip_longest(*columns))]
    elif is_list_of(table, dict):
        table = [list(table[0]), *(list(record.values()) for record in table)]
    if isinstance(table, list):
        rows = (row if isinstance(row, list) else [row] for row in table)
        table = "\n".join(" | ".join(map(cell_text, row)) for row in rows)
    written = cell_text(table)
    if not re.search(r"[\n\t|<]|[0-9][,;] ", written):
        return text  # only a table's name or number
    # Without a bar between them, cells of 3 and 1/2 would be one number.
    return re.sub(r"(?<=[0-9])(?=[\n\t]\s*-?[0-9])", " |", f"{written}\n{text}")


def quoted(cell: Any) -> str:
    """Show a cell in a message."""
    text = cell_text(cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def label_text(cell: Any) -> str:
    """Return an equation or answer cell as text, empty where it holds no label."""
    if cell is None:
        return ""
    if isinstance(cell, list):
        return "; ".join(filter(None, map(label_text, cell)))
    text = cell_text(cell)
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta) or is_date(text):
        raise DataError(BECAME_DATE)
    if text.lower() in _NOTHING:
        return ""
    if re.fullmatch(r"#[A-Z/0]+[!?]|#{3,}", text):
        raise DataError("it is a spreadsheet's error; format the column as text and type it again")
    return text.removeprefix("'")  # people type it to keep a spreadsheet from computing the cell


def equation_text(cell: Any) -> str:
    """Like `label_text`, but a sheet's `=8+5` gives that formula, and not its value 13."""
    is_arithmetic = isinstance(cell, Formula) and not re.search("[A-Za-z]", cell.text)
    return cell.text if is_arithmetic else label_text(cell)
