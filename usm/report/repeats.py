"""Groups the models of runs into repeats: the seeds and folds of one experiment.

Only repeats are averaged, and no score is lost: models that differ in any other way stay apart.
"""

from collections.abc import Iterator

from pandas import DataFrame, Series

from usm.config.dotted import Flat
from usm.hashing import fingerprint
from usm.report.frame import Run
from usm.report.names import joined, method_name, spelled
from usm.report.provenance import FILES, data_differences, scored_files
from usm.report.summary import is_measured
from usm.storage.results import Accuracies

_EXPERIMENT = ["model", "method", "spelled_settings", "data", "ratio"]


def repeats(runs: DataFrame) -> Iterator[DataFrame]:
    """Yield the models to average, with the columns of `Run` and of `_models`, and two more.

    `apart` is what sets them apart from others of their method and settings. `problems` names the
    folds or files that they were scored on, where experiments differ in those.
    """
    runs = runs[runs["chosen"] & runs["result"].map(is_measured)]
    if runs.empty:
        return
    runs = runs.assign(scored_file=scored_files(runs))
    for _, table in runs.groupby(["dataset", "scored_on"], sort=False):
        differences = zip(table.itertuples(), data_differences(table), strict=True)
        rows = [row | {"run": run.Index} for run, data in differences for row in _models(run, data)]
        models = DataFrame(rows, dtype=object).join(table, on="run")
        models["problems"] = models["run"].map(_problems(models))
        for _, experiment in models.groupby([*_EXPERIMENT, "problems"], sort=False):
            experiment = experiment.assign(apart=_apart(experiment))
            for _, alike in experiment.groupby("apart", sort=False):
                yield _once_each(alike)


def _trained(run: Run) -> dict[str, Accuracies]:
    """Return the scores of the run's models, on test data or else on validation data.

    `final` is the same model as `student`, unless the student fell short of its teacher.
    """
    result, is_tested = run.result, run.scored_on == "test"
    models = {
        "teacher": result["teacher"],
        "control": result["control"],
        "student": result["final"] if result["best_round"] else result.get("rejected_student"),
        "final": result["final"] if result["rounds"] else None,
    }
    return {name: model if is_tested else model["valid"] for name, model in models.items() if model}


def _models(run: Run, data: Flat) -> Iterator[dict[str, object]]:
    """Yield a row for each model of a run, given how the run's `data` differs from the others'.

    `draw` stands for the seed and the files, in which repeats differ.
    """
    trained = _trained(run)
    for model, scores in trained.items():
        method, settings = method_name(model, run.settings, run.changes)
        yield {
            "model": model,
            "method": method,
            "method_settings": settings,
            "spelled_settings": joined(*sorted(settings)),
            "data": spelled({key: data[key] for key in data if _affects(key, run, model)}),
            "draw": fingerprint(run.settings["seed"], run.result["fingerprints"]),
            "scores": scores,
            "outcome": f"{scores['equation_accuracy']} {scores['answer_accuracy']}",
            "run_scores": trained,
        }


def _affects(key: str, run: Run, model: str) -> bool:
    """The pool's files count for every model, since they decide which problems are twin-free."""
    uses_phrases = model in ("student", "final") or run.settings["solver.name"] == "graph2tree"
    return key != "data.phrases" or uses_phrases


def _problems(models: DataFrame) -> Series:
    """Name, by run, the files that its experiment was scored on, unless all have the same.

    Experiments on other problems go into other tables, or a setting would seem to make the gap.
    A run's last model speaks for the run, so that a teacher stays with its student.
    """
    last = models.drop_duplicates("run", keep="last").set_index("run")
    scored = last.groupby(_EXPERIMENT)["scored_file"]
    files = scored.transform(lambda names: joined(*sorted(set(names))))
    return files if files.nunique() > 1 else Series("", index=last.index)


def _apart(models: DataFrame) -> list[str]:
    """Say what sets each model apart: its data, and whatever explains a clash.

    Models clash if they have the same seed and files, and yet scored differently. They are told
    apart by the settings in which they differ or, failing that, by the names of their runs.
    """
    if not (clash := _clashes(models, ["draw"])).any():
        return list(models["data"])
    settings = DataFrame(map(_circumstances, models.itertuples()), index=models.index)
    varies = settings[clash].groupby(models["draw"]).nunique(dropna=False).max() > 1
    causes = settings[sorted(settings.columns[varies])].fillna("None")
    models = models.assign(cause=[spelled(dict(row)) for _, row in causes.iterrows()])
    names = ("run " + models["name"]).where(_clashes(models, ["cause", "draw"]), "")
    return list(map(joined, models["data"], models["cause"], names))


def _clashes(models: DataFrame, alike_in: list[str]) -> Series:
    return models.groupby(alike_in)["outcome"].transform("nunique") > 1


def _circumstances(run: Run) -> dict[str, str]:
    settings = {
        key: str(value)
        for key, value in run.settings.items()
        if key not in FILES and not key.startswith("tracking.")
    }
    return settings | {"usm": run.result["usm_version"]}


def _once_each(models: DataFrame) -> DataFrame:
    """A model that several runs share counts once, in the run that has most to compare it with."""
    models = models.sort_values("run_scores", key=lambda scores: scores.map(len), kind="stable")
    last = models.drop_duplicates("draw", keep="last").set_index("draw")
    return last.loc[models["draw"].unique()]
