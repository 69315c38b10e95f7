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
from usm.data.text.twins import TwinKeys, twin_keys
from usm.equations.answer import to_code
from usm.hashing import fingerprint

_ROWS_AT_ONCE = 4096
_TEXT, _KEY = pyarrow.large_string(), pyarrow.int64()
_PACKED = pyarrow.schema(
    {"id": _TEXT, "text": _TEXT, "language": _TEXT, "masked": _KEY, "exact": _KEY}
    | {"answer": _TEXT, "answer_only": pyarrow.bool_()}
)


def pack(rows: Iterable[tuple[Row, TwinKeys | None]]) -> pyarrow.Table:
    """Keep what a pool needs of the rows whose text was read. Answers are exact, as text."""
    packed = (
        {"id": _encodable(row.id), "text": row.text}
        | {"language": row.problem.language if row.problem.has_words else None}
        | keys._asdict()
        | {"answer": None if row.answer is None else to_code(row.answer)}
        | {"answer_only": row.is_key}
        for row, keys in rows
        if row.problem and keys
    )
    batches = in_batches(packed, _ROWS_AT_ONCE)
    return pyarrow.Table.from_batches(
        [pyarrow.RecordBatch.from_pylist(batch, _PACKED) for batch in batches], _PACKED
    )


def pack_rows(rows: Iterable[Row]) -> pyarrow.Table:
    return pack((row, twin_keys(row.problem)) for row in rows if row.problem)


def is_copy(packed: pyarrow.Table, others: pyarrow.Table) -> NDArray[np.bool_]:
    return np.isin(packed["exact"].to_numpy(), others["exact"].to_numpy())


def without(packed: pyarrow.Table, others: pyarrow.Table) -> pyarrow.Table:
    """Leave out the exact copies of the others."""
    is_left_out = is_copy(packed, others)
    return packed.filter(~is_left_out) if is_left_out.any() else packed


def copies_note(packed: pyarrow.Table, held_out: pyarrow.Table, place: str) -> list[str]:
    if not len(copies := packed["id"].filter(is_copy(packed, held_out))):
        return []
    ids = ", ".join(copies[:10].to_pylist()) + (", ..." if len(copies) > 10 else "")
    note = f"{len(copies):,} copies of validation or test problems were kept out of {place}"
    return [f"{note} (ids {ids})."]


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
