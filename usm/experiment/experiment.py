"""One run, from its prepared data to the files in its folder."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Final

from usm.data.rows.writing import write_rows
from usm.data.splits.sources import fingerprints_of
from usm.experiment.assessment import Evaluator, assess, right_by_problem
from usm.experiment.diagnostics import describe_proposals, describe_round, pseudo_labels
from usm.experiment.doubts import check_labels, doubt_cells, doubts_in
from usm.experiment.found_equations import describe_keys, equations_file
from usm.experiment.held_out import finished_model, outcomes_of
from usm.experiment.notes import notes_on
from usm.experiment.preparation import Prepared
from usm.experiment.run_folder import RunFolder
from usm.experiment.schedule import comparisons, trainings
from usm.inference.calibration import Calibration
from usm.inference.model_files import pack_model
from usm.inference.predictor import ModelParts
from usm.inference.recalibration import Answered
from usm.method.algorithm import Round
from usm.method.cross_fit import HeldOut, cross_fit, run_folds, teachers_calibration, train_branch
from usm.method.pipeline import Pipeline
from usm.method.rounds import train_rounds
from usm.method.stages.inputs import Inputs
from usm.method.stages.runner import StageRunner
from usm.method.stages.store import StageStore
from usm.method.stages.training import TrainedModel
from usm.observer import Observer
from usm.report.review import review_page
from usm.storage.location import Files, json_file
from usm.storage.migrations import RESULT_VERSION
from usm.storage.objectives import METRICS, OBJECTIVE, OUTCOMES, objective_metrics, outcomes_file
from usm.storage.results import (
    CONFIG,
    DOUBTS,
    MODEL,
    PAGE,
    RESULT,
    REVIEW,
    RIGHT,
    ROUNDS,
    TRACEBACK,
    Result,
    RoundSummary,
    headline_metrics,
)
from usm.tracking.run_log import LoggedProgress, RunLog
from usm.training.backend import Backend
from usm.version import __version__

_ROUND_METRICS: Final = (
    "beta",
    "selected",
    "pseudo_label_accuracy",
    "pseudo_labels_checked",
    "pool_accuracy",
    "valid_selection_accuracy",
    "valid_pool_accuracy",
    "valid_answer_accuracy",
)


class Experiment:
    """`folder` and `run_log` come from `open_run`. A sweep's trial has an `objective`."""

    def __init__(
        self,
        prepared: Prepared,
        folder: RunFolder,
        run_log: RunLog,
        runner: StageRunner,
        objective: str | None = None,
    ) -> None:
        config, data = prepared.effective_config, prepared.split.training
        self._prepared, self._folder, self._run_log = prepared, folder, run_log
        self._inputs, self._objective = Inputs(config, data, prepared.untrained, runner), objective
        self._most_rounds = config.rounds if data.has_pool else 0
        self._rounds: list[Round] = []
        self._summaries: list[RoundSummary] = []
        planned = trainings(config, prepared.split, objective)
        run_log.record.plan = {training.title: training.relative_cost for training in planned}

    def rounds(self) -> Iterator[Round]:
        """Yield each round once it is recorded. The caller may stop after any."""
        config, parts = self._prepared.config, self._prepared.split
        for current in train_rounds(self._pipeline, self._most_rounds, config.promotion):
            metrics = {"valid_answer_accuracy": current.best.accuracy}
            if current.number:
                self._summaries.append(summary := describe_round(current, parts))
                metrics = {name: summary[name] for name in _ROUND_METRICS}
                self._run_log.log_precision_curve(summary)
                file = self._folder.working / ROUNDS / f"{current.number}.jsonl"
                write_rows(file, pseudo_labels(current, parts), names=())
            self._rounds.append(current)
            self._run_log.log(metrics, current.number)
            self._run_log.write()
            yield current

    def finish(self) -> dict[str, float | None]:
        """Test the teacher and the best round so far, and write the model and `result.json`.

        Only the last round gets models to compare with. Return the run's headline figures.
        """
        prepared, last, record = self._prepared, self._rounds[-1], self._run_log.record
        config, data, best = prepared.config, prepared.split.training, last.best
        models, objective = {"teacher": self._pipeline.teacher, "final": best}, self._objective
        if last.is_last and (data.valid or prepared.split.test):
            models |= self._to_compare_with()
        branches = run_folds(self._inputs.config, data, best.round, objective)
        folds = list(cross_fit(self._pipeline, branches))
        model, held_out = finished_model(self._inputs, best, folds, prepared.parent)
        evaluator = Evaluator(prepared.split, self._inputs.runner, model.origin)
        result, metrics = self._result(models, evaluator), {}
        files = {f"{MODEL}/{name}": content for name, content in pack_model(model).items()}
        files[RIGHT] = right_by_problem(best, evaluator)
        if objective:
            outcomes = outcomes_of(HeldOut(best, data.valid), folds)
            files[OUTCOMES] = outcomes_file(outcomes)
            metrics = objective_metrics(outcomes, objective)
            metrics[OBJECTIVE] = metrics[METRICS[objective]]
        if config.calibration_folds or not objective:
            files |= self._review(model, evaluator.answers("final", best), held_out)
            if folds:
                doubts = doubts_in(check_labels(held_out, model))
                sheet = (doubt_cells(doubt.row, doubt.solution) for doubt in doubts)
                files[DOUBTS] = "".join(f"{json.dumps(row)}\n" for row in sheet).encode()
        if not objective:
            files |= equations_file(self._pipeline, best, prepared.split, self._folder)
        self._folder.publish(files | {RESULT: json_file(result)}, last.number)
        record.tags["usm.device"] = ", ".join(sorted(set(result["devices"].values())))
        record.artifacts = [CONFIG, RESULT, PAGE, REVIEW, TRACEBACK]
        record.artifacts += [f"{ROUNDS}/{summary['round']}.jsonl" for summary in self._summaries]
        self._run_log.log_margins(result)
        self._run_log.log(headline := headline_metrics(result) | metrics)
        return headline

    @cached_property
    def _pipeline(self) -> Pipeline:
        is_weighing = self._inputs.data.proposals and self._most_rounds
        return Pipeline(
            self._inputs, teachers_calibration(self._inputs) if is_weighing else Calibration()
        )

    def _to_compare_with(self) -> dict[str, TrainedModel]:
        pipeline, config, last, models = self._pipeline, self._inputs.config, self._rounds[-1], {}
        students = [step.best for step in self._rounds[1:] if step.model is step.best]
        if last.model and last.model is not last.best:
            models["rejected_student"] = last.model
            students = students or [last.model]
        if config.control and students:
            models["control"] = pipeline.control(students)
        teacher_steps = pipeline.teacher.epochs * self._inputs.steps_per_epoch
        for branch in comparisons(config, self._prepared.split, teacher_steps):
            if model := train_branch(pipeline, branch):
                models[branch.name.replace(" ", "_")] = model
        return models

    def _result(self, models: dict[str, TrainedModel], evaluator: Evaluator) -> Result:
        prepared, data, pipeline = self._prepared, self._inputs.data, self._pipeline
        result: Result = {
            "format_version": RESULT_VERSION,
            "usm_version": __version__,
            "counts": prepared.split.counts,
            **assess(models, evaluator),  # type: ignore[typeddict-item]  # for the optional keys
            "best_round": models["final"].round,
            "rounds": self._summaries,
            "paraphraser": None,
            "devices": self._inputs.runner.devices,
            "fingerprints": fingerprints_of(prepared.sources),
            "notes": notes_on(prepared),
            "mlflow_run_id": None,  # MlflowSync fills it in
        }
        if self._summaries and (paraphrasing := pipeline.paraphrasing):
            result["paraphraser"] = {
                "phrases": prepared.phrases,
                "prefers_gold": paraphrasing.prefers_gold,
                "samples": paraphrasing.samples,
            }
        if data.proposals or prepared.split.standing_in:
            trust = pipeline.trust if data.proposals and self._summaries else None
            result["proposals"] = describe_proposals(prepared.split.standing_in, trust)
        if data.keyed:
            result["keys"] = describe_keys(self._inputs)
        return result

    def _review(self, model: ModelParts, tested: Answered, held_out: Answered) -> Files:
        """The page is of the test problems, or else of the held-out labels."""
        answered = [
            (row, model.rated(row.problem, solution)) for row, solution in tested
        ] or held_out
        if not answered:
            return {}
        title = f"{self._folder.out.name} on its {'test problems' if tested else 'held-out labels'}"
        rows, solutions = zip(*answered, strict=True)
        return {REVIEW: review_page(rows, solutions, model, title=title).encode()}


def stage_runner(
    backend: Backend, store: StageStore, observer: Observer, run_log: RunLog
) -> StageRunner:
    """Return a runner whose progress and losses also go to the run log."""
    return StageRunner(backend, store, LoggedProgress(observer, run_log), run_log.log)
