"""Reads a file of problems into rows. A row that cannot be used stays, with its reason."""

from __future__ import annotations

import hashlib
import os
import random
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import TypeVar

from usm.credentials import without_credentials
from usm.data.files.columns import Columns
from usm.data.files.formats.bundles import read_folder, read_tables
from usm.data.rows.from_record import read_row
from usm.data.rows.row import Row
from usm.data.rows.survey import Survey
from usm.data.text.reading_options import DEFAULT_READING, DecimalMark, ReadingOptions
from usm.errors import DataError
from usm.hashing import fingerprint
from usm.storage.location import Location

Item = TypeVar("Item")


class Dataset:
    """A file of problems. Opening it surveys the records. Iterating reads rows, and keeps none.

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
        self.columns, self._reading = Columns(mapping, remembered), reading
        try:
            self._tables, self.notes = read_tables(
                content, f"file{suffix}", self.columns, reading.encoding
            )
            survey = Survey(self._tables, self.columns, reading)
        except DataError as error:
            raise DataError(f"{source}: {error}.") from error
        self.notes += [note for table in self._tables.values() for note in table.notes]
        self.notes += survey.notes()
        self.count, self.sheets, self.has_options = survey.count, survey.sheets, survey.has_options
        self.names, self.roles = survey.names, survey.roles  # the columns, and their roles by name
        self._conventions = survey.conventions
        self._sampled: dict[int, Row] = {}  # by place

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


def _fingerprint(content: bytes | Mapping[str, bytes]) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    return fingerprint({name: _fingerprint(member) for name, member in content.items()})
