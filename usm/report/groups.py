"""Accuracy by a user's column as a table, for the console and the page alike."""

from collections.abc import Mapping
from typing import Any

from usm.report.summary import Table, percent

EMPTY = "(empty)"


def interval_text(interval: tuple[float, float]) -> str:
    return " to ".join(map(percent, interval))


def groups_table(column: str, groups: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = [
        [
            value or EMPTY,
            f"{scores['count']:,}",
            percent(scores["answer_accuracy"]),
            interval_text(scores["answer_interval"]),
        ]
        for value, scores in groups.items()
    ]
    return Table([column, "problems", "answer accuracy (%)", "95% interval"], rows)
