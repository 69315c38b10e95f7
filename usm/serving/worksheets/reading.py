"""Reads a worksheet: a table or a quiz as any command would, and plain text once it is divided."""

import io
import json
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from usm.data.files.cells import cell_text
from usm.data.files.formats.encoding import decode
from usm.data.rows.answer_text import answer_text
from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.data.text.reading_options import ReadingOptions
from usm.errors import DataError
from usm.serving.schemas import MOST_TEXTS
from usm.serving.worksheets.dividing import divide
from usm.serving.worksheets.keys import STATED_KEY

_PLAIN = ("", ".txt", ".md")
SUFFIXES = (*_PLAIN[1:], ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".xml", ".gift")

_MOST_UNPACKED_BYTES = 2**24
_MOST_BREAKS = 30 * MOST_TEXTS  # places at which a problem may end, each of which takes time
_LONGEST_KEY = 40  # characters. A worked solution is shown by its result.


class Worksheet(NamedTuple):
    """`keys` has each row's key as it was written, or an empty string."""

    rows: list[Row]
    keys: list[str]
    notes: list[str]
    left_out: list[str]


def read_worksheet(content: bytes, name: str | None, reading: ReadingOptions) -> Worksheet:
    """`name` is the file's. Pasted text has none, and is UTF-8."""
    suffix, source = PurePosixPath(name or "").suffix.lower(), name or "The text"
    if suffix and suffix not in SUFFIXES:
        raise DataError(f"{name} cannot be read here. Open it, copy its text, and paste that.")
    if suffix == ".xlsx":
        _check_workbook(content, source)
        return _worksheet(Dataset(content, source, suffix=suffix, reading=reading))
    try:
        text, _ = decode(content, None if name else "utf-8")
    except DataError as error:
        raise DataError(
            f"{source} is not plain text. Copy its problems, and paste them."
        ) from error
    if not text.strip():
        raise DataError(f"{source} is empty.")
    if len(re.findall(r"[\n\t.?!)。？！．）]|  ", text)) > _MOST_BREAKS:
        raise DataError(f"{source} is too long. Send it in parts.")
    content, reading = text.encode(), replace(reading, encoding="utf-8")
    if suffix not in _PLAIN:
        return _worksheet(Dataset(content, source, suffix=suffix, reading=reading))
    if table := _pasted_table(text, source, reading):
        return _worksheet(table)
    entries, left_out = divide(text)
    records = [{"id": number, "text": problem, "answer": key} for number, problem, key in entries]
    reading = replace(reading, keys_are="values")
    divided = Dataset(json.dumps(records).encode(), source, suffix=".json", reading=reading)
    return _worksheet(divided)._replace(left_out=left_out)


def _pasted_table(text: str, source: str, reading: ReadingOptions) -> Dataset | None:
    """Return it as a table or a quiz, if the file readers find a column of labels in it."""
    if not STATED_KEY.search(text):
        with suppress(DataError):
            table = Dataset(text.encode(), source, reading=reading)
            return table if {"answer", "equation", "solution"} & {*table.roles.values()} else None
    return None


def _check_workbook(content: bytes, source: str) -> None:
    """The readers allow an archive far more room than a server can give to each client."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise DataError(f"{source} is too large. Copy its problems, and paste them.")
        if content.startswith(b"PK") and "[Content_Types].xml" in archive.namelist():
            return
    raise DataError(f"{source} is no workbook. Save it again as XLSX or CSV.")


def _worksheet(dataset: Dataset) -> Worksheet:
    if dataset.count > MOST_TEXTS:
        raise DataError(f"That is over {MOST_TEXTS:,} problems. Send them in parts.")
    return Worksheet(dataset.rows, [_key(row, dataset) for row in dataset], dataset.notes, [])


def _key(row: Row, dataset: Dataset) -> str:
    column = dataset.columns.layout(row.record.fields).answer
    written = cell_text(row.record.fields[column]) if column else ""
    if row.answer is None or 0 < len(written) <= _LONGEST_KEY:
        return written[:_LONGEST_KEY]
    return answer_text(row.answer, row.problem)
