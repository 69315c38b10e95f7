"""Reads a file of problems into rows. A row that cannot be used stays, with its reason."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from usm.data.alignment import align
from usm.data.answers import parse_answer, same_answer
from usm.data.cells import cell_text, equation_text, label_text
from usm.data.columns import Columns, Layout
from usm.data.formats.detection import read_records
from usm.data.formats.records import Record, Records
from usm.data.placeholders import Placeholders
from usm.data.problem import Problem
from usm.equations.tree import Expression, evaluate
from usm.equations.written import parse_equation
from usm.errors import DataError
from usm.storage import Location


@dataclass(slots=True)
class Row:
    """What could be read of one record.

    `equation` has slots, `value` is what it comes to, and `answer` is the stated answer or,
    failing that, `value`. A rejected row has a `reason`, and keeps whatever else was sound.
    """

    record: Record
    id: str
    text: str = ""
    problem: Problem | None = None
    equation: Expression | None = None
    value: Fraction | None = None
    answer: Fraction | None = None
    reason: str | None = None
    warning: str | None = None

    @property
    def place(self) -> str:
        sheet = f"sheet {self.record.sheet!r}, " if self.record.sheet else ""
        return f"{sheet}row {self.record.number}"

    @property
    def disagrees(self) -> bool:
        if self.value is None or self.answer is None:
            return False
        return not same_answer(self.value, self.answer)


@dataclass
class Dataset:
    source: str
    fingerprint: str
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


def read_dataset(
    source: str | os.PathLike[str], columns: Mapping[str, str] | None = None
) -> Dataset:
    """Read a file or URI. Raises `UsmError` only when the file as a whole is unreadable."""
    location = Location.of(source)
    return parse_dataset(location.read(), str(source), columns, location.suffix)


def parse_dataset(
    content: bytes, source: str, mapping: Mapping[str, str] | None = None, suffix: str = ""
) -> Dataset:
    columns = Columns(mapping)
    try:
        records = read_records(content, columns, suffix)
        layouts = [columns.layout(list(record.fields)) for record in records.rows]
        _check_columns(records, layouts, columns)
    except DataError as error:
        raise DataError(f"{source}: {error}.") from error
    rows = [
        _read_row(record, layout, place, records.commas_in_doubt)
        for place, (record, layout) in enumerate(zip(records.rows, layouts, strict=True), start=1)
    ]
    notes = [*records.notes, *dict.fromkeys(doubt for each in layouts for doubt in each.doubts)]
    if repeated := [id for id, count in Counter(row.id for row in rows).items() if count > 1]:
        notes.append(f"{len(repeated):,} ids occur more than once, such as {repeated[0]!r}")
    return Dataset(source, hashlib.sha256(content).hexdigest(), rows, notes)


def _check_columns(records: Records, layouts: list[Layout], columns: Columns) -> None:
    if not records.rows:
        raise DataError("it has no rows. Check that it is the right file")
    names = list(dict.fromkeys(name for record in records.rows for name in record.fields))
    if names and not any(layout.text for layout in layouts):
        raise DataError(columns.missing_text(names))
    records.notes += [f"it has no column named {name!r}" for name in columns.unmatched(names)]


def _read_row(record: Record, layout: Layout, place: int, commas_in_doubt: bool) -> Row:
    def cell(column: str | None) -> Any:
        return record.fields[column] if column else None

    row = Row(record, cell_text(cell(layout.id)) or str(place), reason=record.fault)
    row.text = f"{cell_text(cell(layout.body))} {cell_text(cell(layout.text))}".strip()
    if row.reason:
        return row
    try:
        if isinstance(cell(layout.text), list | dict | bool):
            raise DataError("the text is not a string")
        placeholders = Placeholders(row.text, cell(layout.numbers))
        row.problem = Problem.from_text(placeholders.text, row.id)
        row.text = row.problem.text
        _read_equation(row, row.problem, cell(layout.equation), placeholders)
    except DataError as error:
        row.reason = str(error)
    _read_answer(row, cell(layout.answer), commas_in_doubt)
    return row


def _read_equation(row: Row, problem: Problem, cell: Any, placeholders: Placeholders) -> None:
    try:
        if text := equation_text(cell):
            written = parse_equation(text)
            resolved = placeholders.resolve(written.expression, problem.quantities)
            row.value = evaluate(resolved, problem.values)
            row.equation = align(resolved, problem.quantities)
            row.answer = row.value if written.result is None else written.result
    except DataError as error:
        raise DataError(f"the equation {_quoted(cell)} cannot be read: {error}") from error


def _read_answer(row: Row, cell: Any, commas_in_doubt: bool) -> None:
    try:
        if text := label_text(cell):
            row.answer = parse_answer(text, row.value, commas_in_doubt=commas_in_doubt)
    except DataError as error:
        row.warning = f"the answer {_quoted(cell)} was not used: {error}"


def _quoted(cell: Any) -> str:
    text = cell_text(cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
