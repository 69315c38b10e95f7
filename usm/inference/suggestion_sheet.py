"""The sheet that `suggest` writes: filled in, it reads back as it stands."""

from collections.abc import Mapping, Sequence
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns
from usm.data.rows.answer_text import answer_cell
from usm.data.rows.row import Row
from usm.inference.decoding import Solution

REJECTED = "rejected because"

_LABELS = ("equation", "answer", "solution")


def labeling_sheet(
    picked: Sequence[tuple[Row, Solution]], mapping: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Return a row for each: our columns, with the user's names for their roles, then theirs."""
    columns, rows = Columns(mapping), [row for row, _ in picked]
    written = [_our_cells(row, solution, columns) for row, solution in picked]
    for optional in ("answer", REJECTED):
        if all(cells[optional] is None for cells in written):
            for cells in written:
                del cells[optional]
    sheet = [{mapping.get(name, name): cell for name, cell in cells.items()} for cells in written]
    taken = {name.casefold() for cells in sheet for name in cells} | {REJECTED}
    for name in dict.fromkeys(name for row in rows for name in row.record.fields):
        given = [row.record.fields.get(name) for row in rows]
        role = _role(name, columns)
        if role and all(
            cell_text(cell) in ("", cell_text(cells.get(role)))
            for cell, cells in zip(given, written, strict=True)
        ):
            continue  # our column for that role says the same
        # Under its own name, it might be read back in place of ours.
        while name.casefold() in taken or _role(name, columns):
            name = f"given_{name}"
        taken.add(name.casefold())
        for cells, cell in zip(sheet, given, strict=True):
            cells[name] = cell
    return sheet


def _our_cells(row: Row, solution: Solution, columns: Columns) -> dict[str, Any]:
    fields = row.record.fields
    roles = columns.layout(list(fields)).roles
    had_label = any(cell_text(fields[name]) for name, role in roles.items() if role in _LABELS)
    return {
        "id": row.id,
        "text": row.text,
        "equation": None,
        "guess": solution.equation,
        "guess_answer": answer_cell(solution.exact[1]) if solution.exact else None,
        "confidence": solution.confidence,
        "answer": answer_cell(row.answer),
        REJECTED: (row.reason or row.warning) if had_label else None,
    }


def _role(name: str, columns: Columns) -> str | None:
    return columns.layout([name]).roles.get(name)
