"""Several runs side by side: what sets each apart, and how it differs from the first."""

import os
from operator import gt
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import quote

from pandas import DataFrame

from usm.evaluation.intervals import Interval, paired_interval
from usm.report.frame import Run, shared_settings
from usm.report.names import joined, method_name, spelled
from usm.report.provenance import data_differences, scored_files
from usm.report.summary import NOTHING, Table, count_by_source, counted, percent, spread
from usm.storage.location import Location
from usm.storage.results import PAGE, Result
from usm.storage.sweep_state import describe_value

_ENOUGH_SHARED = 0.5  # of the smaller set. Folds share a few problems, where a data set has copies.
_TO_COMPARE = (
    "To list the problems that only one of them gets right, give the two folders and a labeled "
    "file to `usm compare OLD NEW FILE --out changes.html`."
)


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
                **{f"{noun}s": f"{count:,}" for noun, count in count_by_source(run.result).items()},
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


class _Difference(NamedTuple):
    """How a run's final model differs from that of the run `other`, on the problems of both."""

    other: str
    gain: Interval
    fixed: int
    broken: int


def differences_table(runs: DataFrame) -> Table:
    """Pair each run's final model with that of the first earlier run that has its problems."""
    rows = []
    for place, run in enumerate(runs.iloc[1:].itertuples(), start=1):
        if isinstance(found := _paired(run, runs.iloc[:place]), str):
            cause = f"not paired with the runs before it: {found}"
            rows.append([run.name, NOTHING, cause, NOTHING, NOTHING, NOTHING])
        else:
            counts = (f"{count:,}" for count in (found.gain.size, found.fixed, found.broken))
            rows.append([run.name, found.other, spread(found.gain, "+"), *counts])
    header = ["run", "compared with", "difference (points)", "shared problems", "fixed", "broken"]
    return Table(header, rows)


def findings(runs: DataFrame) -> list[str]:
    """Say of two runs which is better, what labels they had, and how to see what changed."""
    if len(runs) != 2:
        return []
    old, new = runs.itertuples()
    if isinstance(found := _paired(new, runs.iloc[:1]), str):
        verdict = f"Which run is better cannot be told from this report: {found}."
    else:
        sides = sorted([(found.fixed, new.name), (found.broken, old.name)], reverse=True)
        (won, leader), (lost, other) = sides
        lead = spread(found.gain._replace(mean=abs(found.gain.mean)))
        verdict = "Neither is clearly better."
        if found.gain.is_clear:
            verdict = f"{leader} is better than {other}."
        verdict += (
            f" On {counted(found.gain.size, 'problem')}, their accuracies differ by {lead} points "
            f"(paired 95% interval). {leader} alone solves {won:,} of them, "
            f"and {other} alone solves {lost:,}."
        )
    sentences = [verdict]
    if any(any(count_by_source(run.result).values()) for run in (old, new)):
        sentences.append(
            " ".join(f"{run.name} learned from {_labels(run.result)}." for run in (old, new))
        )
    return [*sentences, _TO_COMPARE]


def _labels(result: Result) -> str:
    equations = result["counts"]["labeled"] - result["counts"].get("answer_only", 0)
    counts = {"equation": equations} | count_by_source(result)
    told = [counted(count, noun) for noun, count in counts.items() if count]
    return " and ".join(told) or "no labels"


def _paired(run: Run, earlier: DataFrame) -> _Difference | str:
    """A string says why the run is paired with none of the earlier ones."""
    recorded = [other for other in earlier.itertuples() if other.right]
    if not (run.right and recorded):
        return "a run has no record of its answers; use usm compare on their models"
    for other in recorded:
        shared = run.right.keys() & other.right.keys()
        if len(shared) >= _ENOUGH_SHARED * min(len(run.right), len(other.right)):
            new, old = ([side[problem] for problem in shared] for side in (run.right, other.right))
            fixed, broken = sum(map(gt, new, old)), sum(map(gt, old, new))
            return _Difference(other.name, paired_interval(new, old), fixed, broken)
    return "they were scored on different problems, so their scores cannot be compared"
