"""A sweep's settings in order of merit, with each one's paired difference from the baseline."""

from itertools import starmap
from typing import Any

from pandas import DataFrame, Series

from usm.evaluation.intervals import Interval, mean_interval, with_deviation
from usm.evaluation.ranking import Setting, baseline_of, ranking, tied_settings
from usm.evaluation.ties import problem_count
from usm.report.searches import TIED
from usm.report.summary import NOTHING, Table, percent, spread
from usm.storage.objectives import METRICS
from usm.storage.sweep_state import ACCURACY, SweepState, describe

_METRICS = {"validation": ACCURACY, "test": "test_answer_accuracy"}


def ranking_rows(state: SweepState) -> list[dict[str, Any]]:
    """The rows of `ranking.csv`. Each margin is half the width of a 95% interval."""
    settings, rows = ranking(state), []
    for setting, tied in zip(settings, tied_settings(settings, state), strict=True):
        trials = setting.trials.values()
        row: dict[str, Any] = {"setting": setting.title, "repeats": len(trials)}
        baseline = baseline_of(setting, settings, state)
        for data, metric in _METRICS.items():
            scores = _by_repeat(setting, metric)
            row |= _interval(data, scores)
            row |= _interval(f"{data}_difference", scores - _by_repeat(baseline, metric))
        row["tied_with_best"] = tied
        row["validation_problems"] = problem_count(trials, state.objective) or None
        row["objective"] = setting.mean(METRICS[state.objective])
        rows.append(row | {"trials": " ".join(trial.name for trial in trials)})
    return rows


def ranking_table(state: SweepState, deviation: bool = False) -> Table:
    """Show `ranking_rows`, without the columns that say nothing."""
    ranked = DataFrame(ranking_rows(state), dtype=object)
    table = ranked[["setting", "repeats"]].astype(str)
    for data in _METRICS:
        from_baseline = f"{data} difference from {describe(state.baseline)}"
        columns = [(data, f"{data} accuracy (%)", ""), (f"{data}_difference", from_baseline, "+")]
        for name, title, sign in columns:
            if ranked[name].notna().any():
                found = starmap(Interval, ranked[[name, f"{name}_margin", "repeats"]].values)
                shown = map(with_deviation, found) if deviation and not sign else found
                table[title] = [
                    NOTHING if interval.mean is None else spread(interval, sign)
                    for interval in shown
                ]
    if METRICS[state.objective] != ACCURACY:
        table["objective (%)"] = ranked["objective"].map(percent)
    if len(ranked) > 1:
        table["tied with the best"] = [TIED[tied] for tied in ranked["tied_with_best"]]
    return Table(list(table.columns), table.values.tolist())


def _by_repeat(setting: Setting | None, metric: str) -> Series:
    trials = setting.trials if setting else {}
    return Series({repeat: trials[repeat].metrics.get(metric) for repeat in trials}, dtype=float)


def _interval(name: str, values: Series) -> dict[str, float | None]:
    known = values.dropna().tolist()
    mean, margin, _ = mean_interval(known) if known else (None, None, 0)
    return {name: mean, f"{name}_margin": margin}
