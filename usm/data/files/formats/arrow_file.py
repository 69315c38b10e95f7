"""Parquet, Feather, and the Arrow streams that Hugging Face's `datasets` saves."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

from usm.data.files.formats.records import OnDemand, RawRow, RawTable
from usm.errors import DataError

_ROWS_AT_ONCE = 4096


def read_arrow(content: bytes) -> RawTable:
    import pyarrow

    def rows() -> Iterator[RawRow]:
        try:
            fields = (row for batch in _batches(content) for row in batch.to_pylist())
            yield from starmap(RawRow, enumerate(fields, start=1))
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            kind = "Parquet" if content.startswith(b"PAR1") else "Arrow"
            raise DataError(f"it is not readable {kind} ({error}). Export it again") from error

    return RawTable(OnDemand(rows))


def _batches(content: bytes) -> Any:
    from pyarrow import BufferReader, ipc, parquet

    if content.startswith(b"PAR1"):
        return parquet.ParquetFile(BufferReader(content)).iter_batches(_ROWS_AT_ONCE)
    reader = ipc.open_file(content) if content.startswith(b"ARROW1") else ipc.open_stream(content)
    table = reader.read_all()
    table.validate(full=True)  # Arrow trusts a file's offsets, and a damaged one would crash it
    return table.to_batches(_ROWS_AT_ONCE)
