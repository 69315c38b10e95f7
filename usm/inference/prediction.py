"""A saved model applied to a whole file, a shard at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from usm.data.pool import in_batches
from usm.data.problem import Problem
from usm.data.reading import Dataset, Row
from usm.data.writing import MOST_ROWS_IN_SHEET, write_rows
from usm.errors import UsmError
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts, problems_of, start_predictor
from usm.observer import Observer
from usm.storage.location import Location
from usm.training.backend import SHARD_SIZE, MapShards

Solved = Iterator[tuple[Row, Solution]]


class Written(NamedTuple):
    """How many rows have an answer, how many are marked right or wrong, and how many right."""

    answered: int
    marked: int
    right: int


def solve_file(
    parts: ModelParts, dataset: Dataset, map_shards: MapShards, observer: Observer
) -> Solved:
    """Yield each row with its solution, in order."""
    waiting: deque[list[Row]] = deque()

    def shards() -> Iterator[list[Problem | str]]:
        for rows in in_batches(dataset, SHARD_SIZE):
            waiting.append(rows)
            yield problems_of(rows)

    with observer.task("solving", dataset.count) as advance:
        done = 0
        for solutions in map_shards(partial(start_predictor, parts), shards()):
            yield from zip(waiting.popleft(), solutions, strict=True)
            advance(done := done + len(solutions))


def predict(dataset: Dataset, solved: Solved, target: Location, least_confidence: float) -> Written:
    """Write a row for each row: the user's columns, then the solution's.

    Where the file has a column of one of our names, it is kept, as `given_NAME`.
    """
    if target.suffix == ".xlsx" and dataset.count > MOST_ROWS_IN_SHEET:
        raise UsmError(f"A sheet cannot hold {dataset.count:,} rows. Write .csv or .jsonl.")
    first, last = ["sheet"] * (len(dataset.sheets) > 1), list(Solution().to_dict())
    last += ["option"] * dataset.has_options
    last += ["right"] * _has_labels(dataset)
    renamed = _out_of_the_way(dataset.names, [*first, *last])
    answered = marked = right = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal answered, marked, right
        for row, solution in solved:
            ours: dict[str, Any] = dict.fromkeys(last)
            ours |= solution.unless_below(least_confidence).to_dict()
            answered += ours["answer"] is not None
            is_withheld = solution.answer is not None and ours["answer"] is None
            if row.answer is not None and not is_withheld:
                ours["right"] = solution.gives(row.answer)
                marked, right = marked + 1, right + ours["right"]
            if target.suffix != ".jsonl":
                ours["steps"] = "; ".join(ours["steps"]) or None
            theirs = {renamed[name]: cell for name, cell in row.record.fields.items()}
            yield dict.fromkeys(first, row.record.part) | theirs | ours

    write_rows(target, rows(), [*first, *renamed.values(), *last])
    return Written(answered, marked, right)


def _has_labels(dataset: Dataset) -> bool:
    may_have = {"equation", "answer", "solution"} & set(dataset.roles.values())
    return bool(may_have) and any(row.answer is not None for row in dataset)


def _out_of_the_way(names: Sequence[str], ours: Sequence[str]) -> dict[str, str]:
    taken, renamed = {name.casefold() for name in (*names, *ours)}, {}
    for name in names:
        renamed[name] = name
        while name.casefold() in ours and renamed[name].casefold() in taken:
            renamed[name] = f"given_{renamed[name]}"
        taken.add(renamed[name].casefold())
    return renamed
