"""Accuracy by the values of a user's column."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns
from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.errors import DataError
from usm.evaluation.intervals import share_interval
from usm.evaluation.metrics import Grade, accuracies

_MOST_GROUPS = 1000
_MOST_GROUPS_UNASKED = 20
_SHEET = "sheet"  # as `predict` names it


def value_in(column: str, row: Row) -> str:
    fields = row.record.fields
    return cell_text(fields.get(column, row.record.part if column == _SHEET else None))


def find_columns(dataset: Dataset, asked: Sequence[str]) -> list[str]:
    """Return the file's own spelling of each, or refuse before anything is solved."""
    names = [*dataset.names, *[_SHEET] * (len(dataset.sheets) > 1)]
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
    names = list(dict.fromkeys(name for row in rows for name in row.record.fields))
    roles, most = Columns().layout(names).roles, min(_MOST_GROUPS_UNASKED, len(rows) // 2)
    return [
        name
        for name in dict.fromkeys([*names, _SHEET])
        if name not in roles and 1 < _count_values(name, rows) <= most
    ]


def accuracy_by(
    column: str, rows: Sequence[Row], grades: Sequence[Grade]
) -> dict[str, dict[str, Any]]:
    groups = places_by(column, rows)
    return {value: group_scores([grades[at] for at in places]) for value, places in groups.items()}


def places_by(column: str, rows: Sequence[Row]) -> dict[str, list[int]]:
    """Return each value's rows, in natural order. Empty cells come last, under `""`."""
    groups = defaultdict(list)
    for place, row in enumerate(rows):
        groups[value_in(column, row)].append(place)
    return {value: groups[value] for value in sorted(groups, key=_natural_order)}


def group_scores(grades: Sequence[Grade]) -> dict[str, Any]:
    right = sum(grade.answer for grade in grades)
    return accuracies(grades) | {"answer_interval": share_interval(right, len(grades))}


def _count_values(column: str, rows: Sequence[Row]) -> int:
    return len({value_in(column, row) for row in rows})


def _natural_order(value: str) -> tuple[bool, list[str | float]]:
    """`grade 2` comes before `grade 10`."""
    pieces = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", value.casefold())
    return not value, [float(each) if place % 2 else each for place, each in enumerate(pieces)]
