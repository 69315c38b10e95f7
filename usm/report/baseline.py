"""A sweep's settings in order of merit, with each one's paired difference from the baseline."""

from typing import Any

from usm.evaluation.intervals import Interval, mean_interval, with_deviation
from usm.evaluation.ranking import Setting, ranking
from usm.report.searches import TIED
from usm.report.summary import Table, percent, spread
from usm.storage.objectives import METRICS
from usm.storage.sweep_state import ACCURACY, SweepState, describe

_METRICS = {"validation": ACCURACY, "test": "test_answer_accuracy"}


def ranking_rows(state: SweepState) -> list[dict[str, Any]]:
    """The rows of `ranking.csv`. Each margin is half the width of a 95% interval."""
    rows = []
    for setting, intervals in _intervals(state).items():
        row: dict[str, Any] = {"setting": setting.title, "repeats": len(setting.trials)}
        for name, interval in intervals.items():
            row[name], row[f"{name}_margin"], _ = interval or (None, None, 0)
        row["tied_with_best"] = setting.is_tied
        row["validation_problems"] = len(setting.by_problem) or None
        row["objective"] = setting.mean(METRICS[state.objective])
        rows.append(row | {"trials": " ".join(trial.name for trial in setting.trials.values())})
    return rows


def ranking_table(state: SweepState, deviation: bool = False) -> Table:
    """The same as a table, without the columns that say nothing."""
    ranked, rows = _intervals(state), []
    for setting, intervals in ranked.items():
        row = {"setting": setting.title, "repeats": str(len(setting.trials))}
        for data in _METRICS:
            accuracy, gain = intervals[data], intervals[f"{data}_difference"]
            if accuracy and deviation:
                accuracy = with_deviation(accuracy)
            row[f"{data} accuracy (%)"] = spread(accuracy)
            row[f"{data} difference from {describe(state.baseline)}"] = spread(gain, "+")
        if METRICS[state.objective] != ACCURACY:
            row["objective (%)"] = percent(setting.mean(METRICS[state.objective]))
        if len(ranked) > 1:
            row["tied with the best"] = TIED[setting.is_tied]
        rows.append(row)
    return Table.of(rows, drop_empty=True)


def _intervals(state: SweepState) -> dict[Setting, dict[str, Interval | None]]:
    """Return each setting's accuracies, and their differences over the repeats that both have."""
    intervals: dict[Setting, dict[str, Interval | None]] = {
        setting: {} for setting in ranking(state)
    }
    for setting, found in intervals.items():
        # Its baseline has the baseline's labels, and is otherwise the same.
        wanted = {axis: state.baseline.get(axis, at) for axis, at in setting.conditions.items()}
        others = (other for other in intervals if other is not setting)
        baseline = next((other for other in others if other.conditions == wanted), None)
        for data, metric in _METRICS.items():
            scores = setting.by_repeat(metric)
            base = baseline.by_repeat(metric) if baseline else {}
            gains = [scores[repeat] - base[repeat] for repeat in scores if repeat in base]
            found[data] = mean_interval(list(scores.values())) if scores else None
            found[f"{data}_difference"] = mean_interval(gains) if gains else None
    return intervals
