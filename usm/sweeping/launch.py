"""Starts or resumes a sweep, and writes what it found."""

import json

from usm.cluster.startup import ray_session
from usm.configuration import to_yaml
from usm.credentials import without_credentials
from usm.data.writing import write_table
from usm.errors import UsmError
from usm.launch import checked_uri, recording_the_end, sole_driver
from usm.ledger import LEDGER, Ledger, Trial, describe
from usm.method.paraphrasing import paraphraser_stage
from usm.method.teacher import teacher_stage
from usm.observer import Observer
from usm.preparation import Sources, prepare
from usm.report.page import write_report
from usm.results import CONFIG, PAGE, TRACEBACK
from usm.storage import Location
from usm.sweeping.cells import ReadCell, enter_cells, read_cells
from usm.sweeping.plan import Cell, Plan
from usm.tracking.courier import Courier
from usm.tracking.journal import Journal, end_record
from usm.version import __version__

BEST, TABLE = "best.yaml", "trials.csv"


def launch_sweep(plan: Plan, out: Location, observer: Observer, *, verbose: bool = False) -> Ledger:
    tracking = plan.common.tracking
    uri = checked_uri(plan.common, out)
    read = read_cells(plan, observer)
    with sole_driver(out):
        taken = [name for name in (CONFIG, BEST, TABLE, PAGE) if (out / name).exists()]
        if taken and not (out / LEDGER).exists():
            raise UsmError(f"{out} has a {taken[0]} that no sweep put there. Choose another --out.")
        ledger = Ledger.read(out)
        cells = enter_cells(read, ledger)
        ledger.description, ledger.trials_per_cell = plan.settings.description, plan.trials_per_cell
        ledger.write(out)
        (out / TRACEBACK).remove()
        for trial in (trial for trial in ledger.trials if trial.status == "running"):
            end_record(out / trial.folder, "KILLED", {})  # its command had no time to say so
        # Tags, not parameters: a sweep may be widened and resumed, and a parameter cannot change.
        section = without_credentials(plan.settings.model_dump(mode="json", exclude_none=True))
        tags = {
            "usm.version": __version__,
            "usm.sweep": json.dumps(section)[:5000],
            "mlflow.note.content": (plan.settings.description or "")[:5000],
        }
        journal = Journal(
            out, "sweep", name=out.name, params={}, tags=tags, **tracking.model_dump()
        )
        with Courier(out, uri, observer).running(), recording_the_end(journal):
            _run_trials(plan, cells, ledger, out, journal, observer, verbose)
            _write_findings(ledger, cells, out, journal)
    return ledger


def best_trial(ledger: Ledger) -> Trial:
    """The most accurate on validation data; of equals, the one with fewest labels."""
    return max(ledger.chosen(), key=lambda trial: (trial.accuracy, -trial.labels))


def describe_plan(plan: Plan, observer: Observer) -> list[str]:
    cells = [(each.cell, each.sources) for each in read_cells(plan, observer)]
    each, search, compute = plan.trials_per_cell, plan.settings.search, plan.common.compute
    lines = [f"{len(cells) * each} trials: {len(cells)} cells of {each}"]
    lines += [f"  {cell.title or 'the settings as given'}" for cell, _ in cells]
    lines += ["Searched in each cell:"] * bool(search)
    lines += [
        f"  {key}: {describe(space.model_dump(exclude_defaults=True))}"
        for key, space in search.items()
    ]
    lines.append("Shared stages:")
    stages = [_first_stages(cell, sources, [{}, *plan.extremes()]) for cell, sources in cells]
    for kind in stages[0]:
        names = [cell[kind] for cell in stages]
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


def _first_stages(
    cell: Cell, sources: Sources, variants: list[dict[str, object]]
) -> dict[str, set[object]]:
    found: dict[str, set[object]] = {
        "teachers": set(),
        "paraphrasers": set(),
        "first-round scores": set(),
    }
    for config in map(cell.config, variants):
        prepared = prepare(config, sources)
        data = prepared.split.training
        teacher = teacher_stage(data, config, prepared.untrained)
        is_scored = config.rounds and data.pool
        stages = (
            teacher,
            paraphraser_stage(data, config) if is_scored and config.reward.alpha else None,
            (
                teacher,
                config.solver,
                config.decoding,
                config.selection.passes_needed,
                data.pool.fingerprint,
            )
            if is_scored
            else None,
        )
        for names, stage in zip(found.values(), stages, strict=True):
            names.add(stage)
    return found


def _run_trials(
    plan: Plan,
    cells: dict[str, ReadCell],
    ledger: Ledger,
    out: Location,
    journal: Journal,
    observer: Observer,
    verbose: bool,
) -> None:
    count = ledger.unstarted() + sum(not trial.has_result for trial in ledger.current())
    if not count:
        return
    with ray_session(observer, verbose=verbose) as may_grow:
        from usm.cluster.capacity import Capacity
        from usm.cluster.resources import settle
        from usm.cluster.tuning import run_trials
        from usm.sweeping.director import SweepDirector
        from usm.sweeping.trial import run_trial

        asked = plan.common.compute
        capacity = Capacity(asked.wait_minutes if may_grow else None, observer.note, out)
        compute, most = settle(asked, capacity), min(count, plan.settings.concurrent or count)
        director = SweepDirector(plan, cells, ledger, out, journal, observer)
        with observer.task("trials", count) as advance:
            director.begin(compute, advance)
            try:
                run_trials(director, run_trial, count, most, compute, out / "checkpoints", capacity)
            finally:
                director.abandon()


def _write_findings(
    ledger: Ledger, cells: dict[str, ReadCell], out: Location, journal: Journal
) -> None:
    chosen = {trial.name for trial in ledger.chosen()}
    rows = [
        {"trial": trial.name, "status": trial.status, "chosen": trial.name in chosen}
        | (trial.conditions | trial.params | trial.metrics)
        | {"rounds_run": max(trial.curve, default=None), "error": trial.error}
        for trial in ledger.current()
    ]
    write_table(out / TABLE, rows)
    journal.record.artifacts = [TABLE]
    if not chosen:
        raise UsmError(f"Every trial failed. The first: {ledger.current()[0].error}")
    best = best_trial(ledger)
    (out / BEST).write(to_yaml(cells[best.cell].cell.config(best.params)))
    write_report([out], out / PAGE)
    journal.record.artifacts += [BEST, PAGE]
    journal.record.model = f"{best.folder}/model"
    journal.record.tags["usm.best_trial"] = best.name
    journal.log(best.metrics)
