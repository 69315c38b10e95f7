"""The table of trials, which holds all that the page needs of each run."""

import csv
from pathlib import Path

from benchmarks.paper.cells import Cell, planned
from usm.evaluation.intervals import Interval, paired_interval
from usm.report.frame import read_runs
from usm.storage.location import Location
from usm.storage.results import read_right
from usm.storage.sweep_state import SWEEP_STATE, SweepState

TRIALS = Path(__file__).with_name("trials.csv")


def read_trials(file=TRIALS):
    return list(csv.DictReader(file.read_text().splitlines())) if file.exists() else []


def cell_of(row):
    return Cell(row["data"], row["method"], row["measure"], float(row["ratio"]), int(row["repeat"]))


def still_to_run(rows, data_dir="data"):
    """Return each cell that the rows lack, with its settings."""
    done = {cell_of(row) for row in rows if not row["search"]}
    return {cell: settings for cell, settings in planned(data_dir).items() if cell not in done}


def add_trials(out, file=TRIALS):
    """Add the finished trials of the sweeps in `out`. A cell that the table has keeps its row."""
    rows = read_trials(file)
    for state_file in sorted(Path(out).glob(f"*/{SWEEP_STATE}")):
        state = SweepState.read(folder := Location.of(state_file.parent))
        finished = [trial for trial in state.current() if trial.has_result]
        if state.trials_per_cell > 1:
            if len(finished) == state.trials_per_cell and not any(row["search"] for row in rows):
                rows += _search_rows(folder, finished)
        elif finished:
            done = {cell_of(row) for row in rows if not row["search"]}
            runs = read_runs([folder])[0].itertuples()
            rows += [_row(run) for run in runs if Cell.of(run.settings) not in done]
    if rows:
        with file.open("w", newline="") as stream:
            writer = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


def _search_rows(folder, trials):
    """More labels mean more test problems that are copies, so pair on those that all kept."""
    runs = list(read_runs([folder])[0].itertuples())
    shared = set.intersection(*(set(read_right(run.folder)) for run in runs))
    rows = []
    for run, trial in zip(runs, trials, strict=True):
        roles = {"tried": True, "start": trial.is_start, "chosen": run.chosen}
        rows.append(_row(run, shared) | {"search": " ".join(filter(roles.get, roles))})
    return rows


def _row(run, shared=None):
    result, right = run.result, read_right(run.folder)
    problems = sorted(shared or right)
    first = result["rounds"][0] if result["rounds"] else {}
    row = Cell.of(run.settings)._asdict() | {
        "search": "",
        "beta_scale": run.settings["selection.beta_scale"] if first else None,
        "alpha": run.settings["reward.alpha"] if first else None,
        "valid": result["final"]["valid"]["answer_accuracy"],
    }
    for model in ("final", "teacher", "control"):
        scores = result[model]["with_learned"] if result[model] else {}
        row |= {
            f"{model}_{kind}": scores.get(f"{kind}_accuracy") for kind in ("equation", "answer")
        }
    for gain in ("gain", "gain_over_control"):
        interval = (first and result[gain]) or {}
        row |= {gain: interval.get("mean"), f"{gain}_margin": interval.get("margin")}
    row |= {
        name: first.get(name) for name in ("selected", "pseudo_label_accuracy", "pool_accuracy")
    }
    row["prefers_gold"] = (result["paraphraser"] or {}).get("prefers_gold")
    row["problems"] = len(problems)
    # A bit for each test problem, in the order of their hashes: whether the final model is right.
    row["right"] = hex(sum(right[problem] << place for place, problem in enumerate(problems)))
    return {name: f"{value:.4g}" if type(value) is float else value for name, value in row.items()}


def stored_gain(row, name):
    if not row[name]:
        return None
    return Interval(float(row[name]), float(row[f"{name}_margin"]), int(row["problems"]))


def lead(row, other):
    """Return how much more often the row's model is right than the other's, on the same split."""
    count = int(row["problems"])
    if int(other["problems"]) != count:
        raise SystemExit(f"{cell_of(row)} and {cell_of(other)} have different test problems.")
    first, second = (int(trial["right"], 16) for trial in (row, other))
    return paired_interval(*([bits >> at & 1 for at in range(count)] for bits in (first, second)))
