"""Reads a file of problems into rows. A row that cannot be used stays, with its reason."""

from __future__ import annotations

import hashlib
import os
import random
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import count

from usm.credentials import without_credentials
from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns, Layout
from usm.data.files.formats.bundles import read_folder, read_tables
from usm.data.files.formats.records import Record
from usm.data.rows.first_pass import (
    SAMPLE_ROWS,
    find_keys,
    find_marks,
    rule_out_numbers,
    unused_labels,
)
from usm.data.rows.from_record import has_options, id_of, read_row
from usm.data.rows.labels import Marks
from usm.data.rows.option_keys import SMALL_KEY
from usm.data.rows.row import Row
from usm.data.text.reading_options import DEFAULT_READING, DecimalMark, ReadingOptions
from usm.errors import DataError
from usm.hashing import fingerprint
from usm.storage.location import Location


class Dataset:
    """A file of problems. Going through it reads the rows one by one, and keeps none.

    `content` is a file's bytes, or a folder's by name. Raises `DataError` at once if it is
    unreadable as a whole.
    """

    def __init__(
        self,
        content: bytes | Mapping[str, bytes],
        source: str,
        mapping: Mapping[str, str] | None = None,
        suffix: str = "",
        reading: ReadingOptions = DEFAULT_READING,
        remembered: Mapping[str, str] | None = None,
    ) -> None:
        self.source, self.fingerprint = source, _fingerprint(content)
        self.count = 0
        self.names: list[str] = []  # of its columns
        self.roles: dict[str, str] = {}  # by column
        self.sheets: set[str | None] = set()
        self.columns, self._reading = Columns(mapping, remembered), reading
        try:
            self._tables, self.notes = read_tables(
                content, f"file{suffix}", self.columns, reading.encoding
            )
            self.notes += [note for table in self._tables.values() for note in table.notes]
            for table in self._tables.values():
                rule_out_numbers(table, self.columns)
            self._with_small_keys: set[str | None] = set()
            self.notes += self._survey()
            self._marks = {name: self._marks_of(name) for name in self._tables}
        except DataError as error:
            raise DataError(f"{source}: {error}.") from error
        self.notes += [
            f"{f'file {name!r}' if name else 'it'} has decimal commas, so 1.250 is read as 1250. "
            "If not: --decimal-mark point, or data.decimal_mark=point in a run"
            for name, marks in self._marks.items()
            if marks.decimal and not reading.decimal_mark
        ]
        self.notes += [
            f"{f'in file {name!r}, the' if name else 'its'} answers are read as the options' "
            f"{marks.keys_are.replace('_', ' ')}"
            for name, marks in self._marks.items()
            if marks.keys_are != "values"
        ]

    def __iter__(self) -> Iterator[Row]:
        if "rows" in vars(self):  # already read and kept
            yield from self.rows
        else:
            yield from self._read(range(1, self.count + 1))

    def sample(self, size: int) -> list[Row]:
        """Read only so many rows, the same random ones each time."""
        places = random.Random(0).sample(range(1, self.count + 1), min(size, self.count))
        return list(self._read(set(places)))

    def _read(self, wanted: Container[int]) -> Iterator[Row]:
        places = count(1)
        for name, table in self._tables.items():
            marks = self._marks[name]
            reading = replace(self._reading, decimal_mark=marks.decimal)
            for record in table.rows:
                if (place := next(places)) in wanted:
                    layout = self.columns.layout(list(record.fields))
                    yield read_row(record, layout, place, reading, marks)

    @cached_property
    def rows(self) -> list[Row]:
        return list(self)

    @cached_property
    def has_options(self) -> bool:
        return any(
            has_options(record, self.columns.layout(list(record.fields)), self._reading)
            for table in self._tables.values()
            for record in table.rows
        )

    def decimal_mark(self, row: Row) -> DecimalMark | None:
        return self._marks[row.record.file].decimal

    @property
    def encoding(self) -> str | None:
        """The encoding that its text was read in; several, if its files differ."""
        used = dict.fromkeys(table.encoding for table in self._tables.values())
        return ", ".join(filter(None, used)) or None

    def _marks_of(self, name: str | None) -> Marks:
        table, reading = self._tables[name], self._reading
        marks = find_marks(table, self.columns, reading.decimal_mark)
        if name not in self._with_small_keys:
            return marks
        keys_are = reading.keys_are or find_keys(table, self.columns, reading, marks)
        return replace(marks, keys_are=keys_are)

    def _survey(self) -> list[str]:
        """Count the records and check their columns. Return what the user should know."""
        ids: Counter[str] = Counter()
        layouts: dict[tuple[str, ...], Layout] = {}
        sample: list[Record] = []
        for record in (record for table in self._tables.values() for record in table.rows):
            self.count += 1
            self.sheets.add(record.part)
            names = tuple(record.fields)
            if self.count <= SAMPLE_ROWS or (names not in layouts and len(layouts) < SAMPLE_ROWS):
                sample.append(record)
            layout = layouts[names] = self.columns.layout(names)
            ids[id_of(record, layout, self.count)] += 1
            is_small = layout.answer and SMALL_KEY.fullmatch(
                cell_text(record.fields[layout.answer])
            )
            if is_small and has_options(record, layout, self._reading):
                self._with_small_keys.add(record.file)
        if not self.count:
            raise DataError("it has no rows. Check that it is the right file")
        self.names = list(dict.fromkeys(name for names in layouts for name in names))
        if self.names and not any(layout.text for layout in layouts.values()):
            raise DataError(self.columns.missing_text(self.names))
        self.roles = {
            name: role for layout in layouts.values() for name, role in layout.roles.items()
        }
        notes = [f"it has no column named {name!r}" for name in self.columns.unmatched(self.names)]
        notes += dict.fromkeys(doubt for layout in layouts.values() for doubt in layout.doubts)
        if repeated := [id for id, uses in ids.items() if uses > 1]:
            notes.append(f"{len(repeated):,} ids occur more than once, such as {repeated[0]!r}")
        return notes + unused_labels(sample, layouts.values())


def read_dataset(
    source: str | os.PathLike[str],
    columns: Mapping[str, str] | None = None,
    reading: ReadingOptions = DEFAULT_READING,
    remembered: Mapping[str, str] | None = None,
) -> Dataset:
    """Open a file, archive or folder, by its path or URI."""
    location = Location.of(source)
    files = read_folder(location)
    suffixes = "".join(location.name.lower().partition(".")[1:])  # all of ".csv.gz"
    content = location.read() if files is None else files
    return Dataset(
        content, without_credentials(str(source)), columns, suffixes, reading, remembered
    )


def _fingerprint(content: bytes | Mapping[str, bytes]) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    return fingerprint({name: _fingerprint(member) for name, member in content.items()})
