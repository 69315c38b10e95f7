"""Writes what a sweep found, to its folder and to its records for MLflow."""

from typing import Any

from usm.config.loading import to_yaml
from usm.config.search_space import LABEL_RATIO
from usm.data.rows.writing import write_table
from usm.errors import UsmError
from usm.evaluation.ranking import chosen_trials, ranking, tied_trials
from usm.report.baseline import ranking_rows
from usm.report.page import write_report
from usm.report.searches import conclusions
from usm.storage.objectives import OBJECTIVE
from usm.storage.results import BEST, MODEL, PAGE, RANKING, TABLE
from usm.storage.sweep_state import SweepState, Trial
from usm.sweeps.cells import Sweep
from usm.tracking.run_log import amend_record

FINDINGS = (BEST, TABLE, RANKING, PAGE, "report.md", "report.csv")


def trial_rows(state: SweepState) -> list[dict[str, Any]]:
    """The rows of `trials.csv`."""
    chosen, tied, rows = chosen_trials(state), tied_trials(state), []
    for trial in state.current():
        row: dict[str, Any] = {"trial": trial.name, "status": trial.status}
        row |= {"chosen": trial in chosen, "tied_with_best": tied[trial.name]}
        row["is_start"] = trial.is_start
        if LABEL_RATIO in trial.params:
            row["on_pareto_front"] = _is_on_pareto_front(trial, state)
        row |= trial.conditions | trial.params
        row["objective"] = state.score(trial) if trial.has_result else None
        row |= {name: value for name, value in trial.metrics.items() if name != OBJECTIVE}
        row["rounds_run"] = max(trial.curve, default=None)
        rows.append(row | {"seconds": trial.seconds, "error": trial.error})
    return rows


def _is_on_pareto_front(trial: Trial, state: SweepState) -> bool:
    """Say whether it is the best of its cell's trials that have no more labels than it has."""
    if not trial.has_result:
        return False
    finished = (peer for peer in state.of_cell(trial.cell) if peer.has_result)
    rivals = (peer for peer in finished if peer.labels <= trial.labels)
    return trial is max(rivals, key=lambda peer: (state.score(peer), -peer.labels))


def write_findings(sweep: Sweep) -> None:
    state, out, run_log = sweep.state, sweep.output, sweep.run_log
    write_table(out / TABLE, rows := trial_rows(state))
    run_log.record.artifacts = [TABLE]
    if not (settings := ranking(state)):
        raise UsmError(f"Every trial failed. The first: {state.current()[0].error}")
    if len(sweep.plan.settings.search) > 1:
        from usm.sweeps.controller import study_of

        study = study_of(sweep)
        state.importances = {cell: study.importances(state.of_cell(cell)) for cell in sweep.cells}
        state.write(out.unguarded)
    best = settings[0].first
    write_table(out / RANKING, ranking_rows(state))
    (out / BEST).write(to_yaml(sweep.config_of(best)))
    write_report([out], out / PAGE)
    for trial, row in zip(state.current(), rows, strict=True):
        marks = {"best": trial is best} | {name: row[name] for name in ("chosen", "tied_with_best")}
        tags = {f"usm.{name}": str(mark).lower() for name, mark in marks.items()}
        amend_record(out.unguarded / trial.folder, tags, model=MODEL if trial is best else None)
    run_log.record.artifacts += [BEST, RANKING, PAGE]
    run_log.record.model = f"{best.folder}/{MODEL}"
    run_log.record.tags |= {
        "usm.best_trial": best.name,
        "usm.best_setting": settings[0].title,
        "usm.conclusion": " ".join(conclusions(state))[:5000],
    }
    run_log.log({name: settings[0].mean(name) for name in best.metrics})
