"""A run's problems, once divided: what the method may see, and what it may not."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

import numpy as np
import pyarrow
from numpy.typing import NDArray

from usm.data.rows.row import Row
from usm.data.splits.pool import Pool
from usm.data.splits.proposed_pool import Ballots
from usm.data.splits.streams import Streams
from usm.data.text.problem import Example, Language, Problem
from usm.hashing import fingerprint

LEAST_POOL_SHARE = 0.1  # of the labeled rows


@dataclass(frozen=True)
class TrainingData:
    """All that the method may see: no test problem, and no hidden label of the pool.

    Without `has_gold`, the labeled problems are proposals that stand in for labels, and there may
    be no validation problems. Nor may there be if the starting model has learned every label.
    """

    rows: list[Row]  # to learn from, each with an equation or an answer key
    pool: Pool
    valid: list[Row]
    language: Language
    not_in_valid_or_test: NDArray[
        np.bool_
    ]  # of the rows and then the pool: no copy of a held-out problem
    streams: Streams
    proposals: Ballots  # by place in the pool
    has_gold: bool
    cross_validation_rows: list[Row]  # by the calibration folds, with or without an equation

    @cached_property
    def labeled(self) -> list[Example]:
        """The rows that have an equation."""
        return examples_of(self.rows)

    @cached_property
    def keyed(self) -> list[Row]:
        return [row for row in self.rows if row.is_key]

    @cached_property
    def problems(self) -> list[Problem]:
        """The problems of all the labeled rows."""
        return [row.problem for row in self.rows if row.problem]

    @cached_property
    def corpus(self) -> list[Problem]:
        """The texts to pretrain on."""
        return list(compress(chain(self.problems, self.pool), self.not_in_valid_or_test))

    @property
    def has_pool(self) -> bool:
        """A bank's few rows without a usable label would not repay training again."""
        return bool(self.proposals) or len(self.pool) > LEAST_POOL_SHARE * len(self.rows)

    @cached_property
    def valid_problems(self) -> list[Problem]:
        return [row.problem for row in self.valid if row.problem]

    @cached_property
    def valid_examples(self) -> list[Example]:
        return examples_of(self.valid)

    @property
    def outside(self) -> Streams:
        """The streams that are not made from the labels."""
        return {name: stream for name, stream in self.streams.items() if name != "variant"}

    @cached_property
    def labeled_fingerprint(self) -> str:
        """Covers the validation rows too."""
        labeled = [(row.text, row.equation or (row.answer, row.tolerance)) for row in self.rows]
        valid = [(row.text, row.equation, row.answer) for row in self.valid]
        return fingerprint(labeled, valid)


@dataclass(frozen=True)
class Split:
    """`hidden` holds the pool's answers as text, in its order, for diagnostics alone.

    It is null where the answer is unknown, and where counting it would bias the sample.
    """

    training: TrainingData
    hidden: pyarrow.ChunkedArray
    test: list[Row]
    notes: list[str]
    added: int  # how many of the rows, the last ones, come from `data.added`
    withheld: list[Row]  # the rows whose labels `data.label_ratio` hides, for the ceiling alone
    learned: int  # test problems that are left out, since the starting model has learned them
    copies: list[Row]  # of training rows, and so kept out of validation

    @property
    def counts(self) -> dict[str, int]:
        data = self.training
        standing_in = 0 if data.has_gold else len(data.labeled)
        counts = {
            "labeled": len(data.rows) - standing_in,
            "unlabeled": len(data.pool) + standing_in,
            "valid": len(data.valid),
            "test": len(self.test),
        } | {name: len(examples) for name, examples in data.streams.items()}
        proposed = len(data.proposals) + standing_in
        optional = {"answer_only": len(data.keyed), "proposed": proposed, "learned": self.learned}
        return counts | {name: count for name, count in optional.items() if count}


def examples_of(rows: list[Row]) -> list[Example]:
    return [Example(row.problem, row.equation) for row in rows if row.problem and row.equation]
