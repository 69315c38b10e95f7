"""Several runs side by side: what sets each apart, and how it differs from the first."""

import os
from operator import gt
from pathlib import PurePath
from urllib.parse import quote

from pandas import DataFrame

from usm.evaluation.intervals import paired_interval
from usm.report.frame import shared_settings
from usm.report.names import joined, method_name, spelled
from usm.report.provenance import data_differences, scored_files
from usm.report.summary import NOTHING, Table, percent, spread
from usm.storage.location import Location
from usm.storage.results import PAGE, Result, read_right
from usm.storage.sweep_state import describe_value

_ENOUGH_SHARED = 0.5  # of the smaller set. Folds share a few problems, where a data set has copies.

_Right = dict[str, bool] | None  # whether a run got each problem right, if it has a record


class Link(str):
    """A table's cell that leads somewhere, in a page."""

    href: str | None = None


def link(name: str, folder: Location, page: Location) -> Link:
    """Lead to the folder's own report, by a path that outlasts moving both."""
    cell, target = Link(name), folder / PAGE
    if target.is_local and page.is_local and target.exists() and target.address != page.address:
        cell.href = "./" + quote(PurePath(os.path.relpath(target, page.parent)).as_posix())
    return cell


def runs_table(runs: DataFrame, page: Location) -> Table:
    """A column in which all runs are alike is left out, unless it holds a score."""
    shared, rows = shared_settings(runs), []
    searched = list(dict.fromkeys(key for keys in runs["searched"] for key in keys))
    every = zip(runs.itertuples(), data_differences(runs), scored_files(runs), strict=True)
    for run, data, scored_file in every:
        name = f"{run.name} (chosen)" if run.chosen and run.searched else run.name
        model = "final" if run.result["rounds"] else "teacher"
        method, settings = method_name(model, run.settings, run.changes)
        unshared = joined(*(setting for setting in settings if setting not in shared))
        rows.append(
            {
                "run": link(name, run.folder, page),
                "data": joined(run.dataset, spelled(data)),
                "scored on": scored_file,
                "method": method,
                "settings that differ": unshared or NOTHING,
                "labeled problems": f"{run.result['counts']['labeled']:,}",
                "seed": str(run.settings["seed"]),
            }
            | {key: describe_value(run.settings.get(key)) for key in searched}
        )
    conditions, scores = DataFrame(rows, dtype=object), DataFrame(map(_scores, runs["result"]))
    differing = [name for name in conditions.columns[1:] if conditions[name].nunique() > 1]
    header = ["run", scores.columns[0], *differing, *scores.columns[1:]]
    return Table(header, conditions.join(scores)[header].values.tolist())


def _scores(result: Result) -> dict[str, str]:
    return {
        "final, test (%)": percent(result["final"]["answer_accuracy"]),
        "twin-free (%)": percent(result["final"]["twin_free"]["answer_accuracy"]),
        "teacher, test (%)": percent(result["teacher"]["answer_accuracy"]),
        "final, validation (%)": percent(result["final"]["valid"]["answer_accuracy"]),
        "round kept": str(result["best_round"]),
    }


def differences_table(runs: DataFrame) -> Table:
    """Pair each run's final model with that of the first earlier run that has its problems."""
    right = [(run.name, read_right(run.folder)) for run in runs.itertuples()]
    rows = [[name, *_paired(answers, right[:at])] for at, (name, answers) in enumerate(right) if at]
    header = ["run", "compared with", "difference (points)", "shared problems", "fixed", "broken"]
    return Table(header, rows)


def _paired(right: _Right, earlier: list[tuple[str, _Right]]) -> list[str]:
    recorded = [(name, other) for name, other in earlier if other]
    cause = "a run has no record of its answers; use `usm compare` on their models"
    if right and recorded:
        cause = "they were scored on different problems, so their scores cannot be compared"
        for name, other in recorded:
            shared = right.keys() & other.keys()
            if len(shared) >= _ENOUGH_SHARED * min(len(right), len(other)):
                new, old = ([side[problem] for problem in shared] for side in (right, other))
                fixed, broken = sum(map(gt, new, old)), sum(map(gt, old, new))
                counts = (f"{count:,}" for count in (len(shared), fixed, broken))
                return [name, spread(paired_interval(new, old), "+"), *counts]
    return [NOTHING, f"not paired with the runs before it: {cause}", *[NOTHING] * 3]
