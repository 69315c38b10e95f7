"""Rows of `data.added` that give a labeled problem another label."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from usm.data.rows.row import Row
from usm.data.text.twins import twin_keys


class Corrected(NamedTuple):
    """`rows` are the labeled ones, in their order. `new` are the added ones that copy none."""

    rows: list[Row]
    new: list[Row]
    changed: int


def correct(rows: Sequence[Row], added: Sequence[Row]) -> Corrected:
    """Every copy of a problem takes the label that was added last."""
    places = defaultdict(list)
    for place, row in enumerate(rows):
        if row.problem:
            places[twin_keys(row.problem).exact].append(place)
    corrected, new = list(rows), []
    for row in added:
        assert row.problem
        if (key := twin_keys(row.problem).exact) not in places:
            new.append(row)
        for place in places.get(key, ()):
            was = rows[place]
            is_same = row.equation == was.equation if row.equation else row.answer == was.answer
            corrected[place] = was if is_same and not was.disagrees else row
    changed = sum(now is not was for now, was in zip(corrected, rows, strict=True))
    return Corrected(corrected, new, changed)
