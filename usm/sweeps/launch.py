"""Starts or resumes a sweep, and writes what it found."""

import json
from contextlib import ExitStack

from usm.cluster.startup import ray_session
from usm.config.loading import to_yaml
from usm.credentials import without_credentials
from usm.data.rows.writing import write_table
from usm.errors import UsmError
from usm.experiment.launch import checked_uri, recording_the_end, results_folder, sole_driver
from usm.observer import Observer
from usm.report.baseline import ranking_rows
from usm.report.page import write_report
from usm.storage.output import Output
from usm.storage.ranking import ranking
from usm.storage.results import BEST, PAGE, RANKING, TABLE, TRACEBACK
from usm.storage.sweep_state import SWEEP_STATE, SweepState, describe
from usm.sweeps.cells import ReadCell, enter_cells, read_cells
from usm.sweeps.plan import Plan
from usm.tracking.mlflow_sync import MlflowSync
from usm.tracking.run_log import Record, RunLog, end_record, read_record
from usm.version import __version__

_FINDINGS = (BEST, TABLE, RANKING, PAGE, "report.md", "report.csv")


def launch_sweep(
    plan: Plan, folder: str, observer: Observer, *, verbose: bool = False, force: bool = False
) -> SweepState:
    tracking = plan.common.tracking
    output = results_folder(folder, (cell.config() for cell in plan.cells), force=force)
    out = output.unguarded
    uri = checked_uri(plan.common, out)
    read = read_cells(plan, observer)
    with sole_driver(out):
        earlier = _claim(output)
        state = SweepState.read(out)
        cells = enter_cells(read, state, out)
        state.description, state.trials_per_cell = plan.settings.description, plan.trials_per_cell
        state.repeats, state.baseline = plan.settings.repeats, plan.baseline
        state.write(out)
        for trial in (trial for trial in state.trials if trial.status == "running"):
            end_record(out / trial.folder, "KILLED", {})  # its command had no time to say so
        # Tags, not parameters: a sweep may be widened and resumed, and a parameter cannot change.
        section = without_credentials(plan.settings.model_dump(mode="json", exclude_none=True))
        tags = {
            "usm.version": __version__,
            "usm.sweep": json.dumps(section)[:5000],
            "mlflow.note.content": (plan.settings.description or "")[:5000],
        }
        run_log = RunLog(
            out, earlier, name=out.name, given=[], params={}, tags=tags, **tracking.model_dump()
        )
        with MlflowSync(out, uri, observer).running(), recording_the_end(run_log):
            _run_trials(plan, cells, state, output, run_log, observer, verbose)
            _write_findings(state, cells, output, run_log)
    return state


def _claim(out: Output) -> Record | None:
    """Refuse a folder in which the sweep would replace someone's work. Return its record."""
    earlier = read_record(out)
    if earlier and not (out / SWEEP_STATE).exists():
        raise UsmError(f"{out} holds a run. Choose another --out.")
    for file in (out / name for name in _FINDINGS if (out / name).exists()):
        file.check() if earlier is None or earlier.has_file_hashes else file.adopt()
    ((out.unguarded if earlier else out) / TRACEBACK).remove()
    return earlier


def describe_plan(plan: Plan, observer: Observer) -> list[str]:
    cells = read_cells(plan, observer)
    each, search, compute = plan.trials_per_cell, plan.settings.search, plan.common.compute
    lines = [f"{len(cells) * each} trials: {len(cells)} cells of {each}"]
    lines += [f"  {read.cell.title or 'the settings as given'}" for read in cells]
    lines += ["Searched in each cell:"] * bool(search)
    lines += [
        f"  {key}: {describe(space.model_dump(exclude_defaults=True))}"
        for key, space in search.items()
    ]
    lines.append("Shared stages:")
    for kind in cells[0].stages[0]:
        names = [{stages[kind] for stages in read.stages} for read in cells]
        if any(len(variants - {None}) > 1 for variants in names):
            lines.append(f"  {kind}: depend on the searched settings, so up to one for each trial")
        else:
            lines.append(f"  {kind}: {len(set().union(*names) - {None})} for all trials")
    gpus = (
        "1 GPU where there are any"
        if compute.gpus_per_worker is None
        else f"{compute.gpus_per_worker:g} GPU"
    )
    at_once = plan.settings.concurrent
    return [
        *lines,
        f"Resources of a trial: {compute.train_workers} training "
        f"worker(s) with {compute.cpus_per_worker} "
        f"CPU, then {compute.scoring_actors} scoring actor(s) with 1 CPU; each with {gpus}",
        f"Trials at a time: as many as fit{f', up to {at_once}' if at_once else ''}",
    ]


def _run_trials(
    plan: Plan,
    cells: dict[str, ReadCell],
    state: SweepState,
    output: Output,
    run_log: RunLog,
    observer: Observer,
    verbose: bool,
) -> None:
    count = state.unstarted() + sum(not trial.has_result for trial in state.current())
    if not count:
        return
    out = output.unguarded
    # The trials are marked only once Ray has ended them, or they could write that they still run.
    with ExitStack() as afterwards, ray_session(observer, verbose=verbose) as may_grow:
        from usm.cluster.capacity import Capacity
        from usm.cluster.resources import settle
        from usm.cluster.tuning import run_trials
        from usm.sweeps.controller import SweepController
        from usm.sweeps.trial import run_trial

        asked = plan.common.compute
        capacity = Capacity(asked.wait_minutes if may_grow else None, observer.note, out)
        compute, most = settle(asked, capacity), min(count, plan.settings.concurrent or count)
        controller = SweepController(plan, cells, state, output, run_log, observer)
        afterwards.callback(controller.abandon)
        with observer.task("trials", count) as advance:
            controller.begin(compute, advance)
            run_trials(controller, run_trial, count, most, compute, out / "checkpoints", capacity)


def _write_findings(
    state: SweepState, cells: dict[str, ReadCell], out: Output, run_log: RunLog
) -> None:
    chosen = {trial.name for trial in state.chosen()}
    rows = [
        {"trial": trial.name, "status": trial.status, "chosen": trial.name in chosen}
        | (trial.conditions | trial.params | trial.metrics)
        | {"rounds_run": max(trial.curve, default=None), "error": trial.error}
        for trial in state.current()
    ]
    write_table(out / TABLE, rows)
    run_log.record.artifacts = [TABLE]
    if not chosen:
        raise UsmError(f"Every trial failed. The first: {state.current()[0].error}")
    setting = ranking(state)[0]
    best = setting.first
    write_table(out / RANKING, ranking_rows(state))
    (out / BEST).write(to_yaml(cells[best.cell].cell.config(best.params)))
    write_report([out], out / PAGE)
    run_log.record.artifacts += [BEST, RANKING, PAGE]
    run_log.record.model = f"{best.folder}/model"
    run_log.record.tags["usm.best_trial"] = best.name
    run_log.record.tags["usm.best_setting"] = setting.title
    run_log.log({name: setting.mean(name) for name in best.metrics})
