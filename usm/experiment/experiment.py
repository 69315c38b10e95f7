"""One run, from its prepared data to the files in its folder."""

import json
from collections.abc import Iterator
from typing import Final

from usm.data.rows.writing import write_rows
from usm.data.splits.sources import fingerprints_of
from usm.experiment.assessment import Evaluator
from usm.experiment.diagnostics import describe_round, pseudo_labels
from usm.experiment.doubts import check_labels, doubt_cells, doubts_in
from usm.experiment.found_equations import write_equations
from usm.experiment.held_out import finished_model, outcomes_of
from usm.experiment.label_sources import LABEL_SOURCES
from usm.experiment.notes import notes_on
from usm.experiment.preparation import Prepared
from usm.experiment.run_folder import RunFolder
from usm.experiment.schedule import comparisons, planned_trainings, relative_cost
from usm.inference.model_files import pack_model
from usm.inference.predictor import ModelParts
from usm.inference.recalibration import Answered
from usm.method.algorithm import Round
from usm.method.cross_fit import cross_fit, run_folds, teachers_calibration
from usm.method.pipeline import Pipeline, start_pipeline
from usm.method.rounds import train_branch, train_rounds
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
    EQUATIONS,
    MODEL,
    PAGE,
    RESULT,
    REVIEW,
    RIGHT,
    ROUNDS,
    TRACEBACK,
    Assessment,
    Result,
    RoundSummary,
    headline_metrics,
    right_file,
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

    _pipeline: Pipeline  # once `rounds` has begun

    def __init__(
        self,
        prepared: Prepared,
        folder: RunFolder,
        run_log: RunLog,
        runner: StageRunner,
        objective: str | None = None,
    ) -> None:
        self._prepared, self._folder, self._run_log = prepared, folder, run_log
        self._runner, self._objective = runner, objective
        self._rounds: list[Round] = []
        self._summaries: list[RoundSummary] = []
        planned = planned_trainings(prepared.main, prepared.split, objective)
        run_log.record.plan = {training.title: relative_cost(training) for training in planned}

    def rounds(self) -> Iterator[Round]:
        """Yield each round once it is recorded. The caller may stop after any."""
        main, parts, runner = self._prepared.main, self._prepared.split, self._runner
        calibration = teachers_calibration(main, runner) if main.weighs_proposals else None
        self._pipeline = start_pipeline(main, self._prepared.untrained, runner, calibration)
        for current in train_rounds(self._pipeline):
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
        prepared, pipeline, last = self._prepared, self._pipeline, self._rounds[-1]
        main, parts, best, objective = prepared.main, prepared.split, last.best, self._objective
        models = {"teacher": pipeline.teacher, "final": best}
        if last.is_last and (main.data.valid or parts.test):
            models |= self._to_compare_with()
        branches = run_folds(main._replace(rounds=best.round), objective)
        folds = list(cross_fit(branches, self._runner, pipeline.calibration))
        model, held_out = finished_model(prepared, self._runner, best, folds)
        evaluator = Evaluator(parts, self._runner, model.origin)
        assessment, right = evaluator.assess(models)
        result, metrics = self._result(assessment, best), {}
        files = {f"{MODEL}/{name}": content for name, content in pack_model(model).items()}
        files[RIGHT] = right_file(list(right), list(right.values()))
        if objective:
            outcomes = outcomes_of([best, *folds])
            files[OUTCOMES] = outcomes_file(outcomes)
            metrics = objective_metrics(outcomes, objective)
            metrics[OBJECTIVE] = metrics[METRICS[objective]]
        if main.config.calibration_folds or not objective:
            files |= self._review(model, evaluator.answers("final", best), held_out)
            if folds:
                doubts = doubts_in(check_labels(held_out, model))
                sheet = (doubt_cells(doubt.row, doubt.solution) for doubt in doubts)
                files[DOUBTS] = "".join(f"{json.dumps(row)}\n" for row in sheet).encode()
        rounds = [f"{ROUNDS}/{summary['round']}.jsonl" for summary in self._summaries]
        written = [*rounds]
        if main.data.keyed and not objective:
            file = self._folder.working / EQUATIONS
            write_equations(file, pipeline.inputs_of(best), best.parts.spec, parts)
            written.append(EQUATIONS)
        self._folder.publish(files | {RESULT: json_file(result)}, written)
        record = self._run_log.record
        record.tags["usm.device"] = ", ".join(sorted(set(result["devices"].values())))
        record.artifacts = [CONFIG, RESULT, PAGE, REVIEW, TRACEBACK, *rounds]
        self._run_log.log_margins(result)
        self._run_log.log(headline := headline_metrics(result) | metrics)
        return headline

    def _to_compare_with(self) -> dict[str, TrainedModel]:
        pipeline, last, models = self._pipeline, self._rounds[-1], {}
        students = [step.best for step in self._rounds[1:] if step.model is step.best]
        if last.model and last.model is not last.best:
            models["rejected_student"] = last.model
            students = students or [last.model]
        if self._prepared.config.control and students:
            models["control"] = pipeline.control(students)
        for branch in comparisons(pipeline.teacher.training, self._prepared.split):
            if model := train_branch(branch, self._runner, pipeline.calibration):
                models[branch.name.replace(" ", "_")] = model
        return models

    def _result(self, assessment: Assessment, best: TrainedModel) -> Result:
        prepared, pipeline = self._prepared, self._pipeline
        result: Result = {
            "format_version": RESULT_VERSION,
            "usm_version": __version__,
            "counts": prepared.split.counts,
            **assessment,  # type: ignore[typeddict-item]  # for the optional keys
            "best_round": best.round,
            "rounds": self._summaries,
            "paraphraser": None,
            "devices": self._runner.devices,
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
        for source in LABEL_SOURCES:
            if summary := source.summary(pipeline, prepared.split):
                result[source.name] = summary  # type: ignore[literal-required]
        return result

    def _review(self, model: ModelParts, tested: Answered, held_out: Answered) -> Files:
        """The page is of the test problems, or else of the held-out labels."""
        rated = [(row, model.rated(row.problem, solution)) for row, solution in tested]
        if not (answered := rated or held_out):
            return {}
        title = f"{self._folder.out.name} on its {'test problems' if tested else 'held-out labels'}"
        rows, solutions = zip(*answered, strict=True)
        return {REVIEW: review_page(rows, solutions, model, title=title).encode()}


def stage_runner(
    backend: Backend, store: StageStore, observer: Observer, run_log: RunLog
) -> StageRunner:
    """Return a runner whose progress and losses also go to the run log."""
    return StageRunner(backend, store, LoggedProgress(observer, run_log), run_log.log)
