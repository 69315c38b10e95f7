"""The commands that train, and those that work on what training left."""

import os
import re
from typing import Annotated, Literal

import typer

from usm.cli import options
from usm.cli.console import ConsoleObserver, print_json, print_table, say
from usm.config.settings import Config
from usm.errors import UsmError
from usm.report import summary
from usm.storage.location import Location
from usm.storage.output import RESULTS, Output
from usm.storage.results import BEST, EQUATIONS, MODEL, PAGE, RANKING, RESULT, REVIEW, TABLE, Result
from usm.storage.sweep_state import SWEEP_STATE

app = typer.Typer()

Out = Annotated[
    str | None, typer.Option(help="The output folder or URI. The same command resumes there.")
]
Settings = Annotated[list[str] | None, typer.Argument(metavar="[CONFIG.yaml] [KEY=VALUE]...")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check everything, show the plan and its cost, and stop.")
]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Ray's own output.")]


@app.command()
def run(
    settings: Settings = None,
    out: Out = None,
    dry_run: DryRun = False,
    as_json: options.AsJson = False,
    verbose: Verbose = False,
    force: options.Force = False,
) -> None:
    """Train a teacher, then students on its pseudo-labels. With no data.train: the demo corpus."""
    from usm.config.loading import given_settings, load_config

    given = given_settings(*_file_and_overrides(settings))
    config = load_config(given)
    if _is_dry(dry_run, as_json):
        _print_dry_run(config, as_json)
        return
    out = _required(out)
    from usm.experiment.launch import launch_run

    _print_summary(launch_run(given, out, ConsoleObserver(), verbose=verbose, force=force))
    say(f"\nModel: {Location.of(out) / MODEL}")
    if (sheet := Location.of(out) / EQUATIONS).exists():
        say(f"Equations for the answer keys: {sheet}")
    _print_links(out, config.tracking.uri)


@app.command()
def sweep(
    config: Annotated[str, typer.Argument(metavar="CONFIG.yaml")],
    settings: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    out: Out = None,
    dry_run: DryRun = False,
    as_json: options.AsJson = False,
    verbose: Verbose = False,
    force: options.Force = False,
) -> None:
    """Run a grid of conditions, with an Optuna search inside each cell."""
    from usm.sweeps.plan import load_plan

    plan = load_plan(config, settings or [])
    if _is_dry(dry_run, as_json):
        from usm.sweeps.dry_run import describe_estimate, estimate_sweep

        estimate = estimate_sweep(plan, ConsoleObserver())
        print_json(estimate) if as_json else say("\n".join(describe_estimate(plan, estimate)))
        return
    from usm.evaluation.ranking import ranking
    from usm.report.baseline import ranking_table
    from usm.report.searches import conclusions, search_tables
    from usm.sweeps.launch import launch_sweep

    folder = Location.of(_required(out))
    state = launch_sweep(plan, folder.address, ConsoleObserver(), verbose=verbose, force=force)
    tables = list(search_tables(state).values())
    print_table(*(tables[0] if len(tables) == 1 else ranking_table(state)))
    failed = sum(not trial.has_result for trial in state.current())
    say(f"\n{len(state.current())} trials, of which {failed} failed.")
    say("\n".join(conclusions(state)))
    best = ranking(state)[0].first
    say(f"To repeat {best.title} (trial {best.name}): usm run {folder / BEST} --out DIR")
    _print_links(folder.address, plan.common.tracking.uri)


@app.command()
def pretrain(
    settings: Settings = None,
    out: Out = None,
    verbose: Verbose = False,
    force: options.Force = False,
) -> None:
    """Continue a BERT checkpoint's pretraining on problem text, for `solver.pretrained`."""
    from usm.config.loading import given_settings, load_config

    given = given_settings(
        *_file_and_overrides(settings), {"solver.name": "unilm", "pretraining.epochs": 10}
    )
    if not load_config(given).pretraining.epochs:
        raise UsmError("pretraining.epochs is 0, so there is nothing to do. Raise it.")
    folder = Location.of(_required(out))
    from usm.experiment.launch import launch_pretraining

    launch_pretraining(given, folder.address, ConsoleObserver(), verbose=verbose, force=force)
    say(f"To use it: usm run solver.name=unilm solver.pretrained={folder / MODEL} ...")


@app.command()
def starter(
    settings: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    out: Out = None,
    language: Annotated[Literal["en", "zh"], typer.Option(help="`en` or `zh`.")] = "en",
    verbose: Verbose = False,
    force: options.Force = False,
) -> None:
    """Train a starter like the shipped one, on usm's corpus of model-written stories."""
    from usm.experiment.launch import launch_run
    from usm.experiment.starter import starter_settings, write_halved

    folder, observer = Location.of(_required(out)), ConsoleObserver()
    corpus = Output.folder(folder / "data", "starter", force=force)
    halved = Output.folder(folder / "half", "starter", force=force)
    given = starter_settings(language, settings or [], corpus)
    _print_summary(launch_run(given, folder, observer, verbose=verbose, force=force))
    write_halved(folder, halved)
    say(f"\nTo use it: usm run training.start_from={folder / MODEL} data.train=FILE --out DIR")
    say(f"The same model at half the size: {halved}")


@app.command()
def report(
    folders: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="Runs' and sweeps' folders.")
    ],
    out: Annotated[
        str,
        typer.Option(
            help=".html for a page, with a .md and a .csv; .tex for tables; .pdf or .svg for plots."
        ),
    ],
    deviation: Annotated[
        bool,
        typer.Option("--deviation", help="Give accuracies in tables as mean ± standard deviation."),
    ] = False,
    force: options.Force = False,
) -> None:
    """Compare runs and sweeps in the layout of the paper's tables."""
    from usm.report.page import FOR_PAPERS, write_report

    places = [Location.of(folder) for folder in folders]
    target = Location.of(out)
    is_results = any((target.parent / name).exists() for name in (RESULT, SWEEP_STATE))
    if is_results and target.with_suffix(".html").name == PAGE and {*places} != {target.parent}:
        raise UsmError(f"{out} is the name of that folder's own report. Choose another.")
    inputs = [(place / name).address for place in places for name in (TABLE, RANKING, REVIEW)]
    page = Output.file(out, RESULTS, (*options.PAGE_SUFFIXES, *FOR_PAPERS), inputs, force=force)
    say(f"Wrote {', '.join(map(str, write_report(places, page, deviation=deviation)))}.")


@app.command()
def sync(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run's or a sweep's folder.")],
    uri: Annotated[str | None, typer.Option(help="Another MLflow than the run's own.")] = None,
) -> None:
    """Send MLflow whatever records of a run or sweep it lacks."""
    from usm.tracking.mlflow_sync import sync_folder

    say(f"MLflow at {sync_folder(Location.of(folder), uri)} is up to date.")


def _file_and_overrides(arguments: list[str] | None) -> tuple[str | None, list[str]]:
    if not arguments or (re.match(r"[\w.]+=", arguments[0]) and not os.path.isfile(arguments[0])):
        return None, arguments or []
    return arguments[0], arguments[1:]


def _required(out: str | None) -> str:
    if not out:
        raise UsmError("Name a folder for the results: --out DIR.")
    return out


def _is_dry(dry_run: bool, as_json: bool) -> bool:
    if as_json and not dry_run:
        raise UsmError("--json goes with --dry-run. Results are in the files under --out.")
    return dry_run


def _print_dry_run(config: Config, as_json: bool) -> None:
    from usm.config.loading import to_yaml
    from usm.experiment.cost import describe_cost, dry_run
    from usm.experiment.preparation import fitted_to_language, read_sources, reader

    sources = read_sources(config.data, reader(ConsoleObserver()))
    estimate = dry_run(config := fitted_to_language(config, sources), sources)
    if as_json:
        print_json(estimate)
        return
    cost = describe_cost(estimate["estimated_core_seconds"], estimate["estimated_memory_bytes"])
    counts = summary.describe_counts(estimate["counts"])
    lines = [*estimate["notes"], f"Problems: {counts}", f"{cost}."]
    say(to_yaml(config) + "\n".join(f"# {line}" for line in lines))


def _print_summary(result: Result) -> None:
    say(f"\nProblems: {summary.describe_counts(result['counts'])}")
    for table in summary.training_tables(result).values():
        print_table(*table)
    print_table(*summary.scores_table(result))
    say(f"\n{summary.verdict(result)}")


def _print_links(out: str, setting: str | None) -> None:
    from usm.tracking.address import sqlite_path, tracking_uri

    uri = tracking_uri(setting)
    say(f"Report: {Location.of(out) / PAGE}")
    say(f"MLflow: {f'mlflow server --backend-store-uri {uri}' if sqlite_path(uri) else uri}")
