"""The part of a run's problems that the method may see."""

from dataclasses import dataclass
from functools import cached_property

from usm.data.rows.proposals import Votes
from usm.data.rows.row import Row
from usm.data.splits.pool import Pool, keys_in, without
from usm.data.text.problem import Example, Language, Problem
from usm.hashing import fingerprint

LEAST_POOL_SHARE = 0.1  # of the labeled rows


@dataclass(frozen=True)
class TrainingData:
    """All that the method may see: no test problem, and no hidden label of the pool.

    There may be no validation problems: if no label is gold, or the starting model has learned all.
    """

    rows: list[Row]  # to learn from, each with an equation or an answer key
    pool: Pool
    valid: list[Row]
    language: Language
    held_out: set[int]  # the exact twin keys of the run's validation and test problems
    streams: dict[str, list[Example]]  # by name: `auxiliary`, `generated` and `variant`
    votes: dict[int, list[Votes]]  # on the proposed labels, by exact twin key
    cross_validation_rows: list[Row]  # what the folds hold out, whether it can be learned or not

    @cached_property
    def proposals(self) -> dict[int, list[Votes]]:
        """The votes by place in the pool."""
        keys = keys_in(self.pool.table).tolist() if self.votes else []
        return {place: self.votes[key] for place, key in enumerate(keys) if key in self.votes}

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
        rows = (row for row in self.rows if row.twin_keys.exact not in self.held_out)
        pool = Pool(without(self.pool.table, self.held_out))
        return [*(row.problem for row in rows if row.problem), *pool]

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

    @cached_property
    def labeled_fingerprint(self) -> str:
        """Covers the validation rows too."""
        labeled = [(row.text, row.equation or (row.answer, row.tolerance)) for row in self.rows]
        valid = [(row.text, row.equation, row.answer) for row in self.valid]
        return fingerprint(labeled, valid)


def examples_of(rows: list[Row]) -> list[Example]:
    return [Example(row.problem, row.equation) for row in rows if row.problem and row.equation]
