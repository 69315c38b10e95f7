"""A sweep's settings in order of merit, with each one's paired difference from the baseline."""

from typing import Any

from usm.evaluation.intervals import Interval, mean_interval
from usm.evaluation.ranking import Setting, baseline_of, ranking, tied_settings
from usm.evaluation.ties import problem_count
from usm.report.searches import TIED
from usm.report.summary import NOTHING, Table, percent, spread
from usm.storage.objectives import METRICS
from usm.storage.sweep_state import ACCURACY, SweepState, describe

_METRICS = {"validation": ACCURACY, "test": "test_answer_accuracy"}


def ranking_rows(state: SweepState) -> list[dict[str, Any]]:
    """The rows of `ranking.csv`. Each margin is half the width of a 95% interval."""
    rows = []
    for setting, tied, intervals in _intervals(state):
        row: dict[str, Any] = {"setting": setting.title, "repeats": len(setting.trials)}
        for name, each in intervals.items():
            row |= {name: each and each.mean, f"{name}_margin": each and each.margin}
        problems = problem_count(setting.trials.values(), state.objective) or None
        row |= {"tied_with_best": tied, "validation_problems": problems}
        row["objective"] = setting.mean(METRICS[state.objective])
        rows.append(row | {"trials": " ".join(each.name for each in setting.trials.values())})
    return rows


def ranking_table(state: SweepState) -> Table:
    found = _intervals(state)
    titles = {data: f"{data} accuracy (%)" for data in _METRICS}
    titles |= {
        f"{data}_difference": f"{data} difference from {describe(state.baseline)}"
        for data in _METRICS
    }
    shown = [name for name in found[0][2] if any(intervals[name] for *_, intervals in found)]
    metric = METRICS[state.objective]

    def cell(name: str, interval: Interval | None) -> str:
        return spread(interval, "" if name in _METRICS else "+") if interval else NOTHING

    header, rows = ["setting", "repeats", *(titles[name] for name in shown)], []
    header += ["objective (%)"] * (metric != ACCURACY) + ["tied with the best"] * (len(found) > 1)
    for setting, tied, intervals in found:
        cells = [cell(name, intervals[name]) for name in shown]
        cells += [percent(setting.mean(metric))] * (metric != ACCURACY)
        cells += [TIED[tied]] * (len(found) > 1)
        rows.append([setting.title, str(len(setting.trials)), *cells])
    return Table(header, rows)


def _intervals(state: SweepState) -> list[tuple[Setting, bool | None, dict[str, Interval | None]]]:
    settings, found = ranking(state), []
    for setting, tied in zip(settings, tied_settings(settings, state), strict=True):
        baseline, intervals = baseline_of(setting, settings, state), {}
        for data, metric in _METRICS.items():
            own, other = _values(setting, metric), _values(baseline, metric) if baseline else {}
            differences = [own[repeat] - other[repeat] for repeat in own if repeat in other]
            for name, values in {data: [*own.values()], f"{data}_difference": differences}.items():
                intervals[name] = mean_interval(values) if values else None
        found.append((setting, tied, intervals))
    return found


def _values(setting: Setting, metric: str) -> dict[str, float]:
    values = {repeat: trial.metrics.get(metric) for repeat, trial in setting.trials.items()}
    return {repeat: value for repeat, value in values.items() if value is not None}
