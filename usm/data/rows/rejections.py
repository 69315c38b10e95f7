"""Rows that could not be used: grouped by cause, and as a sheet to mend and read back."""

import re
from collections.abc import Iterable
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.formats.records import Formula
from usm.data.rows.dataset import Dataset
from usm.data.rows.from_record import text_of
from usm.data.rows.row import Row
from usm.data.rows.writing import unreserved_names
from usm.data.text.decimal_marks import label_with_points, with_points

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_PARTICULARS = re.compile(
    rf"(?P<label>(?:(?<=the equation)|(?<=the answer)|(?<=the question)) {_QUOTED})"
    rf"|(?P<aside> \([^()]*\))|{_QUOTED}|(?<=write )[0-9]+ or [0-9.]+|(?<=number)[0-9]+"
)
SHEET_COLUMNS = ("id", "text", "equation", "answer", "rejected because", "source", "place")


def cause_of(reason: str) -> str:
    """Return the reason without what is particular to its row."""
    return _PARTICULARS.sub(lambda part: "" if part["label"] or part["aside"] else "…", reason)


def by_cause(entries: Iterable[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """Group an audit's entries, the commonest cause first."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        groups.setdefault(entry["cause"], []).append(entry)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def sheet_row(row: Row, dataset: Dataset) -> dict[str, Any]:
    """Return the row's cells as they were written, under names that need no mapping.

    A row that could not be cut into cells is given whole and outside `text`, so it is rejected
    again unless it is mended. Decimal commas become points, since a few rows may be too little to
    show which mark their file had.
    """
    layout, source = dataset.columns.layout(row.record.fields), dataset.source
    fields, roles = row.record.fields, layout.roles
    if row.record.raw is not None:
        cells = {"as written": row.record.raw}
    else:
        names = unreserved_names(fields, SHEET_COLUMNS) | roles
        names |= {name: name for name in layout.option_columns}
        cells = {
            names[name]: cell.text if isinstance(cell, Formula) else cell
            for name, cell in fields.items()
            if roles.get(name) not in ("body", "text", "id")
        }
        cells["as written" if row.record.fault else "text"] = text_of(row.record, layout)
    for role in ("equation", "answer"):
        if isinstance(cells.get(role), list):  # a sheet has no lists
            cells[role] = "; ".join(map(cell_text, cells[role]))
    if dataset.decimal_mark(row) == "comma":
        for role in {"text", "equation", "answer", "solution", "options"} & set(cells):
            if isinstance(cells[role], str):
                rewrite = with_points if role == "text" else label_with_points
                cells[role] = rewrite(cells[role], "comma")
    where = {"id": row.id, "rejected because": row.reason, "source": source, "place": row.place}
    return dict.fromkeys(SHEET_COLUMNS) | cells | where
