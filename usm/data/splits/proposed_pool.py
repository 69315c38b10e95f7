"""Ties proposals to the pool's problems, and lets some stand in where there is no gold label."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pyarrow

from usm.data.files.formats.records import RawRow
from usm.data.rows.proposals import Proposal, Votes, count_votes
from usm.data.rows.row import Row
from usm.data.splits.sources import Source
from usm.data.text.problem import Problem
from usm.errors import DataError

_MOST_STAND_INS = 2000
_STAND_IN_SHARE = 1 / 3  # the others are then judged by a teacher that has not seen them

Ballots = dict[int, list[Votes]]
"""Each problem's votes, by its exact twin key or by its place in the pool."""


def gather_votes(sources: Iterable[Source]) -> Ballots:
    proposals: dict[int, list[Proposal]] = defaultdict(list)
    for source in sources:
        if not source.proposals:
            raise DataError(
                f"data.proposed: {source.name} proposes nothing. It needs a column named "
                "proposals, equation or answer."
            )
        for key, listed in source.proposals.items():
            proposals[key] += listed
    return {key: count_votes(listed) for key, listed in proposals.items()}


def stand_ins(packed: pyarrow.Table, votes: Mapping[int, list[Votes]]) -> list[Row]:
    """Return the problems whose proposals agree best, as labeled rows for the first teacher."""
    keys = packed["exact"].to_pylist()
    places = {
        key: place for place, key in enumerate(keys) if key in votes and votes[key][0].equation
    }
    if not places:
        raise DataError(
            "There are no gold labels, and data.proposed has answers but no equation. "
            "Name some problems with equations or answer keys as data.train."
        )

    def lead(key: int) -> tuple[int, int]:
        first, *others = votes[key]
        return first.size - sum(rival.size for rival in others), key  # a hash breaks ties at random

    count = min(_MOST_STAND_INS, math.ceil(_STAND_IN_SHARE * len(places)))
    rows = []
    for key in sorted(places, key=lead, reverse=True)[:count]:
        id, text = (packed[name][places[key]].as_py() for name in ("id", "text"))
        _, answer, equation = votes[key][0]
        rows.append(
            Row(RawRow(0, {}), id, text, Problem.from_plain(text, id), equation, answer, answer)
        )
    return rows


def votes_by_place(packed: pyarrow.Table, votes: Mapping[int, list[Votes]]) -> Ballots:
    keys = packed["exact"].to_pylist()
    return {place: votes[key] for place, key in enumerate(keys) if key in votes}
