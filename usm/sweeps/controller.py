"""Decides which trial runs next and which stops early, and keeps the sweep's state."""

import statistics
import time
from typing import Any

from usm.cluster.study import Study
from usm.cluster.tuning import Failure
from usm.config.dotted import flatten
from usm.config.settings import ComputeSettings
from usm.observer import Advance, Observer
from usm.report.page import write_run_page
from usm.storage.objectives import describe_objective, read_outcomes
from usm.storage.output import RESULTS, Output
from usm.storage.results import TRACEBACK
from usm.storage.sweep_state import Trial, describe
from usm.sweeps.cells import Sweep
from usm.sweeps.plan import stages_of
from usm.sweeps.trial import TrialTask
from usm.tracking.run_log import Status, amend_record


class SweepController:
    def __init__(
        self, sweep: Sweep, compute: ComputeSettings, observer: Observer, advance: Advance
    ):
        self._sweep, self._plan, self._state = sweep, sweep.plan, sweep.state
        self._out, self._compute = sweep.output.unguarded, compute
        self._observer, self._advance = observer, advance
        self._running: dict[str, Trial] = {}
        self._complete: set[str] = set()  # the trials that reported their last round
        self._ended = 0
        self._study, self._began = study_of(sweep), time.monotonic()
        # Interrupted and failed trials are run again, with the values that they had.
        self._again = [trial for trial in self._state.current() if not trial.has_result]
        advance(self._ended)  # the first trials count towards the pace too

    def next_trial(self) -> tuple[str, TrialTask] | None:
        if self._is_out_of_time():
            return None
        trial = self._again.pop(0) if self._again else self._new_trial()
        trial.status, trial.error, trial.curve = "running", None, {}
        self._running[trial.name], trial.started = trial, time.time()
        self._state.at_once = max(self._state.at_once, len(self._running))
        self._state.write(self._out)
        if trial.folder not in self._sweep.run_log.record.children:
            self._sweep.run_log.record.children.append(trial.folder)
            self._sweep.run_log.write()
        read = self._sweep.cells[trial.cell]
        return trial.name, TrialTask(
            title=trial.title,
            config=self._sweep.config_of(trial),
            given=[*read.cell.settings, *trial.params],
            sources=read.sources,
            objective=self._state.objective,
            compute=self._compute,
            checkpoints=self._out / "checkpoints",
            stages=stages_of(self._plan.settings, self._out),
            folder=self._folder_of(trial),
        )

    def reported(self, name: str, report: dict[str, Any]) -> bool:
        trial = self._running[name]
        trial.metrics = report["metrics"]
        trial.curve[report["round"]] = self._state.score(trial)
        if report["done"]:
            self._complete.add(name)
        peers = self._state.of_cell(trial.cell)
        return not (self._plan.settings.early_stopping and self._study.lags(trial, peers))

    def ended(self, name: str, failure: Failure | None) -> None:
        trial = self._running.pop(name)
        trial.seconds = time.time() - trial.started
        if failure:
            trial.status, trial.error = "failed", failure.error
            outcome = f"failed: {failure.error}"
            if failure.traceback:
                (self._out / trial.folder / TRACEBACK).write(failure.traceback)
                outcome += f" (see {trial.folder}/{TRACEBACK})"
        else:
            trial.status = "complete" if name in self._complete else "stopped"
            trial.outcomes = read_outcomes(self._out / trial.folder)
            write_run_page(self._folder_of(trial))
            objective = describe_objective(self._state.objective)
            outcome = f"{trial.status}, {objective} {self._state.score(trial):.1%}"
        self._end_record(trial, "FAILED" if failure else "FINISHED")
        self._state.write(self._out)
        self._observer.note(f"{name} {trial.title}: {outcome}")
        self._ended += 1
        self._advance(self._ended)

    def abandon(self) -> None:
        """Mark the trials that an interruption cut short."""
        for trial in list(self._running.values()):
            self._end_record(trial, "KILLED")

    def _is_out_of_time(self) -> bool:
        """Say whether another trial would end too late. Each command starts at least one."""
        hours = self._plan.settings.max_hours
        if hours is None or not (self._running or self._ended):
            return False
        finished = [trial for trial in self._state.current() if trial.has_result]
        took = [trial.seconds for trial in finished if trial.seconds]
        return time.monotonic() - self._began + statistics.median(took or [0]) > 3600 * hours

    def _folder_of(self, trial: Trial) -> Output:
        """A trial's folder keeps the hashes of its own files, as a run's folder does."""
        return Output.folder(self._out / trial.folder, RESULTS, force=self._sweep.output.force)

    def _new_trial(self) -> Trial:
        """Take the cells in turn, so that trials at work together are seldom in one search."""
        cell = min(self._sweep.cells, key=lambda name: len(self._state.of_cell(name)))
        earlier, conditions = self._state.of_cell(cell), self._sweep.cells[cell].cell.conditions
        trial = Trial(cell=cell, number=len(earlier), conditions=conditions, params={})
        # Seeds try the same values, or there would be no setting to average over them.
        peers = [peer for peer in self._state.current() if peer.number == trial.number]
        unseeded = trial.conditions_without(["seed"])
        tried = [peer for peer in peers if peer.conditions_without(["seed"]) == unseeded]
        if tried:
            trial.params, trial.is_start = tried[0].params, tried[0].is_start
        elif earlier:
            trial.params = self._study.suggest(cell, earlier)
        else:
            trial.params = self._plan.start_of(self._sweep.cells[cell].cell)
            trial.is_start = bool(trial.params)
        self._state.trials.append(trial)
        return trial

    def _end_record(self, trial: Trial, status: Status) -> None:
        tags = {
            "usm.trial": trial.name,
            "usm.status": trial.status,
            "usm.cell": describe(trial.conditions),
        }
        if trial.error:
            tags["usm.error"] = trial.error
        amend_record(self._out / trial.folder, tags, status=status, updated=time.time())


def study_of(sweep: Sweep) -> Study:
    plan = sweep.plan
    searched = {key: value for params in plan.extremes() for key, value in params.items()}
    example = flatten(plan.cells[0].config(searched).model_dump())
    integers = [key for key, value in example.items() if isinstance(value, int)]
    return Study(plan.settings, integers, sweep.state.score)
