"""What a user should know about their files before training on them."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np

from usm.data.rows.answer_text import answer_cell
from usm.data.rows.dataset import Dataset
from usm.data.rows.rejections import by_cause, cause_of
from usm.data.rows.row import Row
from usm.equations.notation import to_text
from usm.equations.numerals import format_number
from usm.equations.tree import Number, fill, leaves

Audit = dict[str, Any]

_COUNTS = ("read", "usable", "labeled", "answer_only", "unlabeled", "rounded", "scored")
_LISTS = ("rejected", "warnings", "disagreements")
_ROWS_SHOWN = 3  # of each cause
_DISAGREES = "the equation does not give the stated answer"


class Tally:
    """One file's audit, taken row by row so that the rows need not be kept."""

    def __init__(self, dataset: Dataset) -> None:
        self.source, self.notes = dataset.source, dataset.notes
        self.columns, self.encoding = dataset.roles, dataset.encoding
        self.counts: Counter[str] = Counter()
        self.constants: Counter[str] = Counter()
        self.lists: dict[str, list[Audit]] = {name: [] for name in _LISTS}
        self.keys = {kind: array("q") for kind in ("exact", "masked")}

    def add(self, row: Row) -> None:
        self.counts["read"] += 1
        self.counts["scored"] += row.is_scored
        if row.reason is None:
            self.counts["usable"] += 1
            answered = "unlabeled" if row.answer is None else "answer_only"
            self.counts["labeled" if row.equation else answered] += 1
            self.counts["rounded"] += row.is_rounded
            for constant in leaves(row.equation, Number) if row.equation else ():
                self.constants[format_number(constant.value)] += 1
        for name, reason in zip(_LISTS, (row.reason, row.warning, _disagreement(row)), strict=True):
            if reason:
                where = {"file": self.source, "row": row.record.number, "place": row.place}
                cause = _DISAGREES if name == "disagreements" else cause_of(reason)
                self.lists[name].append(where | {"id": row.id, "reason": reason, "cause": cause})
        if row.problem:
            self.keys["exact"].append(row.twin_keys.exact)
            self.keys["masked"].append(row.twin_keys.masked)


def audit(
    datasets: Iterable[Dataset], on_row: Callable[[Dataset, Row], None] | None = None
) -> Audit:
    tallies = []
    for dataset in datasets:
        tallies.append(Tally(dataset))
        for row in dataset:
            tallies[-1].add(row)
            if on_row:
                on_row(dataset, row)
    return combine(tallies)


def combine(tallies: Sequence[Tally]) -> Audit:
    """Return totals over all files, the same for each under `files`, and their `twins`."""
    files = [
        {"file": tally.source, **_summary([tally]), "notes": tally.notes}
        | {"columns": tally.columns, "encoding": tally.encoding}
        for tally in tallies
    ]
    return {**_summary(tallies), "files": files, "twins": _twins(tallies)}


def cause_lines(report: Audit) -> list[str]:
    """Return a line for each cause for which rows were rejected or only partly read."""
    return [
        f"{first['file']}, {first['place']}: {first['reason']}"
        + (f" (and {len(others):,} more rows like it)" if others else "")
        for kind in ("rejected", "warnings")
        for first, *others in by_cause(report[kind]).values()
    ]


def grouped_findings(report: Audit) -> list[str]:
    """Return a line for each cause, with its count, and under it the first of its rows."""
    lines = []
    for kind, label in zip(_LISTS, ("rejected", "warning", "disagrees"), strict=True):
        for cause, entries in by_cause(report[kind]).items():
            indent = ""
            if len(entries) > 1:
                lines.append(f"{label}, {len(entries):,} rows: {cause}")
                indent = "  "
            lines += [
                f"{indent}{label}, {entry['place']}: {entry['reason']}"
                for entry in entries[:_ROWS_SHOWN]
            ]
            if rest := [str(entry["row"]) for entry in entries[_ROWS_SHOWN:]]:
                shown = [*rest[:20], "..."] if len(rest) > 20 else rest
                lines.append(f"  and rows {', '.join(shown)}")
    return lines


def reading_line(columns: Mapping[str, str], encoding: str | None) -> str:
    """Say which column got which role, and in which encoding the file was read."""
    roles = ", ".join(f"{role} from {name!r}" for name, role in columns.items())
    return "; ".join(filter(None, [roles, encoding and f"encoding {encoding}"]))


def count_line(file: Audit) -> str:
    read, usable = file["read"], file["usable"]
    return f"{read:,} rows read, {usable:,} usable, {read - usable:,} rejected"


def _summary(tallies: Sequence[Tally]) -> Audit:
    counts = {name: sum(tally.counts[name] for tally in tallies) for name in _COUNTS}
    lists = {name: [entry for tally in tallies for entry in tally.lists[name]] for name in _LISTS}
    labeled, graded = counts["labeled"], counts["scored"]
    agreeing = labeled - len(lists["disagreements"])
    return {
        **counts,
        "ceiling": (agreeing - counts["rounded"]) / graded if labeled else None,
        "rounded_ceiling": agreeing / graded if labeled else None,
        "causes": {cause: len(group) for cause, group in by_cause(lists["rejected"]).items()},
        "constants": dict(sum((tally.constants for tally in tallies), Counter()).most_common()),
        **lists,
    }


def _disagreement(row: Row) -> str | None:
    if not row.disagrees:
        return None
    assert row.problem and row.equation and row.value is not None and row.answer is not None
    equation = to_text(fill(row.equation, row.problem.values))
    return f"{equation} is {answer_cell(row.value)}, but the answer is {answer_cell(row.answer)}"


def _twins(tallies: Sequence[Tally]) -> list[Audit]:
    """Count the rows of `file` with a twin in `other`, or in an earlier row of the same file.

    The count of `masked` twins, which may differ in their numbers, includes the `exact` ones.
    """

    def count(kind: str, first: Tally, second: Tally) -> int:
        keys = np.asarray(first.keys[kind])
        if first is second:
            return len(keys) - len(np.unique(keys))
        return int(np.isin(keys, np.asarray(second.keys[kind])).sum())

    return [
        {"file": first.source, "other": second.source}
        | {kind: count(kind, first, second) for kind in first.keys}
        for first, second in [*zip(tallies, tallies, strict=True), *permutations(tallies, 2)]
    ]
