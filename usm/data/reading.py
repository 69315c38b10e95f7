"""Reads a file of problems into rows. A row that cannot be used stays, with its reason."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from usm.data.alignment import align
from usm.data.answers import parse_answer, same_answer
from usm.data.cells import cell_text, equation_text, label_text
from usm.data.columns import Columns, Layout
from usm.data.formats.detection import read_records
from usm.data.formats.records import Record
from usm.data.placeholders import Placeholders
from usm.data.problem import Problem
from usm.equations.tree import Expression, evaluate
from usm.equations.written import parse_equation
from usm.errors import DataError
from usm.storage.location import Location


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


class Dataset:
    """A file of problems. Going through it reads the rows one by one, and keeps none.

    Raises `DataError` at once if the file as a whole is unreadable.
    """

    def __init__(
        self,
        content: bytes,
        source: str,
        mapping: Mapping[str, str] | None = None,
        suffix: str = "",
    ) -> None:
        self.source, self.fingerprint = source, hashlib.sha256(content).hexdigest()
        self.count = 0
        self.names: list[str] = []  # of its columns
        self.sheets: set[str | None] = set()
        self._columns = Columns(mapping)
        try:
            self._records = read_records(content, self._columns, suffix)
            self.notes = [*self._records.notes, *self._survey()]
        except DataError as error:
            raise DataError(f"{source}: {error}.") from error

    def __iter__(self) -> Iterator[Row]:
        if "rows" in vars(self):  # already read and kept
            yield from self.rows
            return
        for place, record in enumerate(self._records.rows, start=1):
            layout = self._columns.layout(list(record.fields))
            yield _read_row(record, layout, place, self._records.commas_in_doubt)

    @cached_property
    def rows(self) -> list[Row]:
        return list(self)

    def _survey(self) -> list[str]:
        """Count the records and check their columns. Return what the user should know."""
        ids: Counter[str] = Counter()
        layouts: dict[tuple[str, ...], Layout] = {}
        for record in self._records.rows:
            self.count += 1
            self.sheets.add(record.sheet)
            layout = layouts[tuple(record.fields)] = self._columns.layout(list(record.fields))
            ids[_id_of(record, layout, self.count)] += 1
        if not self.count:
            raise DataError("it has no rows. Check that it is the right file")
        self.names = list(dict.fromkeys(name for names in layouts for name in names))
        if self.names and not any(layout.text for layout in layouts.values()):
            raise DataError(self._columns.missing_text(self.names))
        notes = [f"it has no column named {name!r}" for name in self._columns.unmatched(self.names)]
        notes += dict.fromkeys(doubt for each in layouts.values() for doubt in each.doubts)
        if repeated := [id for id, count in ids.items() if count > 1]:
            notes.append(f"{len(repeated):,} ids occur more than once, such as {repeated[0]!r}")
        return notes


def read_dataset(
    source: str | os.PathLike[str], columns: Mapping[str, str] | None = None
) -> Dataset:
    """Open a file or URI."""
    location = Location.of(source)
    return Dataset(location.read(), str(source), columns, location.suffix)


def _id_of(record: Record, layout: Layout, place: int) -> str:
    return (cell_text(record.fields[layout.id]) if layout.id else "") or str(place)


def _read_row(record: Record, layout: Layout, place: int, commas_in_doubt: bool) -> Row:
    def cell(column: str | None) -> Any:
        return record.fields[column] if column else None

    row = Row(record, _id_of(record, layout, place), reason=record.fault)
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
