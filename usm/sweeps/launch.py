"""Starts or resumes a sweep, and writes what it found."""

import json
import time
from contextlib import ExitStack

from usm.cluster.startup import check_outlives_job, cluster_for
from usm.config.students import solver_names
from usm.credentials import without_credentials
from usm.errors import UsmError
from usm.experiment.launch import checked_uri, recording_the_end, results_folder, sole_driver
from usm.observer import Observer
from usm.storage.location import Location
from usm.storage.objectives import METRICS
from usm.storage.output import Output
from usm.storage.results import TRACEBACK
from usm.storage.sweep_state import SWEEP_STATE, SweepState
from usm.sweeps.cells import Sweep, enter_cells, read_cells
from usm.sweeps.findings import FINDINGS, write_findings
from usm.sweeps.plan import Plan, stages_of
from usm.tracking.mlflow_sync import MlflowSync
from usm.tracking.run_log import Record, RunLog, amend_record, read_record
from usm.tracking.source import source_tags
from usm.tracking.sweep_params import sweep_params
from usm.version import __version__


def launch_sweep(
    plan: Plan, folder: str, observer: Observer, *, verbose: bool = False, force: bool = False
) -> SweepState:
    output = results_folder(folder, (cell.config() for cell in plan.cells), force=force)
    out = output.unguarded
    uri = checked_uri(plan.common, out)
    stages = stages_of(plan.settings, out)
    check_outlives_job("sweep.stages", stages)
    read = read_cells(plan, observer)
    with sole_driver(out):
        earlier = _claim(output)
        state = SweepState.read(out)
        cells = enter_cells(read, state, out)
        state.description, state.trials_per_cell = plan.settings.description, plan.trials_per_cell
        if _trials_to_run(state):  # a finished sweep stands, even if its setting no longer acts
            plan.refuse_idle([cell.holds for cell in read])
        state.repeats, state.baseline = plan.settings.repeats, plan.baseline
        state.objective, state.at_once = _objective(plan, state, out), 1
        state.stages = without_credentials(stages.address) if plan.settings.stages else None
        state.write(out)
        for trial in state.trials:
            if trial.status == "running":  # the last command was killed outright
                amend_record(out / trial.folder, {}, status="KILLED", updated=time.time())
        sweep = Sweep(plan, cells, state, output, _run_log(plan, state, out, earlier))
        with MlflowSync(out, uri, observer).running(), recording_the_end(sweep.run_log):
            _run_trials(sweep, observer, verbose)
            write_findings(sweep)
    return state


def _claim(out: Output) -> Record | None:
    """Refuse a folder in which the sweep would replace someone's work. Return its record."""
    earlier = read_record(out)
    if earlier and not (out / SWEEP_STATE).exists():
        raise UsmError(f"{out} holds a run. Choose another --out.")
    for file in (out / name for name in FINDINGS if (out / name).exists()):
        file.check() if earlier is None or earlier.has_file_hashes else file.adopt()
    ((out.unguarded if earlier else out) / TRACEBACK).remove()
    return earlier


def _objective(plan: Plan, state: SweepState, out: Location) -> str:
    """A resumed sweep keeps the objective that its finished trials were measured by."""
    finished = [trial for trial in state.current() if trial.has_result]
    if not finished:
        return plan.objective
    objective = plan.settings.objective or state.objective
    if any(trial.metrics.get(METRICS[objective]) is None for trial in finished):
        raise UsmError(
            f"The finished trials in {out} were not measured by sweep.objective={objective}. "
            f"Choose another --out, and keep their work with sweep.stages={out / 'stages'}."
        )
    return objective


def _trials_to_run(state: SweepState) -> int:
    return state.unstarted() + sum(not trial.has_result for trial in state.current())


def _run_log(plan: Plan, state: SweepState, out: Location, earlier: Record | None) -> RunLog:
    section = without_credentials(plan.settings.model_dump(mode="json", exclude_none=True))
    tags = source_tags("usm sweep") | {
        "usm.objective": state.objective,
        "usm.version": __version__,
        "usm.sweep": json.dumps(section)[:5000],
        "mlflow.note.content": (plan.settings.description or "")[:5000],
    }
    params = sweep_params(plan.settings, [cell.config() for cell in plan.cells], earlier)
    tracking = plan.common.tracking.model_dump()
    return RunLog(out, earlier, name=out.name, given=[], params=params, tags=tags, **tracking)


def _run_trials(sweep: Sweep, observer: Observer, verbose: bool) -> None:
    if not (count := _trials_to_run(sweep.state)):
        return
    plan, out = sweep.plan, sweep.output.unguarded
    solvers = [name for cell in plan.cells for name in solver_names(cell.config())]
    cluster = cluster_for(plan.common.compute, solvers, observer, out, verbose=verbose)
    # Interrupted trials are marked after Ray has ended them, or they could overwrite the mark.
    with ExitStack() as after_ray, cluster as (compute, capacity):
        from usm.cluster.tuning import run_trials
        from usm.sweeps.controller import SweepController
        from usm.sweeps.trial import run_trial

        with observer.task("trials", count) as advance:
            controller = SweepController(sweep, compute, observer, advance)
            after_ray.callback(controller.abandon)
            most = min(count, plan.settings.concurrent or count)
            run_trials(controller, run_trial, count, most, compute, out / "checkpoints", capacity)
