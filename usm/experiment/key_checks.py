"""Has each answer key of a file checked by a model that has not learned it."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from usm.config.dotted import Flat, flatten
from usm.config.loading import load_config, read_yaml
from usm.config.settings import ComputeSettings
from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.data.splits.sources import Source
from usm.data.text.twins import twin_keys
from usm.errors import DataError, UsmError
from usm.experiment.held_out import learned_keys
from usm.experiment.preparation import Prepared, prepare, read_sources, reader
from usm.inference.answer_keys.evidence import Check, check, model_equations
from usm.inference.predictor import ModelParts
from usm.method.cross_fit import FOLDS, cross_fit
from usm.method.pipeline import Pipeline
from usm.method.stages.inputs import Inputs
from usm.method.stages.runner import StageRunner
from usm.observer import Observer
from usm.stages.store import StageStore
from usm.storage.location import Location
from usm.storage.results import CONFIG, MODEL, RESULT
from usm.training.backend import InlineBackend

_TEACHERS_ALONE: Flat = {"rounds": 0, "compute.train_workers": 1}


def check_keys(
    folder: Location, parts: ModelParts, dataset: Dataset, observer: Observer
) -> list[Check]:
    """`folder` is the model's or its run's. New models stay among its stages, if it is writable."""
    rows = [row for row in dataset if row.problem and row.answer is not None]
    if not rows:
        raise DataError(f"{dataset.source} has no answer to check. Add a column named answer.")
    by_need: dict[bool, list[Row]] = {True: [], False: []}
    for row in rows:
        by_need[not parts.origin.is_known or parts.has_learned(row.problem)].append(row)
    run = _run_of(folder)
    with ExitStack() as stack:
        root = Location.of(stack.enter_context(tempfile.TemporaryDirectory()))
        if run and (not run.is_local or os.access(run, os.W_OK)):
            root = run
        backend, store = InlineBackend(ComputeSettings()), StageStore(root / "stages")
        runner = StageRunner(backend, store, observer, lambda metrics, step: None)
        judged = [(parts, by_need[False])]
        if learned := by_need[True]:
            observer.note(
                f"The model may have learned {len(learned):,} of these keys. They are checked by "
                f"{FOLDS} models, each trained without a share of the labels."
            )
            judged += _held_out(learned, _prepared(run, parts, dataset, observer), runner)
        checks = []
        for model, judged_rows in judged:
            for row, solution in zip(
                judged_rows, runner.solve("checking the keys", model, judged_rows), strict=True
            ):
                # A fold's model was never calibrated, and is much like the one that was.
                rated = solution if model is parts else parts.rated(row.problem, solution)
                if rated.exact:
                    checks.append(check(row, rated, model_equations(row, rated, model)))
    if unchecked := len(rows) - len(checks):
        observer.note(f"{unchecked:,} keys are not checked: no model without them has an answer.")
    return checks


def _run_of(folder: Location) -> Location | None:
    places = (folder, folder.parent) if folder.name == MODEL else (folder,)
    runs = (place for place in places if (place / CONFIG).exists() and (place / RESULT).exists())
    return next(runs, None)


def _prepared(
    run: Location | None, parts: ModelParts, dataset: Dataset, observer: Observer
) -> Prepared:
    """Return the run as it was or, without it, the default recipe with its solver on the file."""
    if run:
        try:
            config = load_config(flatten(read_yaml(run / CONFIG)) | _TEACHERS_ALONE)
            return prepare(config, read_sources(config.data, reader(observer)))
        except UsmError as error:
            observer.note(f"The run's own data cannot be used, so this file is: {error}")
    settings = {"solver": parts.spec.settings.model_dump(), "data.train": dataset.source}
    return prepare(
        load_config(settings | _TEACHERS_ALONE), {"train": Source.read(dataset, "train")}
    )


def _held_out(
    rows: Sequence[Row], prepared: Prepared, runner: StageRunner
) -> Iterator[tuple[ModelParts, list[Row]]]:
    """Yield each fold's model with the rows that it is the first to lack."""
    data, parent = prepared.split.training, prepared.parent
    trained = set(learned_keys(data, is_student=False))
    waiting = [
        (twin_keys(row.problem).exact, row)
        for row in rows
        if row.problem and not (parent and parent.origin.has_learned(row.problem))
    ]
    pipeline = Pipeline(Inputs(prepared.config, data, prepared.untrained, runner))
    for model, held_out in cross_fit(pipeline, FOLDS, rounds=0):
        known = trained - {twin_keys(row.problem).exact for row in held_out if row.problem}
        yield model.parts, [row for key, row in waiting if key not in known]
        waiting = [(key, row) for key, row in waiting if key in known]
