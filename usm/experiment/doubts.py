"""The labels that look wrong to models that have not learned them: a run's own, or a file's."""

import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import compress
from typing import Any

from usm.config.dotted import Flat, flatten
from usm.config.loading import load_config, read_yaml
from usm.config.settings import ComputeSettings
from usm.data.rows.answer_text import answer_cell
from usm.data.rows.dataset import Dataset
from usm.data.rows.row import Row
from usm.data.rows.writing import canonical
from usm.data.splits.pool import exact_keys
from usm.data.splits.sources import Source
from usm.equations.answer import as_asked
from usm.errors import DataError, UsmError
from usm.experiment.held_out import learned_keys
from usm.experiment.preparation import Prepared, prepare, read_sources, reader
from usm.inference.answer_keys.evidence import Check, check, contradicts, model_equations
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts
from usm.inference.recalibration import Answered
from usm.method.answer_keys.doubts import Doubt, rank, wrong_shares
from usm.method.branches import Branch
from usm.method.cross_fit import FOLDS, cross_fit, fold_branches
from usm.method.rounds import train_branch
from usm.method.stages.runner import StageRunner
from usm.method.stages.store import StageStore
from usm.observer import Observer
from usm.storage.location import Location
from usm.storage.results import CONFIG, MODEL, RESULT
from usm.training.backend import InlineBackend
from usm.training.runtime import pick_device

_TEACHERS_ALONE: Flat = {"rounds": 0, "compute.train_workers": 1}


def check_labels(answered: Answered, model: ModelParts) -> list[Check]:
    """A row whose equation misses its answer has two labels, and either may be the wrong one."""
    checks = []
    for row, solution in answered:
        if solution.exact and row.answer is not None:
            label = row
            if row.value is not None and row.disagrees and not contradicts(row, solution):
                label = replace(row, answer=as_asked(row.value))
            checked = check(label, solution, model_equations(label, solution, model))
            checks.append(checked._replace(row=row))
    return checks


def doubts_in(checks: Sequence[Check]) -> list[Doubt]:
    """Return the labels that are contradicted, the likeliest wrong first."""
    return rank(checks, wrong_shares(checks).likeliest) if checks else []


def doubt_cells(row: Row, solution: Solution) -> dict[str, Any]:
    """A row of the sheet, in which the user fills in `equation` or `answer`, or an option."""
    return {
        "id": row.id,
        "text": row.text,
        "equation": None,
        "answer": None,
        "current_equation": (label := canonical(row))["equation"],
        "current_answer": label["answer"],
        "guess": solution.equation,
        "guess_answer": answer_cell(solution.exact[1]) if solution.exact else None,
        "confidence": solution.confidence,
        "place": row.place,
    } | ({"options": label["options"]} if "options" in label else {})


def check_file(
    folder: Location, parts: ModelParts, dataset: Dataset, observer: Observer
) -> list[Check]:
    """`folder` is the model's or its run's. New models stay among its stages, if it is writable."""
    rows = [row for row in dataset if row.problem and row.answer is not None]
    if not rows:
        raise DataError(f"{dataset.source} has no answer to check. Add a column named answer.")
    is_new = [parts.origin.is_known and not parts.has_learned(row.problem) for row in rows]
    learned = [row for row, new in zip(rows, is_new, strict=True) if not new]
    run = _run_of(folder)
    with ExitStack() as stack:
        root = Location.of(stack.enter_context(tempfile.TemporaryDirectory()))
        if run and (not run.is_local or os.access(run, os.W_OK)):
            root = run
        runner, judges = _runner(root / "stages", observer), [(parts, list(compress(rows, is_new)))]
        if learned:
            observer.note(
                f"The model may have learned {len(learned):,} of these keys. They are checked by "
                f"{FOLDS} models, each trained without a share of the labels."
            )
            judges += _fold_models(learned, _prepared(run, parts, dataset, observer), runner)
        checks = []
        for model, judged in judges:
            solutions = runner.solve("checking the keys", model, judged)
            if model is not parts:  # it was never calibrated, and is much like the one that was
                solutions = list(map(parts.rated, (row.problem for row in judged), solutions))
            checks += check_labels(list(zip(judged, solutions, strict=True)), model)
    if unchecked := len(rows) - len(checks):
        observer.note(f"{unchecked:,} keys are not checked: no model without them has an answer.")
    return checks


def _runner(stages: Location, observer: Observer) -> StageRunner:
    backend = InlineBackend(ComputeSettings())
    return StageRunner(backend, StageStore(stages), observer, lambda metrics, step: None)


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
    return prepare(load_config(settings | _TEACHERS_ALONE), {"train": Source(dataset, "train")})


def _fold_models(
    rows: list[Row], prepared: Prepared, runner: StageRunner
) -> Iterator[tuple[ModelParts, list[Row]]]:
    """Yield each fold's model with the rows that it is the first to lack."""
    data, parent = prepared.split.training, prepared.parent
    trained = set(learned_keys(data, is_student=False))
    rows = [row for row in rows if not (parent and parent.origin.has_learned(row.problem))]
    branches = fold_branches(prepared.config, data, FOLDS)
    is_large = prepared.untrained.kind.is_pretrained or prepared.untrained.frozen is not None
    with _training_elsewhere([] if is_large else branches[1:], runner.store.root) as elsewhere:
        for model in cross_fit(branches, runner):
            futures.wait(elsewhere)
            known = trained - exact_keys(model.held_out)
            yield model.parts, [row for row in rows if row.twin_keys.exact not in known]
            rows = [row for row in rows if row.twin_keys.exact in known]


def trains_side_by_side() -> bool:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores != 1 and pick_device(None).type == "cpu"


@contextmanager
def _training_elsewhere(
    branches: Sequence[Branch], stages: Location
) -> Iterator[list[futures.Future[None]]]:
    """Have a process for each branch put its model into the stage store, if that is quicker.

    A process that fails leaves nothing there, so this one trains that model, and meets any error.
    """
    if not (branches and trains_side_by_side()):
        yield []
        return
    others = set(multiprocessing.active_children())
    with futures.ProcessPoolExecutor(len(branches), multiprocessing.get_context("spawn")) as pool:
        try:
            yield [pool.submit(_train, branch, stages) for branch in branches]
        finally:  # after Ctrl-C the pool would wait for its trainings
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()


def _train(branch: Branch, stages: Location) -> None:
    train_branch(branch, _runner(stages, Observer()))
