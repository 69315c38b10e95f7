"""One run, from its prepared data to the files in its folder."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from usm.config.loading import to_yaml
from usm.data.label_subsets import with_labels, with_withheld_labels
from usm.data.writing import write_rows
from usm.errors import UsmError
from usm.experiment.assessment import Examiner, assess
from usm.experiment.diagnostics import describe_proposals, describe_round, pseudo_labels
from usm.experiment.held_out import Answered, calibrated, doubts, finished_model
from usm.experiment.preparation import Prepared, Sources
from usm.experiment.request import Request
from usm.experiment.run_folder import RunFolder
from usm.inference.calibration import Calibration
from usm.inference.model_files import pack_model
from usm.inference.predictor import ModelParts
from usm.method.algorithm import Round, self_train
from usm.method.cross_fit import Tried, cross_fit, fold_count, teachers_calibration
from usm.method.pipeline import Pipeline, training_plan
from usm.method.stage_runner import StageRunner
from usm.method.teacher import teacher_spec
from usm.method.trained_model import TrainedModel
from usm.observer import Observer
from usm.report.review import review_page
from usm.stages.store import StageStore
from usm.storage.location import Files, json_file
from usm.storage.output import Output
from usm.storage.results import (
    AUDIT,
    CONFIG,
    DOUBTS,
    FORMAT_VERSION,
    MODEL,
    PAGE,
    RESULT,
    REVIEW,
    ROUNDS,
    TRACEBACK,
    headline_metrics,
)
from usm.storage.sweep_state import SWEEP_STATE
from usm.tracking.run_log import LoggedProgress, RunLog, read_record
from usm.training.backend import Backend
from usm.version import __version__

_ROUND_METRICS = (
    "beta",
    "selected",
    "pseudo_label_accuracy",
    "pseudo_labels_checked",
    "valid_selection_accuracy",
    "valid_answer_accuracy",
)


def open_run(
    request: Request, sources: Sources, out: Output, name: str
) -> tuple[RunFolder, RunLog]:
    """Claim the folder, and go on with its record unless what decides the result has changed."""
    if (out / SWEEP_STATE).exists():
        raise UsmError(f"{out} holds a sweep. Choose another --out.")
    earlier = read_record(out)
    folder = RunFolder(out, is_unrecorded=earlier is not None and earlier.given is None)
    ((out.unguarded if earlier else out) / TRACEBACK).remove()
    run_log = RunLog(
        out.unguarded,
        earlier if earlier and request.continues(earlier) else None,
        name=name,
        given=sorted(request.given),
        params=request.params,
        tags=request.tags,
        **request.config.tracking.model_dump(),
    )
    (folder.working / CONFIG).write(to_yaml(request.config))
    (folder.working / AUDIT).write_json(sources.audit)
    run_log.record.artifacts = [folder.working_config, TRACEBACK]
    return folder, run_log


class Experiment:
    """Making one claims the folder `out`."""

    def __init__(self, request: Request, prepared: Prepared, out: Output, name: str) -> None:
        config = self._config = request.config
        self._prepared = prepared
        self._folder, self.run_log = open_run(request, prepared.sources, out, name)
        self._most_rounds = config.rounds if prepared.split.training.pool else 0
        self.run_log.record.plan = training_plan(config, self._most_rounds)
        self._rounds: list[dict[str, Any]] = []

    def rounds(self, backend: Backend, store: StageStore, observer: Observer) -> Iterator[Round]:
        """Yield each round once it is recorded. The caller may stop after any."""
        config, parts = self._config, self._prepared.split
        observer = LoggedProgress(observer, self.run_log)
        self._runner = StageRunner(backend, store, observer, self.run_log.log)
        data, start, self._judge = parts.training, self._prepared.untrained, Calibration()
        if data.proposals and self._most_rounds:
            self._judge = teachers_calibration(config, data, self._runner)
        self._pipeline = Pipeline(config, data, start, self._runner, self._judge)
        for current in self_train(self._pipeline, self._most_rounds, config.promotion):
            if current.number == 0:
                self._teacher = current.best
                self.run_log.log({"valid_answer_accuracy": current.best.accuracy}, 0)
            else:
                summary = describe_round(current, parts, config.selection)
                rows = pseudo_labels(current, parts)
                write_rows(
                    self._folder.working / ROUNDS / f"{current.number}.jsonl", rows, names=()
                )
                self._rounds.append(summary)
                self.run_log.log({name: summary[name] for name in _ROUND_METRICS}, current.number)
            self.run_log.write()
            yield current

    def finish(
        self, best: TrainedModel, *, is_last: bool = True, in_sweep: bool = False
    ) -> dict[str, Any]:
        """Test the teacher and the best round, and write the model and `result.json`.

        Only the last result gets models to compare with, since those must match the best round.
        """
        prepared, paraphrasing = self._prepared, self._pipeline.paraphrasing
        config, data = self._config, prepared.split.training
        models = {"teacher": self._teacher, "final": best}
        if is_last and (data.valid or prepared.split.test):
            models |= self._comparisons(best)
        tried, examiner = [], Examiner(prepared.split, self._runner)
        if is_last and (config.calibration_folds or not in_sweep):
            count = fold_count(config, data)
            tried = [*cross_fit(config, data, self._runner, count, min(best.round, 1), self._judge)]
        result = {
            "format_version": FORMAT_VERSION,
            "usm_version": __version__,
            "counts": prepared.split.counts,
            **assess(models, examiner),
            "best_round": best.round,
            "rounds": self._rounds,
            "paraphraser": paraphrasing
            and {
                "phrases": prepared.phrases,
                "prefers_gold": paraphrasing.prefers_gold,
                "samples": paraphrasing.samples,
            },
            **describe_proposals(data, self._pipeline.referee.levels),
            "devices": self._runner.devices,
            "fingerprints": prepared.sources.fingerprints,
            "notes": prepared.notes,
            "mlflow_run_id": None,  # MlflowSync fills it in
        }
        model = finished_model(best, tried, data, config, prepared.parent)
        files = {f"{MODEL}/{name}": each for name, each in pack_model(model).items()}
        if tried or not in_sweep:
            files |= self._mistakes(model, [Tried(best, data.valid), *tried], examiner)
        self._folder.publish(files | {RESULT: json_file(result)}, len(self._rounds))
        devices = set(filter(None, self._runner.devices.values()))
        self.run_log.record.tags["usm.device"] = ", ".join(sorted(devices))
        self.run_log.record.artifacts = [CONFIG, RESULT, PAGE, REVIEW, TRACEBACK]
        self.run_log.log(headline_metrics(result))
        return result

    def _mistakes(self, model: ModelParts, tried: list[Tried], examiner: Examiner) -> Files:
        """Return the review page, and the doubtful labels if the folds were tried.

        `tried` begins with the run's own model. The page is of the test problems, if there are any.
        """
        test, has_folds, files = examiner.parts.test, len(tried) > 1, {}
        answered: Answered = []
        for each, rows in tried if has_folds or not test else ():
            solutions = self._runner.solve("answering held-out labels", each.parts, rows)
            answered += calibrated(list(zip(rows, solutions, strict=True)), model.calibration)
        if has_folds:
            files[DOUBTS] = "".join(f"{json.dumps(row)}\n" for row in doubts(answered)).encode()
        if test:
            solutions = examiner.solutions("final", tried[0].model)
            answered = calibrated(list(zip(test, solutions, strict=True)), model.calibration)
        if answered:
            title = (
                f"{self._folder.out.name} on its {'test problems' if test else 'held-out labels'}"
            )
            shown, found = zip(*answered, strict=True)
            files[REVIEW] = review_page(shown, found, model, title=title).encode()
        return files

    def _comparisons(self, best: TrainedModel) -> dict[str, TrainedModel]:
        """Train without the pool, the proposals or the added labels, and with the hidden ones."""
        config, parts, start = self._config, self._prepared.split, self._prepared.untrained
        data, models = parts.training, {}
        aside = partial(Pipeline, config, runner=self._runner, judge=self._judge)
        if config.control and best.round:
            models["control"] = self._pipeline.control(self._teacher, best.round)
        if data.proposals and data.has_gold and self._most_rounds:
            pipeline = aside(replace(data, proposals={}), start, aside="without proposals")
            *_, last = self_train(pipeline, self._most_rounds, config.promotion)
            models["without_proposals"] = last.best
        if 0 < parts.added < len(data.labeled):
            is_kept = [True] * (len(data.labeled) - parts.added) + [False] * parts.added
            before = with_labels(data, is_kept, config)
            start = teacher_spec(before, config)
            if not all(map(start.obstacle, before.labeled)):
                models["without_added"] = aside(before, start, aside="without added").teacher()
        if config.ceiling and parts.withheld:
            whole = with_withheld_labels(parts)
            models["ceiling"] = aside(whole, teacher_spec(whole, config), aside="ceiling").teacher()
        return models
