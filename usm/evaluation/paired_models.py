"""Two models on the same labeled rows: whether the new one should replace the old."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from usm.data.rows.row import Row
from usm.data.text.twins import twin_keys
from usm.evaluation.coverage import confidence_scores
from usm.evaluation.groups import group_by, group_scores
from usm.evaluation.intervals import Interval, paired_interval
from usm.evaluation.metrics import Grade, grade
from usm.inference.decoding import Solution
from usm.inference.origin import Origin


class Attempt(NamedTuple):
    """One model's answer to a row, as that model reads it."""

    row: Row
    solution: Solution
    grade: Grade


class Pair(NamedTuple):
    old: Attempt
    new: Attempt

    @property
    def change(self) -> int:
        """1 for a problem that the new model fixed, and -1 for one that it broke."""
        return self.new.grade.answer - self.old.grade.answer


def unseen_pairs(
    solved: Sequence[Iterable[tuple[Row, Solution]]], origins: Sequence[Origin]
) -> tuple[list[Pair], dict[str, int]]:
    """Return the labeled problems that neither model has learned, once each.

    Also count the rows that are left out.
    """
    pairs: dict[object, Pair] = {}
    left_out = {"learned": 0, "copies": 0}
    for both in zip(*solved, strict=True):
        rows = [row for row, _ in both]
        if not any(row.is_scored for row in rows):
            continue
        last = rows[-1]
        key = (twin_keys(last.problem).exact, last.answer) if last.problem else last.place
        if any(origin.has_learned(row.problem) for origin, row in zip(origins, rows, strict=True)):
            left_out["learned"] += 1
        elif key in pairs:
            left_out["copies"] += 1
        else:
            attempts = (Attempt(row, solution, grade(row, solution)) for row, solution in both)
            pairs[key] = Pair(*attempts)
    return list(pairs.values()), left_out


def compare(pairs: Sequence[Pair], columns: Sequence[str] = ()) -> dict[str, Any]:
    """`verdict` is `better` or `worse` where the difference's interval leaves out zero."""
    found, rows = _difference(pairs), [pair.new.row for pair in pairs]
    gain = Interval(**found["difference"], size=len(pairs))
    groups = {
        column: {
            value: _difference(group) for value, group in group_by(column, rows, pairs).items()
        }
        for column in columns
    }
    for side, attempts in zip(Pair._fields, zip(*pairs, strict=True), strict=True):
        _, solutions, grades = zip(*attempts, strict=True)
        found[side] |= confidence_scores(solutions, grades)
    return {
        "verdict": "undecided" if not gain.is_clear else "better" if gain.mean > 0 else "worse",
        **found,
        "fixed_ids": [pair.new.row.id for pair in pairs if pair.change > 0],
        "broken_ids": [pair.new.row.id for pair in pairs if pair.change < 0],
        **({"by": groups} if groups else {}),
    }


def _difference(pairs: Sequence[Pair]) -> dict[str, Any]:
    old, new = [pair.old.grade for pair in pairs], [pair.new.grade for pair in pairs]
    mean, margin, _ = paired_interval(
        [grade.answer for grade in new], [grade.answer for grade in old]
    )
    return {
        "count": len(pairs),
        "difference": {"mean": mean, "margin": margin},
        "fixed": sum(pair.change > 0 for pair in pairs),
        "broken": sum(pair.change < 0 for pair in pairs),
        "old": group_scores(old),
        "new": group_scores(new),
    }
