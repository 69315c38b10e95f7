"""A stage's rows for the whole pool, kept as compressed Parquet and read a part at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pyarrow import parquet

from usm.data.splits.pool import in_batches

_SHARDS_IN_GROUP = 32
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class StoredTable:
    content: bytes

    @classmethod
    def write(cls, batches: Iterable[pyarrow.RecordBatch], schema: pyarrow.Schema) -> "StoredTable":
        sink = pyarrow.BufferOutputStream()
        with parquet.ParquetWriter(sink, schema, compression="zstd") as writer:
            for group in in_batches(batches, _SHARDS_IN_GROUP):
                writer.write_table(pyarrow.Table.from_batches(group))
        return cls(bytes(sink.getvalue()))

    def columns(self, names: Sequence[str]) -> pyarrow.Table:
        return self._open().read(names, use_threads=False)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Null becomes NaN."""
        return np.asarray(self.columns([name])[name].to_numpy(), dtype=np.float64)

    def batches(self, names: Sequence[str] | None = None) -> Iterator[pyarrow.RecordBatch]:
        yield from self._open().iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False)

    def rows(self, names: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
        return (row for batch in self.batches(names) for row in batch.to_pylist())

    def _open(self) -> parquet.ParquetFile:
        return parquet.ParquetFile(pyarrow.BufferReader(self.content))
