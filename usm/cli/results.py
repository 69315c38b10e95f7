"""The commands that work on what runs and sweeps have left."""

from typing import Annotated, Any

from typer import Argument, Option

from usm.cli import options
from usm.cli.console import print_json, print_table, say
from usm.errors import UsmError
from usm.observer import clock
from usm.storage.location import Location
from usm.storage.objectives import describe_objective
from usm.storage.output import RESULTS, Output
from usm.storage.results import PAGE, RANKING, RESULT, REVIEW, TABLE
from usm.storage.sweep_state import SWEEP_STATE, describe

Folder = Annotated[str, Argument(metavar="DIR", help="A run's or a sweep's folder.")]

_MOST_DONE_SHOWN = 10


def report(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Runs' and sweeps' folders.")],
    out: Annotated[
        str,
        Option(
            help=".html for a page, with a .md and a .csv; .tex for tables; .pdf or .svg for plots."
        ),
    ],
    deviation: Annotated[
        bool, Option("--deviation", help="Give accuracies in tables as mean ± standard deviation.")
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


def sync(
    folder: Folder,
    uri: Annotated[str | None, Option(help="Another MLflow than the run's own.")] = None,
) -> None:
    """Send MLflow whatever records of a run or sweep it lacks."""
    from usm.tracking.mlflow_sync import sync_folder

    say(f"MLflow at {sync_folder(Location.of(folder), uri)} is up to date.")


def status(folder: Folder, as_json: options.AsJson = False) -> None:
    """Show what is done, running and failed, the best so far, and the time left."""
    from usm.experiment.status import read_status

    summary = read_status(Location.of(folder))
    if as_json:
        print_json(summary)
        return
    line = f"{summary['kind'].capitalize()}: {summary['state']}"
    if summary["seconds_left"] is not None:
        line += f", about {clock(summary['seconds_left'])} left"
    say(f"{line}. Last written {clock(summary['seconds_since_update'])} ago.")
    print_details = _print_sweep if summary["kind"] == "sweep" else _print_run
    print_details(summary)
    for work in (*summary.get("trials", ()), summary):
        if work["error"]:
            more = f" See {work['traceback']}" if work["traceback"] else ""
            say(f"{work.get('name', 'It')} failed: {work['error']}{more}")
    if summary["state"] in ("failed", "interrupted"):
        say("Run the same command again to resume.")


def _print_run(summary: dict[str, Any]) -> None:
    def progress(stage: dict[str, Any]) -> str:
        if stage["state"] == "done":
            return "stored" if stage["seconds"] is None else clock(stage["seconds"])
        return f"{stage['done']:,} of {stage['total']:,}" if stage["total"] else ""

    if rows := [(stage["name"], stage["state"], progress(stage)) for stage in summary["stages"]]:
        print_table(("stage", "state", "time or progress"), rows)
    if best := summary["best"]:
        model = f"round {best['round']}" if best["round"] else "the teacher"
        say(f"\nBest on validation data: {model}, {best['valid_answer_accuracy']:.1%}.")


def _print_sweep(summary: dict[str, Any]) -> None:
    def outcome(trial: dict[str, Any]) -> str:
        score = trial["objective"]
        return (trial["stage"] or "") if score is None else f"{score:.1%}"

    for title, counts in {"Trials": summary["counts"], "Stages": summary["stored_stages"]}.items():
        listed = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        say(f"{title}: {listed or 'none yet'}.")
    done = [trial for trial in summary["trials"] if trial["state"] == "done"]
    done.sort(key=lambda trial: -trial["objective"])
    not_done = [trial for trial in summary["trials"] if trial["state"] != "done"]
    if rows := [
        (trial["name"], describe(trial["settings"]), trial["state"], outcome(trial))
        for trial in done[:_MOST_DONE_SHOWN] + not_done
    ]:
        print_table(("trial", "settings", "state", "objective, or stage"), rows)
    if best := summary["best"]:
        mean = f", the mean of {best['repeats']} repeats" if best["repeats"] > 1 else ""
        score = f"{describe_objective(summary['objective'])} {best['objective']:.1%}"
        say(f"\nThe choice so far: {best['setting']}, with {score}{mean}.")
