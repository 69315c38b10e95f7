"""The commands that train. Each imports torch only once its settings have passed."""

import os
import re
from typing import Annotated, Literal

from typer import Argument, Option

from usm.cli import options
from usm.cli.console import ConsoleObserver, print_json, print_table, say
from usm.config.loading import given_settings, load_config, to_yaml
from usm.config.settings import Config
from usm.errors import UsmError
from usm.report import summary
from usm.storage.location import Location
from usm.storage.output import Output
from usm.storage.results import BEST, EQUATIONS, MODEL, PAGE, Result

Out = Annotated[
    str | None, Option(help="The output folder or URI. The same command resumes there.")
]
Settings = Annotated[list[str] | None, Argument(metavar="[CONFIG.yaml] [KEY=VALUE]...")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Check everything, show the plan and its cost, and stop.")
]
Verbose = Annotated[bool, Option("--verbose", help="Show Ray's own output.")]


def run(
    settings: Settings = None,
    out: Out = None,
    dry_run: DryRun = False,
    as_json: options.AsJson = False,
    verbose: Verbose = False,
    force: options.Force = False,
) -> None:
    """Train a teacher, then students on its pseudo-labels. With no data.train: the demo corpus."""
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


def sweep(
    config: Annotated[str, Argument(metavar="CONFIG.yaml")],
    settings: Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...")] = None,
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
        if as_json:
            print_json(estimate)
        else:
            say("\n".join(describe_estimate(plan, estimate)))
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


def pretrain(
    settings: Settings = None,
    out: Out = None,
    verbose: Verbose = False,
    force: options.Force = False,
) -> None:
    """Continue a BERT checkpoint's pretraining on problem text, for `solver.pretrained`."""
    given = given_settings(
        *_file_and_overrides(settings), {"solver.name": "unilm", "pretraining.epochs": 10}
    )
    if not load_config(given).pretraining.epochs:
        raise UsmError("pretraining.epochs is 0, so there is nothing to do. Raise it.")
    folder = Location.of(_required(out))
    from usm.experiment.launch import launch_pretraining

    launch_pretraining(given, folder.address, ConsoleObserver(), verbose=verbose, force=force)
    say(f"To use it: usm run solver.name=unilm solver.pretrained={folder / MODEL} ...")


def starter(
    settings: Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...")] = None,
    out: Out = None,
    language: Annotated[Literal["en", "zh"], Option(help="`en` or `zh`.")] = "en",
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
