"""Recognises a file's format by its content and hands it to that format's reader."""

import re
from collections.abc import Iterator
from itertools import starmap

from usm.data.columns import Columns
from usm.data.formats.delimited import read_delimited
from usm.data.formats.encoding import decode
from usm.data.formats.json_file import looks_like_json, read_json
from usm.data.formats.records import OnDemand, Record, Records
from usm.data.formats.xml_file import read_xml
from usm.errors import DataError

_REFUSED = {
    b"\xd0\xcf\x11\xe0": "it is an old or password-protected Office file. Save it as XLSX or CSV",
    b"\x1f\x8b": "it is compressed. Unpack it first",
    b"%PDF": "it is a PDF. Put the problems in a spreadsheet, one a row",
    b"version https://git-lfs": "it is a Git LFS pointer. Run `git lfs pull`",
}


def read_records(content: bytes, columns: Columns, suffix: str = "") -> Records:
    for start, reason in _REFUSED.items():
        if content.startswith(start):
            raise DataError(reason)
    if content.startswith(b"PK\x03\x04"):
        from usm.data.formats.workbook import read_workbook

        return read_workbook(content, columns)
    if content.startswith(b"PAR1"):
        return _read_parquet(content)
    text = decode(content)
    if not text.strip():
        return Records()
    if looks_like_json(text) or suffix in (".json", ".jsonl"):
        return read_json(text, columns)
    if re.match(r"\s*<[?!A-Za-z]", text):
        return read_xml(text)
    return read_delimited(text, columns, suffix)


def _read_parquet(content: bytes) -> Records:
    import pyarrow
    from pyarrow import parquet

    def rows() -> Iterator[Record]:
        try:
            batches = parquet.ParquetFile(pyarrow.BufferReader(content)).iter_batches(4096)
            fields = (row for batch in batches for row in batch.to_pylist())
            yield from starmap(Record, enumerate(fields, start=1))
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise DataError(f"it is not readable Parquet ({error}). Export it again") from error

    return Records(OnDemand(rows))
