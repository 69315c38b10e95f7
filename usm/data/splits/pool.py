"""Unlabeled problems, kept as columns of text: a million take about 200 MB."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow
from numpy.typing import NDArray

from usm.data.rows.dataset import in_batches as in_batches
from usm.data.rows.row import Row
from usm.data.text.problem import Problem
from usm.equations.answer import to_code
from usm.hashing import fingerprint

_ROWS_AT_ONCE = 4096
_TEXT, _KEY = pyarrow.large_string(), pyarrow.int64()
_PACKED = pyarrow.schema(
    {"id": _TEXT, "text": _TEXT, "language": _TEXT, "masked": _KEY, "exact": _KEY, "answer": _TEXT}
)


def pack(rows: Iterable[Row]) -> pyarrow.Table:
    """Keep what a pool needs of the rows whose text was read. Answers are exact, as text."""
    packed = (
        {"id": _encodable(row.id), "text": row.text}
        | {"language": row.problem.language if row.problem.has_words else None}
        | row.twin_keys._asdict()
        | {"answer": None if row.answer is None else to_code(row.answer)}
        for row in rows
        if row.problem
    )
    batches = in_batches(packed, _ROWS_AT_ONCE)
    return pyarrow.Table.from_batches(
        [pyarrow.RecordBatch.from_pylist(batch, _PACKED) for batch in batches], _PACKED
    )


def exact_keys(rows: Iterable[Row]) -> set[int]:
    """Copies of a problem have the same key."""
    return {row.twin_keys.exact for row in rows if row.problem}


def keys_in(packed: pyarrow.Table) -> NDArray[np.int64]:
    return np.asarray(packed["exact"])


def is_copy(packed: pyarrow.Table, keys: Iterable[int]) -> NDArray[np.bool_]:
    return np.isin(keys_in(packed), np.fromiter(keys, np.int64))


def without(packed: pyarrow.Table, keys: Iterable[int]) -> pyarrow.Table:
    is_left_out = is_copy(packed, keys)
    return packed.filter(~is_left_out) if is_left_out.any() else packed


@dataclass(frozen=True)
class Pool:
    """The method's view of packed rows. A problem is parsed when it is asked for."""

    table: pyarrow.Table  # id, text, language, masked, exact

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Problem]:
        return map(Problem.from_plain, self.column("text"), self.column("id"))

    def column(self, name: str) -> Iterator[str]:
        for batch in self.table.select([name]).to_batches(_ROWS_AT_ONCE):
            yield from batch[name].to_pylist()

    def take(self, places: Sequence[int]) -> list[Problem]:
        return list(Pool(self.table.take(pyarrow.array(places, _KEY))))

    @cached_property
    def fingerprint(self) -> str:
        batches = in_batches(self.column("text"), _ROWS_AT_ONCE)
        return fingerprint(list(map(fingerprint, batches)))


def _encodable(text: str) -> str:
    """JSON can hold half a surrogate pair, and Arrow cannot."""
    return text.encode(errors="backslashreplace").decode()
