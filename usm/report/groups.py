"""Accuracy by a user's column, and coverage, as tables for the console and the page alike."""

from collections.abc import Mapping
from typing import Any

from usm.report.summary import NOTHING, Table, percent

EMPTY, NOT_REACHED = "(empty)", "not reached"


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


def coverage_table(reached: Mapping[str, Mapping[str, Any] | None]) -> Table:
    def cells(cut: Mapping[str, Any] | None) -> list[str]:
        if cut is None:
            return [NOT_REACHED, NOTHING, NOTHING]
        interval = interval_text(cut["precision_interval"])
        return [percent(cut["coverage"]), str(cut["confidence"]), interval]

    header = ["precision", "problems answered (%)", "confidence threshold"]
    rows = [[f"{float(precision):.0%}", *cells(cut)] for precision, cut in reached.items()]
    return Table([*header, "95% interval of the precision"], rows)
