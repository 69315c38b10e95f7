"""Reads run and sweep folders into the frame that a report is made from: a row for each run.

The report's frames hold Python objects, so that a missing value stays None and is never NaN.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pandas import DataFrame

from usm.config.dotted import Flat, flatten
from usm.config.loading import implied_settings, is_setting, read_yaml
from usm.errors import UsmError
from usm.evaluation.ranking import chosen_trials
from usm.report.names import changed_settings, dataset_name, joined, method_name
from usm.report.summary import scored_on
from usm.storage.location import Location, distinct_names
from usm.storage.migrations import current_settings, without_secrets
from usm.storage.results import CONFIG, Result, read_result, read_right
from usm.storage.sweep_state import SWEEP_STATE, SweepState, Trial, describe

_HASH = re.compile(r"[0-9a-f]{16}|[0-9a-f]{8}-\d+")  # a run without --out, or a trial


class SweepFolder(NamedTuple):
    name: str
    folder: Location
    state: SweepState


class Run(NamedTuple):
    """The frame's columns."""

    name: str
    title: str  # the same, unless that is a hash
    folder: Location
    result: Result
    right: dict[str, bool] | None  # by problem, where the run has a record
    settings: Flat
    implied: Flat  # the settings that follow from its preset and solver alone
    changes: Flat  # how its method departs from those
    searched: tuple[str, ...]  # the settings that a search chose
    dataset: str
    scored_on: str  # "test" or "validation"
    ratio: float  # of the labels
    is_trial: bool = False
    chosen: bool = True  # of a search, only the trials chosen on validation data are averaged
    sweep: SweepFolder | None = None
    label: str = ""  # its names on the grid's axes that are no settings


def read_runs(folders: Sequence[Location]) -> tuple[DataFrame, list[Trial]]:
    """Return the runs and trials that have a result, and the trials that have none."""
    folders, rows, missing = list(dict.fromkeys(folders)), [], []
    for name, folder in zip(distinct_names(folders), folders, strict=True):
        if not (folder / SWEEP_STATE).exists():
            rows.append(_read_run(folder))
            continue
        sweep = SweepFolder(name, folder, state := SweepState.read(folder))
        chosen = {trial.name for trial in chosen_trials(state)}
        for trial in state.current():
            if not trial.has_result:
                missing.append(trial)
                continue
            run = _read_run(folder / trial.folder, tuple(trial.params))
            run = run._replace(is_trial=True, sweep=sweep, chosen=trial.name in chosen)
            title = f"{folder.name}: {trial.title}" if len(folders) > 1 else trial.title
            rows.append(run._replace(title=title, label=_label(trial, state.repeats)))
    if not rows:
        raise UsmError(f"No trial in {folders[0]} has finished yet. Try again once one has.")
    names = distinct_names([run.folder for run in rows])
    rows = [run._replace(name=name) for run, name in zip(rows, names, strict=True)]
    runs = DataFrame(rows, dtype=object).astype({"is_trial": bool, "chosen": bool})
    titles = runs["title"].where(runs["title"] != "", runs["name"])
    numbers = (titles.groupby(titles).cumcount() + 1).map(" ({})".format)
    runs["title"] = titles + numbers.where(titles.duplicated(keep=False), "").astype(object)
    return runs, missing


def _label(trial: Trial, repeats: Sequence[str]) -> str:
    conditions = trial.conditions_without(repeats)
    return joined(*(str(label) for axis, label in conditions.items() if not is_setting(axis)))


def _read_run(folder: Location, searched: tuple[str, ...] = ()) -> Run:
    result = read_result(folder)
    settings = current_settings(flatten(without_secrets(read_yaml(folder / CONFIG))))
    implied = implied_settings(settings)
    if settings["data.label_ratio"] is None:
        settings["data.label_ratio"] = implied["data.label_ratio"]
    changes = changed_settings(settings, implied, searched)
    described = describe(changes | {"seed": settings["seed"]})
    return Run(
        name=folder.name,
        title=described if _HASH.fullmatch(folder.name) else "",
        folder=folder,
        result=result,
        right=read_right(folder),
        settings=settings,
        implied=implied,
        changes=changes,
        searched=searched,
        dataset=dataset_name(settings),
        scored_on=scored_on(result),
        ratio=round(float(settings["data.label_ratio"]), 3),
    )


def sweeps_of(runs: DataFrame) -> list[SweepFolder]:
    return list({sweep.name: sweep for sweep in runs["sweep"] if sweep}.values())


def shared_settings(runs: DataFrame) -> list[str]:
    """Return the preset, and the departures from it, that all runs have."""
    first, *others = (
        method_name("final", run.settings, run.changes)[1] for run in runs.itertuples()
    )
    return [setting for setting in first if all(setting in other for other in others)]
