"""The `usm status` command."""

from typing import Annotated, Any

import typer

from usm.cli import options
from usm.cli.console import print_json, print_table, say
from usm.observer import clock
from usm.storage.location import Location

app = typer.Typer()

_MOST_DONE_SHOWN = 10


@app.command()
def status(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run's or a sweep's folder.")],
    as_json: options.AsJson = False,
) -> None:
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
    (_print_sweep if summary["kind"] == "sweep" else _print_run)(summary)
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
    from usm.storage.objectives import describe_objective
    from usm.storage.sweep_state import describe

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
