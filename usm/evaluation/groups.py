"""Accuracy by the values of a user's column."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns
from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.errors import DataError
from usm.evaluation.intervals import share_interval
from usm.evaluation.metrics import Grade, accuracies

Item = TypeVar("Item")

_MOST_GROUPS = 1000
_MOST_GROUPS_UNASKED = 20
_SHEET = "sheet"  # as `predict` names it


def value_in(column: str, row: Row) -> str:
    fields = row.record.fields
    return cell_text(fields.get(column, row.record.part if column == _SHEET else None))


def find_columns(dataset: Dataset, asked: Sequence[str]) -> list[str]:
    """Return the file's spelling of each column, or refuse before anything is solved."""
    names = [*dataset.names, _SHEET] if len(dataset.sheets) > 1 else list(dataset.names)
    spellings = {name.casefold(): name for name in names} | {name: name for name in names}
    found = []
    for wanted in asked:
        if (name := spellings.get(wanted, spellings.get(wanted.casefold()))) is None:
            raise DataError(
                f"--by {wanted}: {dataset.source} has no such column. "
                f"Name one of: {', '.join(names[:30])}."
            )
        if (count := _count_values(name, dataset.rows)) > _MOST_GROUPS:
            raise DataError(
                f"--by {wanted}: it has {count:,} different values, over the limit of "
                f"{_MOST_GROUPS:,}. Name a column that sorts the rows into groups."
            )
        found.append(name)
    return list(dict.fromkeys(found))


def grouping_columns(rows: Sequence[Row]) -> list[str]:
    """Return the columns that hold neither problem nor label, and whose few values recur."""
    return [name for name, count in _recurring(rows).items() if count <= _MOST_GROUPS_UNASKED]


def crowded_columns(rows: Sequence[Row]) -> dict[str, int]:
    """Return the columns that have too many values to group by unasked, with their counts."""
    counts = _recurring(rows).items()
    return {name: count for name, count in counts if _MOST_GROUPS_UNASKED < count <= _MOST_GROUPS}


def _recurring(rows: Sequence[Row]) -> dict[str, int]:
    names = list(dict.fromkeys(name for row in rows for name in row.record.fields))
    roles = Columns().layout(names).roles
    counts = {name: _count_values(name, rows) for name in (*names, _SHEET) if name not in roles}
    return {name: count for name, count in counts.items() if 1 < count <= len(rows) // 2}


def accuracy_by(
    column: str, rows: Sequence[Row], grades: Sequence[Grade]
) -> dict[str, dict[str, Any]]:
    groups = group_by(column, rows, grades)
    return {value: group_scores(group) for value, group in groups.items()}


def group_by(column: str, rows: Sequence[Row], items: Sequence[Item]) -> dict[str, list[Item]]:
    """Group one item for each row by the row's value, in natural order. `""` comes last."""
    groups = defaultdict(list)
    for row, item in zip(rows, items, strict=True):
        groups[value_in(column, row)].append(item)
    return {value: groups[value] for value in sorted(groups, key=_natural_order)}


def group_scores(grades: Sequence[Grade]) -> dict[str, Any]:
    right = sum(grade.answer for grade in grades)
    return {**accuracies(grades), "answer_interval": share_interval(right, len(grades))}


def _count_values(column: str, rows: Sequence[Row]) -> int:
    return len({value_in(column, row) for row in rows})


def _natural_order(value: str) -> tuple[bool, list[str | float]]:
    """`grade 2` comes before `grade 10`."""
    pieces = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", value.casefold())
    return not value, [float(text) if place % 2 else text for place, text in enumerate(pieces)]
