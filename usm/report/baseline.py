"""A sweep's settings in order of merit, with each one's paired difference from the baseline."""

from typing import Any

from usm.evaluation.intervals import Interval, mean_interval
from usm.report.summary import NOTHING, Table, spread
from usm.storage.ranking import Setting, baseline_of, ranking
from usm.storage.sweep_state import ACCURACY, SweepState, describe

_METRICS = {"validation": ACCURACY, "test": "test_answer_accuracy"}


def ranking_rows(state: SweepState) -> list[dict[str, Any]]:
    """The rows of `ranking.csv`. Each margin is half the width of a 95% interval."""
    rows = []
    for setting, intervals in _intervals(state):
        row: dict[str, Any] = {"setting": setting.title, "repeats": len(setting.trials)}
        for name, each in intervals.items():
            row |= {name: each and each.mean, f"{name}_margin": each and each.margin}
        rows.append(row | {"trials": " ".join(each.name for each in setting.trials.values())})
    return rows


def ranking_table(state: SweepState) -> Table:
    found = _intervals(state)
    titles = {data: f"{data} accuracy (%)" for data in _METRICS}
    titles |= {
        f"{data}_difference": f"{data} difference from {describe(state.baseline)}"
        for data in _METRICS
    }
    shown = [name for name in found[0][1] if any(intervals[name] for _, intervals in found)]

    def cell(name: str, interval: Interval | None) -> str:
        return spread(interval, "" if name in _METRICS else "+") if interval else NOTHING

    rows = [
        [setting.title, str(len(setting.trials)), *(cell(name, intervals[name]) for name in shown)]
        for setting, intervals in found
    ]
    return Table(["setting", "repeats", *(titles[name] for name in shown)], rows)


def _intervals(state: SweepState) -> list[tuple[Setting, dict[str, Interval | None]]]:
    settings, found = ranking(state), []
    for setting in settings:
        baseline, intervals = baseline_of(setting, settings, state), {}
        for data, metric in _METRICS.items():
            own, other = _values(setting, metric), _values(baseline, metric) if baseline else {}
            differences = [own[repeat] - other[repeat] for repeat in own if repeat in other]
            for name, values in {data: [*own.values()], f"{data}_difference": differences}.items():
                intervals[name] = mean_interval(values) if values else None
        found.append((setting, intervals))
    return found


def _values(setting: Setting, metric: str) -> dict[str, float]:
    values = {repeat: trial.metrics.get(metric) for repeat, trial in setting.trials.items()}
    return {repeat: value for repeat, value in values.items() if value is not None}
