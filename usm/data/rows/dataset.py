"""Reads a file of problems into rows. A row that cannot be used stays, with its reason."""

import hashlib
import os
import random
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TypeVar

from usm.credentials import without_credentials
from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns, Layout
from usm.data.files.formats.bundles import read_folder, read_tables
from usm.data.files.formats.records import RawRow, RawTable
from usm.data.rows.column_checks import Sample, rule_out_numbers, unused_labels
from usm.data.rows.from_record import has_options, id_of, read_row
from usm.data.rows.labels import Conventions
from usm.data.rows.option_cells import SMALL_KEY, KeyedRow, settle_keys
from usm.data.rows.row import Row
from usm.data.text.decimal_marks import MarkCounts
from usm.data.text.reading_options import DEFAULT_READING, DecimalMark, ReadingOptions
from usm.errors import DataError
from usm.hashing import fingerprint
from usm.storage.location import Location

Item = TypeVar("Item")

_SAMPLE_ROWS = 50


class Dataset:
    """A file of problems. Opening it surveys the records. Iterating reads rows, and keeps none.

    `content` is a file's bytes, or a folder's by name. Raises `DataError` at once if it is
    unreadable as a whole. `names` are its columns, and `roles` their roles by name.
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
        self.columns, self._reading = Columns(mapping, remembered), reading
        self.count, self.has_options = 0, False
        self.sheets: set[str | None] = set()
        self._conventions: dict[str | None, Conventions] = {}  # by file
        self._sampled: dict[int, Row] = {}  # by place
        try:
            self._tables, self.notes = read_tables(
                content, f"file{suffix}", self.columns, reading.encoding
            )
            for table in self._tables.values():
                self.notes += table.notes
                first = [record.fields for record in islice(table.rows, _SAMPLE_ROWS)]
                rule_out_numbers(list(filter(None, first)), self.columns)
            self._survey()
        except DataError as error:
            raise DataError(f"{source}: {error}.") from error

    def __iter__(self) -> Iterator[Row]:
        if "rows" in vars(self):  # already read and kept
            yield from self.rows
        else:
            yield from self._read(range(1, self.count + 1))

    def sample(self, size: int) -> list[Row]:
        """Read only `size` rows, the same random ones each time. They are not read again."""
        places = random.Random(0).sample(range(1, self.count + 1), min(size, self.count))
        self._sampled = dict(zip(sorted(places), self._read(set(places)), strict=True))
        return list(self._sampled.values())

    def _read(self, wanted: Container[int]) -> Iterator[Row]:
        records = (record for table in self._tables.values() for record in table.rows)
        for place, record in enumerate(records, start=1):
            if place not in wanted:
                continue
            if place in self._sampled:
                yield self._sampled[place]
            else:
                layout = self.columns.layout(record.fields)
                yield read_row(record, layout, place, self._reading, self._conventions[record.file])

    @cached_property
    def rows(self) -> list[Row]:
        return list(self)

    def decimal_mark(self, row: Row) -> DecimalMark | None:
        return self._conventions[row.record.file].decimal

    @property
    def encoding(self) -> str | None:
        """The encoding that its text was read in; several, if its files differ."""
        used = dict.fromkeys(table.encoding for table in self._tables.values())
        return ", ".join(filter(None, used)) or None

    def _survey(self) -> None:
        """Pass over the cells for what no single row shows, such as the decimal mark."""
        ids: Counter[str] = Counter()
        layouts: dict[tuple[str, ...], Layout] = {}
        sample = []  # the first records, and the first with each set of columns
        for file, table in self._tables.items():
            marks, has_small_keys = MarkCounts(table.has_semicolons), False
            for record in table.rows:
                self.count += 1
                self.sheets.add(record.part)
                names = tuple(record.fields)
                if self.count <= _SAMPLE_ROWS or (
                    names not in layouts and len(layouts) < _SAMPLE_ROWS
                ):
                    sample.append(record.fields)
                layout = layouts[names] = self.columns.layout(names)
                ids[id_of(record, layout, self.count)] += 1
                marks.add(*_written(record, layout))
                is_small = bool(SMALL_KEY.fullmatch(_key(record, layout)))
                if (is_small or not self.has_options) and has_options(
                    record, layout, self._reading
                ):
                    self.has_options = True
                    has_small_keys |= is_small
            self._conventions[file] = self._settled(table, marks, has_small_keys)
        if not self.count:
            raise DataError("it has no rows. Check that it is the right file")
        self.names = list(dict.fromkeys(name for names in layouts for name in names))
        self.roles = {
            name: role for layout in layouts.values() for name, role in layout.roles.items()
        }
        if self.names and not any(layout.text for layout in layouts.values()):
            raise DataError(self.columns.missing_text(self.names))
        self.notes += self._notes(layouts.values(), ids, sample)

    def _settled(self, table: RawTable, marks: MarkCounts, has_small_keys: bool) -> Conventions:
        if self._reading.decimal_mark:
            conventions = Conventions(self._reading.decimal_mark)
        else:
            conventions = Conventions("comma" if marks.shows_commas else None, marks.is_in_doubt)
        if not has_small_keys:
            return conventions
        # A key such as 2 may be a value or a place. Only then is the table read once more.
        keys_are = self._reading.keys_are or settle_keys(self._keyed_rows(table, conventions))
        return replace(conventions, keys_are=keys_are)

    def _keyed_rows(self, table: RawTable, conventions: Conventions) -> Iterator[KeyedRow]:
        for record in table.rows:
            layout = self.columns.layout(record.fields)
            row = read_row(record, replace(layout, answer=None), 0, self._reading, conventions)
            if layout.answer and row.problem:
                yield _key(record, layout), row.problem.options, row.answer

    def _notes(self, layouts: Iterable[Layout], ids: Counter[str], sample: Sample) -> Iterator[str]:
        """Yield what the user should know about how the file is read."""
        for column in self.columns.unmatched(self.names):
            yield f"it has no column named {column!r}"
        yield from dict.fromkeys(doubt for layout in layouts for doubt in layout.doubts)
        if repeated := [id for id, uses in ids.items() if uses > 1]:
            yield f"{len(repeated):,} ids occur more than once, such as {repeated[0]!r}"
        yield from unused_labels(sample, self.roles)
        for file, conventions in self._conventions.items():
            if conventions.decimal and not self._reading.decimal_mark:
                yield (
                    f"{f'file {file!r}' if file else 'it'} has decimal commas, so 1.250 is read as "
                    "1250. If not: --decimal-mark point, or data.decimal_mark=point in a run"
                )
            if conventions.keys_are != "values":
                whose = f"in file {file!r}, the" if file else "its"
                kind = conventions.keys_are.replace("_", " ")
                yield f"{whose} answers are read as the options' {kind}"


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


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _key(record: RawRow, layout: Layout) -> str:
    return cell_text(record.fields[layout.answer]) if layout.answer else ""


def _written(record: RawRow, layout: Layout) -> tuple[str, str, str]:
    """The text, equation and answer, where they are strings: other cells have no marks."""
    body, text, equation, answer = (
        cell if isinstance(cell := record.fields.get(name or ""), str) else ""
        for name in (layout.body, layout.text, layout.equation, layout.answer)
    )
    return f"{body} {text}", equation, answer.strip()


def _fingerprint(content: bytes | Mapping[str, bytes]) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    return fingerprint({name: _fingerprint(member) for name, member in content.items()})
