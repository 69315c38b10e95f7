"""Starts or resumes a sweep, and writes what it found."""

from usm.cluster.startup import ray_session
from usm.configuration import to_yaml
from usm.data.writing import write_table
from usm.errors import UsmError
from usm.launch import checked_uri, recording_the_end, sole_driver
from usm.ledger import LEDGER, Ledger, Trial
from usm.method.paraphrasing import paraphraser_stage
from usm.method.teacher import teacher_stage
from usm.observer import Observer
from usm.preparation import Sources, prepare
from usm.report.page import write_report
from usm.results import CONFIG, PAGE
from usm.storage import Location
from usm.sweeping.plan import Cell, Plan, describe, source_reader
from usm.tracking.courier import Courier
from usm.tracking.journal import Journal
from usm.version import __version__

BEST, TABLE = "best.yaml", "trials.csv"


def launch_sweep(plan: Plan, out: Location, observer: Observer, *, verbose: bool = False) -> Ledger:
    tracking = plan.common.tracking
    uri = checked_uri(plan.common, out)
    cells = _read_cells(plan, observer)
    with sole_driver(out):
        if not (out / LEDGER).exists():
            if taken := [name for name in (CONFIG, BEST, TABLE, PAGE) if (out / name).exists()]:
                raise UsmError(
                    f"{out} has a {taken[0]} that no sweep put there. Choose another --out."
                )
            Ledger().write(out)
        # Tags, not parameters: a sweep may be widened and resumed, and a parameter cannot change.
        tags = {
            "usm.version": __version__,
            "usm.sweep": plan.settings.model_dump_json(exclude_none=True)[:5000],
            "mlflow.note.content": (plan.settings.description or "")[:5000],
        }
        journal = Journal(
            out, "sweep", name=out.name, params={}, tags=tags, **tracking.model_dump()
        )
        with Courier(out, uri, observer).running(), recording_the_end(journal):
            ledger = _run_trials(plan, cells, out, journal, observer, verbose)
            _write_findings(ledger, cells, out, journal)
    return ledger


def best_trial(ledger: Ledger) -> Trial:
    """The most accurate on validation data; of equals, the one with fewest labels."""
    return max(ledger.chosen(), key=lambda trial: (trial.accuracy, -trial.labels))


def describe_plan(plan: Plan, observer: Observer) -> list[str]:
    cells = _read_cells(plan, observer).values()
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
            (teacher, config.decoding, config.selection.passes_needed, data.pool.fingerprint)
            if is_scored
            else None,
        )
        for names, stage in zip(found.values(), stages, strict=True):
            names.add(stage)
    return found


def _read_cells(plan: Plan, observer: Observer) -> dict[str, tuple[Cell, Sources]]:
    read = source_reader()
    cells: dict[str, tuple[Cell, Sources]] = {}
    notes: dict[str, None] = {}
    with observer.task("reading the data", len(plan.cells)) as advance:
        for done, cell in enumerate(plan.cells, start=1):
            sources = read(cell.config().data)
            notes |= dict.fromkeys(prepare(cell.config(), sources).notes)
            cells[plan.identity(cell, sources)] = cell, sources
            advance(done)
    for note in notes:
        observer.note(note)
    return cells


def _run_trials(
    plan: Plan,
    cells: dict[str, tuple[Cell, Sources]],
    out: Location,
    journal: Journal,
    observer: Observer,
    verbose: bool,
) -> Ledger:
    with ray_session(observer, verbose=verbose):
        from usm.cluster.resources import check_shared, cluster_nodes, settle
        from usm.cluster.tuning import run_trials, trials_that_fit
        from usm.sweeping.director import SweepDirector
        from usm.sweeping.trial import run_trial

        nodes = cluster_nodes()
        compute = settle(plan.common.compute, nodes)
        check_shared(out, nodes)
        director = SweepDirector(plan, cells, out, journal, observer)
        if count := director.remaining:
            concurrent = min(
                trials_that_fit(compute, nodes), plan.settings.concurrent or count, count
            )
            observer.note(f"{count} trials to run, {concurrent} at a time.")
            with observer.task("trials", count) as advance:
                director.begin(compute, advance)
                try:
                    run_trials(
                        director,
                        run_trial,
                        count,
                        concurrent,
                        compute,
                        out / "checkpoints",
                        observer.note,
                    )
                finally:
                    director.abandon()
        return director.ledger


def _write_findings(
    ledger: Ledger, cells: dict[str, tuple[Cell, Sources]], out: Location, journal: Journal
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
        (out / BEST).remove()
        raise UsmError(f"Every trial failed. The first: {ledger.current()[0].error}")
    best = best_trial(ledger)
    (out / BEST).write(to_yaml(cells[best.cell][0].config(best.params)))
    write_report([out], out / PAGE)
    journal.record.artifacts += [BEST, PAGE]
    journal.record.model = f"{best.folder}/model"
    journal.record.tags["usm.best_trial"] = best.name
    journal.log(best.metrics)
