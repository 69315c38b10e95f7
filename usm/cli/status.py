"""The `usm status` command."""

from typing import Annotated, Any

import typer

from usm.cli import options
from usm.cli.console import clock, print_json, print_table, say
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

    found = read_status(Location.of(folder))
    if as_json:
        print_json(found)
        return
    line = f"{found['kind'].capitalize()}: {found['state']}"
    if found["seconds_left"] is not None:
        line += f", about {clock(found['seconds_left'])} left"
    say(f"{line}. Last written {clock(found['seconds_since_update'])} ago.")
    (_print_sweep if found["kind"] == "sweep" else _print_run)(found)
    for each in (each for each in (*found.get("trials", ()), found) if each["error"]):
        more = f" See {each['traceback']}" if each["traceback"] else ""
        say(f"{each.get('name', 'It')} failed: {each['error']}{more}")
    if found["state"] in ("failed", "interrupted"):
        say("Run the same command again to resume.")


def _print_run(found: dict[str, Any]) -> None:
    def progress(stage: dict[str, Any]) -> str:
        if stage["state"] == "done":
            return "stored" if stage["seconds"] is None else clock(stage["seconds"])
        return f"{stage['done']:,} of {stage['total']:,}" if stage["total"] else ""

    if rows := [(each["name"], each["state"], progress(each)) for each in found["stages"]]:
        print_table(("stage", "state", "time or progress"), rows)
    if best := found["best"]:
        model = f"round {best['round']}" if best["round"] else "the teacher"
        say(f"\nBest on validation data: {model}, {best['valid_answer_accuracy']:.1%}.")


def _print_sweep(found: dict[str, Any]) -> None:
    from usm.storage.objectives import describe_objective
    from usm.storage.sweep_state import describe

    def outcome(trial: dict[str, Any]) -> str:
        score = trial["objective"]
        return (trial["stage"] or "") if score is None else f"{score:.1%}"

    for title, counts in {"Trials": found["counts"], "Stages": found["stored_stages"]}.items():
        listed = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        say(f"{title}: {listed or 'none yet'}.")
    done = [each for each in found["trials"] if each["state"] == "done"]
    done.sort(key=lambda each: -each["objective"])
    shown = done[:_MOST_DONE_SHOWN] + [each for each in found["trials"] if each["state"] != "done"]
    if rows := [
        (each["name"], describe(each["settings"]), each["state"], outcome(each)) for each in shown
    ]:
        print_table(("trial", "settings", "state", "objective, or stage"), rows)
    if best := found["best"]:
        mean = f", the mean of {best['repeats']} repeats" * (best["repeats"] > 1)
        score = f"{describe_objective(found['objective'])} {best['objective']:.1%}"
        say(f"\nThe choice so far: {best['setting']}, with {score}{mean}.")
