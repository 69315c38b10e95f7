"""A saved model applied to a whole file, a shard at a time."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from usm.data.rows.dataset import Dataset, in_batches
from usm.data.rows.row import Row
from usm.data.rows.writing import MOST_ROWS_IN_SHEET, unreserved_names, write_rows
from usm.data.text.problem import Problem
from usm.errors import UsmError
from usm.inference.decoding import Solution
from usm.inference.origin import Origin
from usm.inference.predictor import problems_of
from usm.observer import Observer
from usm.storage.location import Location

Solved = Iterator[tuple[Row, Solution]]
SolveShards = Callable[[Iterator[list[Problem | str]]], Iterator[list[Solution]]]

_SHARD_SIZE = 256


@dataclass
class Score:
    """Of some scored rows: how many there are, how many have an answer, and how many are right."""

    count: int = 0
    answered: int = 0
    right: int = 0


@dataclass
class Written:
    """`answered` counts all rows with an answer. The scores are of those that have a label."""

    answered: int = 0
    unseen: Score = field(default_factory=Score)
    learned: Score = field(default_factory=Score)


def solve_file(dataset: Dataset, solve_shards: SolveShards, observer: Observer) -> Solved:
    """Yield each row with its solution, in order."""
    waiting: deque[list[Row]] = deque()

    def shards() -> Iterator[list[Problem | str]]:
        for rows in in_batches(dataset, _SHARD_SIZE):
            waiting.append(rows)
            yield problems_of(rows)

    with observer.task("solving", dataset.count) as advance:
        done = 0
        for solutions in solve_shards(shards()):
            yield from zip(waiting.popleft(), solutions, strict=True)
            advance(done := done + len(solutions))


def predict(dataset: Dataset, solved: Solved, target: Location, origin: Origin) -> Written:
    """Write a row for each row: the user's columns, then the solution's.

    Where the file has a column of one of our names, it is kept, as `given_NAME`.
    """
    if target.suffix == ".xlsx" and dataset.count > MOST_ROWS_IN_SHEET:
        raise UsmError(f"A sheet cannot hold {dataset.count:,} rows. Write .csv or .jsonl.")
    first, last = ["sheet"] if len(dataset.sheets) > 1 else [], list(Solution().to_dict())
    if dataset.has_options:
        last.append("option")
    if has_labels := _has_labels(dataset):
        last.append("right")
    renamed, written = unreserved_names(dataset.names, [*first, *last]), Written()

    def rows() -> Iterator[dict[str, Any]]:
        for row, solution in solved:
            cells: dict[str, Any] = dict.fromkeys(last) | solution.to_dict()
            written.answered += (is_answered := solution.exact is not None)
            if has_labels and row.is_scored:
                is_right = row.answer is not None and solution.gives(row.answer)
                is_withheld = not is_answered and solution.confidence is not None
                cells["right"] = None if is_withheld else is_right
                score = written.learned if origin.has_learned(row.problem) else written.unseen
                score.count += 1
                score.answered += is_answered
                score.right += is_right
            if target.suffix != ".jsonl":
                cells["steps"] = "; ".join(cells["steps"]) or None
                cells = {name: cells[name] for name in last}  # the steps show a system's unknowns
            given = {renamed[name]: cell for name, cell in row.record.fields.items()}
            yield dict.fromkeys(first, row.record.part) | given | cells

    write_rows(target, rows(), [*first, *renamed.values(), *last])
    return written


def _has_labels(dataset: Dataset) -> bool:
    may_have = {"equation", "answer", "solution"} & set(dataset.roles.values())
    return bool(may_have) and any(row.answer is not None for row in dataset)
