"""Has each answer key of a file checked by a model that has not learned it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from usm.config.dotted import Flat, flatten
from usm.config.loading import load_config, read_yaml
from usm.config.settings import ComputeSettings, Config
from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.data.splits.sources import Source
from usm.data.text.twins import twin_keys
from usm.errors import DataError
from usm.experiment.preparation import prepare, read_sources, reader
from usm.inference.predictor import ModelParts
from usm.method.answer_keys.doubts import Check, check
from usm.method.cross_fit import FOLDS, cross_fit
from usm.method.pipeline import Pipeline
from usm.method.stages.inputs import Inputs
from usm.method.stages.runner import StageRunner
from usm.observer import Observer
from usm.stages.store import StageStore
from usm.storage.location import Location
from usm.storage.results import CONFIG, MODEL, RESULT
from usm.training.backend import InlineBackend
from usm.training.runtime import computing

_THE_FILE_ALONE: Flat = {
    **dict.fromkeys(("data.test", "data.unlabeled", "data.added", "data.proposed")),
    **dict.fromkeys(("data.label_ratio", "data.equation_ratio", "compute.train_workers"), 1),
    "data.use_answers": True,
    "rounds": 0,
}


def check_keys(
    folder: Location, parts: ModelParts, dataset: Dataset, observer: Observer
) -> list[Check]:
    """`folder` is the model's or its run's. The models that are trained stay among its stages."""
    rows = [row for row in dataset if row.problem and row.answer is not None]
    if not rows:
        raise DataError(f"{dataset.source} has no answer to check. Add a column named answer.")
    by_need: dict[bool, list[Row]] = {True: [], False: []}
    for row in rows:
        by_need[not parts.origin.is_known or parts.origin.has_learned(row.problem)].append(row)
    run = _run_of(folder)
    with ExitStack() as stack:
        root = run or Location.of(stack.enter_context(tempfile.TemporaryDirectory()))
        backend, store = InlineBackend(ComputeSettings()), StageStore(root / "stages")
        runner = StageRunner(backend, store, observer, lambda metrics, step: None)
        judged = [(parts, by_need[False])]
        if learned := by_need[True]:
            observer.note(
                f"The model may have learned {len(learned):,} of these keys. They are checked by "
                f"{FOLDS} models, each trained without a share of the file."
            )
            judged += _held_out(learned, _config(run, parts, dataset), dataset, runner)
        checks: list[Check] = []
        with observer.task("checking the keys", len(rows)) as advance, computing(threads=1):
            for model, own in judged:
                problems = [row.problem for row in own if row.problem]
                for each in check(model, own, runner.features.attach(model.spec, problems)):
                    checks.append(each)
                    advance(len(checks))
    if unchecked := len(rows) - len(checks):
        observer.note(f"{unchecked:,} keys are not checked: no model without them has an answer.")
    return checks


def _run_of(folder: Location) -> Location | None:
    places = (folder, folder.parent) if folder.name == MODEL else (folder,)
    runs = (each for each in places if (each / CONFIG).exists() and (each / RESULT).exists())
    return next(runs, None)


def _config(run: Location | None, parts: ModelParts, dataset: Dataset) -> Config:
    """The run's recipe or, for a model alone, the default one with its solver."""
    own = read_yaml(run / CONFIG) if run else {"solver": parts.spec.settings.model_dump()}
    return load_config(flatten(own) | _THE_FILE_ALONE | {"data.train": dataset.source})


def _held_out(
    rows: Sequence[Row], config: Config, dataset: Dataset, runner: StageRunner
) -> Iterator[tuple[ModelParts, list[Row]]]:
    """Yield each fold's model with the rows that it is the first to lack."""
    read, own = reader(runner.observer), Source.read(dataset, "train")
    sources = read_sources(
        config.data, lambda path, how, role: own if role == "train" else read(path, how, role)
    )
    prepared = prepare(config, sources)
    data, parent = prepared.split.training, prepared.parent
    trained = {twin_keys(each).exact for each in data.problems}
    waiting = [
        (twin_keys(row.problem).exact, row)
        for row in rows
        if row.problem and not (parent and parent.origin.has_learned(row.problem))
    ]
    pipeline = Pipeline(Inputs(config, data, prepared.untrained, runner))
    for model, held_out in cross_fit(pipeline, FOLDS, rounds=0):
        known = trained - {twin_keys(row.problem).exact for row in held_out if row.problem}
        yield model.parts, [row for key, row in waiting if key not in known]
        waiting = [(key, row) for key, row in waiting if key in known]
