"""The commands that train, and those that work on what training left."""

import os
from typing import Annotated, Any

import typer

from usm.cli.console import ConsoleObserver, print_table, say
from usm.errors import UsmError
from usm.storage import Location

app = typer.Typer()

Out = Annotated[
    str | None, typer.Option(help="The output folder or URI. The same command resumes there.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check everything, show the plan, and stop.")
]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Ray's own output.")]


@app.command()
def run(
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[CONFIG.yaml] [KEY=VALUE]...")
    ] = None,
    out: Out = None,
    dry_run: DryRun = False,
    verbose: Verbose = False,
) -> None:
    """Train a teacher, then students on its pseudo-labels. With no data.train: the demo corpus."""
    from usm.configuration import load_config, to_yaml

    overrides = list(settings or [])
    has_file = overrides and (
        "=" not in overrides[0]
        or os.path.isfile(overrides[0])
        or overrides[0].split("=")[0].count("://")
    )
    config = load_config(overrides.pop(0) if has_file else None, overrides)
    if dry_run:
        from usm.preparation import prepare, read_sources

        prepared = prepare(config, read_sources(config.data))
        say(
            to_yaml(config)
            + "\n".join(f"# {line}" for line in (*prepared.notes, _counts(prepared.split.counts)))
        )
        return
    out = _required(out)
    from usm.launch import launch_run

    _print_summary(launch_run(config, out, ConsoleObserver(), verbose=verbose))
    say(f"\nModel: {Location.of(out) / 'model'}")
    _print_links(out, config.tracking.uri)


def _required(out: str | None) -> str:
    if not out:
        raise UsmError("Name a folder for the results: --out DIR.")
    return out


def _counts(counts: dict[str, int]) -> str:
    return "Problems: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _print_summary(result: dict[str, Any]) -> None:
    from usm.report.summary import rounds_table, scores_table, verdict

    say(f"\n{_counts(result['counts'])}")
    print_table(*rounds_table(result))
    print_table(*scores_table(result))
    say(f"\n{verdict(result)}")


def _print_links(out: str, setting: str | None) -> None:
    from usm.tracking.address import shown, sqlite_path, tracking_uri

    uri = tracking_uri(setting)
    say(f"Report: {Location.of(out) / 'report.html'}")
    say(f"MLflow: {f'mlflow server --backend-store-uri {uri}' if sqlite_path(uri) else shown(uri)}")
