"""Several runs side by side: what sets each apart, and how it differs from the first."""

import os
from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import quote

from usm.evaluation.intervals import paired_interval
from usm.report.comparison import shared_settings
from usm.report.entries import Entry, spelled
from usm.report.provenance import data_differences, scored_files
from usm.report.summary import NOTHING, Table, percent, spread
from usm.storage.location import Location
from usm.storage.results import PAGE, read_right

_ENOUGH_SHARED = 0.5  # of the smaller set. Folds share a few problems, where a data set has copies.


class Link(str):
    """A table's cell that leads somewhere, in a page."""

    href: str | None = None


def link(name: str, folder: Location, page: Location) -> Link:
    """Lead to the folder's own report, by a path that outlasts moving both."""
    cell, target = Link(name), folder / PAGE
    if target.is_local and page.is_local and target.exists() and target.address != page.address:
        cell.href = "./" + quote(PurePath(os.path.relpath(target, page.parent)).as_posix())
    return cell


def runs_table(entries: Sequence[Entry], page: Location) -> Table:
    """A column in which all runs are alike is left out, unless it holds a score."""
    shared, files = shared_settings(entries), scored_files(entries)
    searched = list(dict.fromkeys(key for entry in entries for key in entry.searched))
    conditions, scores = [], []
    for entry, data in zip(entries, data_differences(entries), strict=True):
        result = entry.result
        method, own = entry.method("final" if result["rounds"] else "teacher")
        conditions.append(
            {
                "data": ", ".join(filter(None, (entry.dataset, spelled(data)))),
                "scored on": files[entry.name],
                "method": method,
                "settings that differ": ", ".join(it for it in own if it not in shared) or NOTHING,
                "labeled problems": f"{result['counts']['labeled']:,}",
                "seed": str(entry.settings["seed"]),
            }
            | {key: _value(entry.settings.get(key)) for key in searched}
        )
        scores.append(
            {
                "final, test (%)": percent(result["final"]["answer_accuracy"]),
                "twin-free (%)": percent(result["final"]["twin_free"]["answer_accuracy"]),
                "teacher, test (%)": percent(result["teacher"]["answer_accuracy"]),
                "final, validation (%)": percent(result["final"]["valid"]["answer_accuracy"]),
                "round kept": str(result["best_round"]),
            }
        )
    differing = [name for name in conditions[0] if len({each[name] for each in conditions}) > 1]
    first, *rest = scores[0]
    rows = [
        [
            link(
                entry.name + " (chosen)" * bool(entry.chosen and entry.searched), entry.folder, page
            ),
            its[first],
            *(own[name] for name in differing),
            *(its[name] for name in rest),
        ]
        for entry, own, its in zip(entries, conditions, scores, strict=True)
    ]
    return Table(["run", first, *differing, *rest], rows)


def differences_table(runs: Sequence[Entry]) -> Table:
    """Pair each run's final model with that of the first earlier run that has its problems."""
    right, rows = [read_right(run.folder) for run in runs], []
    for at, run in enumerate(runs[1:], start=1):
        own = right[at]
        cause = "they were scored on different problems, so their scores cannot be compared"
        if own is None or not any(right[:at]):
            cause = "a run has no record of its answers; use `usm compare` on their models"
        row = [run.name, NOTHING, f"not paired with the runs before it: {cause}", *[NOTHING] * 3]
        for earlier, other in zip(runs[:at], right, strict=False):
            shared = own.keys() & other.keys() if own and other else set()
            if own and other and len(shared) >= _ENOUGH_SHARED * min(len(own), len(other)):
                gain = paired_interval([own[it] for it in shared], [other[it] for it in shared])
                fixed, broken = (sum(own[it] - other[it] == by for it in shared) for by in (1, -1))
                counts = (f"{count:,}" for count in (len(shared), fixed, broken))
                row = [run.name, earlier.name, spread(gain, "+"), *counts]
                break
        rows.append(row)
    header = ["run", "compared with", "difference (points)", "shared problems", "fixed", "broken"]
    return Table(header, rows)


def _value(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
