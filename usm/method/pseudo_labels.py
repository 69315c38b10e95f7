"""A problem's score, and the Parquet form of a pool's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow

from usm.equations.answer import Answer, from_code
from usm.equations.notation import Notation, Tokens
from usm.method.stages.tables import StoredTable


@dataclass
class PseudoLabel:
    """The first three lists have an entry for each beam. An unsolved problem has no beams."""

    equations: list[Tokens] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)
    paraphrase_rewards: list[float] = field(default_factory=list)
    best: int = 0  # the beam that decoding chose, which the next six describe
    equation: str | None = None
    answer: float | None = None
    answer_text: str | None = None
    answer_code: str | None = None  # exact, for `from_code`
    confidence: float | None = None
    reason: str | None = None
    mean: float | None = None  # Eqs. 2 and 3 of that beam, where dropout passes were run
    variance: float | None = None
    passes: list[float] = field(default_factory=list)  # its probability in each
    beam_passes: list[list[float]] = field(default_factory=list)  # the same of every beam
    quantity_count: int | None = None


class Scores(NamedTuple):
    """A row for each problem of the pool, and for each readable validation problem."""

    stage: str
    pool: StoredTable
    valid: StoredTable
    notation: Notation


_NUMBER, _TEXT = pyarrow.float64(), pyarrow.string()
SCHEMA = pyarrow.schema(
    {"equations": pyarrow.list_(pyarrow.list_(_TEXT)), "passes": pyarrow.list_(pyarrow.float32())}
    | {"beam_passes": pyarrow.list_(pyarrow.list_(pyarrow.float32()))}
    | dict.fromkeys(("log_probs", "paraphrase_rewards"), pyarrow.list_(_NUMBER))
    | dict.fromkeys(("best", "quantity_count"), pyarrow.int32())
    | dict.fromkeys(("equation", "answer_text", "answer_code", "reason"), _TEXT)
    | dict.fromkeys(("answer", "confidence", "mean", "variance"), _NUMBER)
)


def score_batch(scores: Sequence[PseudoLabel]) -> pyarrow.RecordBatch:
    return pyarrow.RecordBatch.from_pylist([vars(score) for score in scores], SCHEMA)


def answers_in(scores: StoredTable) -> Iterator[Answer | None]:
    return (code and from_code(code) for code in scores.columns(["answer_code"])[0].to_pylist())


def scores_at(table: StoredTable, places: Sequence[int]) -> Iterator[PseudoLabel]:
    """`places` ascend."""
    wanted, start = np.asarray(places, dtype=np.int64), 0
    for batch in table.batches():
        first, last = np.searchsorted(wanted, [start, start + len(batch)])
        for row in batch.take(wanted[first:last] - start).to_pylist():
            yield PseudoLabel(**row | {"equations": list(map(tuple, row["equations"]))})
        start += len(batch)
