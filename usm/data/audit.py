"""What a user should know about their files before training on them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import permutations
from typing import Any

from usm.data.reading import Dataset, Row
from usm.data.twins import exact_key, masked_key
from usm.equations.notation import to_text
from usm.equations.numerals import format_number, plain_number
from usm.equations.tree import Number, fill, walk

Audit = dict[str, Any]

_COUNTS = ("read", "usable", "labeled", "answer_only", "unlabeled")
_LISTS = ("rejected", "warnings", "disagreements")


def audit(datasets: Sequence[Dataset]) -> Audit:
    """Return totals over all files, the same for each under `files`, and their `twins`."""
    files = [{"file": each.source, **_summary([each]), "notes": each.notes} for each in datasets]
    totals = files[0] if len(files) == 1 else _summary(datasets)
    keys = (*_COUNTS, "ceiling", "constants", *_LISTS)
    return {**{key: totals[key] for key in keys}, "files": files, "twins": _twins(datasets)}


def findings(report: Audit) -> list[str]:
    """Return a line for each row that was rejected or only partly read."""
    return [
        f"{entry['file']}, {entry['place']}: {entry['reason']}"
        for entry in (*report["rejected"], *report["warnings"])
    ]


def count_line(file: Audit) -> str:
    read, usable = file["read"], file["usable"]
    return f"{read:,} rows read, {usable:,} usable, {read - usable:,} rejected"


def _summary(datasets: Sequence[Dataset]) -> Audit:
    rows = [(dataset.source, row) for dataset in datasets for row in dataset.rows]
    usable = [row for _, row in rows if row.reason is None]
    equations = [row.equation for row in usable if row.equation is not None]
    answer_only = sum(row.equation is None and row.answer is not None for row in usable)
    disagreements = [_disagreement(source, row) for source, row in rows if row.disagrees]
    constants = Counter(
        node.value for each in equations for node in walk(each) if isinstance(node, Number)
    )
    # A rejected row counts against the ceiling, as it does in a test score.
    graded = len(equations) + len(rows) - len(usable)
    return {
        "read": len(rows),
        "usable": len(usable),
        "labeled": len(equations),
        "answer_only": answer_only,
        "unlabeled": len(usable) - len(equations) - answer_only,
        "ceiling": (len(equations) - len(disagreements)) / graded if equations else None,
        "constants": {format_number(value): count for value, count in constants.most_common()},
        "rejected": [_entry(source, row, row.reason) for source, row in rows if row.reason],
        "warnings": [_entry(source, row, row.warning) for source, row in rows if row.warning],
        "disagreements": disagreements,
    }


def _entry(source: str, row: Row, reason: str) -> Audit:
    return {
        "file": source,
        "row": row.record.number,
        "place": row.place,
        "id": row.id,
        "reason": reason,
    }


def _disagreement(source: str, row: Row) -> Audit:
    assert row.problem and row.equation and row.value is not None and row.answer is not None
    equation = to_text(fill(row.equation, row.problem.values))
    reason = (
        f"{equation} is {plain_number(row.value)}, but the answer is {plain_number(row.answer)}"
    )
    return _entry(source, row, reason)


def _twins(datasets: Sequence[Dataset]) -> list[Audit]:
    """Count the rows of `file` with a twin in `other`; within a file, repeats of an earlier row.

    `masked` includes `exact`.
    """
    problems = [[row.problem for row in each.rows if row.problem] for each in datasets]
    keys: dict[str, list[list[Hashable]]] = {
        "exact": [[exact_key(problem) for problem in each] for each in problems],
        "masked": [[masked_key(problem) for problem in each] for each in problems],
    }
    sets = {kind: [set(each) for each in lists] for kind, lists in keys.items()}

    def count(kind: str, first: int, second: int) -> int:
        if first == second:
            return len(keys[kind][first]) - len(sets[kind][first])
        return sum(key in sets[kind][second] for key in keys[kind][first])

    indexes = range(len(datasets))
    return [
        {"file": datasets[first].source, "other": datasets[second].source}
        | {kind: count(kind, first, second) for kind in keys}
        for first, second in [*zip(indexes, indexes, strict=True), *permutations(indexes, 2)]
    ]
