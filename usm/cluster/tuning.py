"""Runs trials under Ray Tune. What a trial is, and which comes next, is the caller's business."""

import json
import os
import uuid
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from usm.cluster.calls import SECONDS_BETWEEN_POLLS, in_thread
from usm.cluster.capacity import Capacity, sets_fitting
from usm.cluster.mailbox import open_mailbox
from usm.cluster.resources import trial_needs, works_in_place
from usm.config.settings import ComputeSettings
from usm.errors import describe_error, traceback_of
from usm.storage.location import Location

Report = dict[str, Any]
"""What a trial says after a round. It has `done`, and `failure` if the trial failed."""

TrialSteps = Callable[[Any, Callable[[str], None]], Generator[Report, None, None]]
"""Carries out a task, given a function that tells the user a line. Closed, it frees its workers."""

_SECONDS_TO_STOP = 10


class Failure(NamedTuple):
    error: str
    traceback: str | None = None


class TrialController(Protocol):
    def next_trial(self) -> tuple[str, Any] | None:
        """Return a trial's name and its task, unless no more should start."""

    def reported(self, name: str, report: Report) -> bool:
        """Return whether the trial should go on."""

    def ended(self, name: str, failure: Failure | None) -> None: ...


def run_trials(
    controller: TrialController,
    steps: TrialSteps,
    count: int,
    most_at_once: int,
    compute: ComputeSettings,
    scratch: Location,
    capacity: Capacity,
) -> None:
    """Run as many trials at once as the current nodes fit, and ask for nodes for the rest."""
    # A trial that only waits for its workers must hold no CPU, or it could keep them from starting.
    resources = {"cpu": 0, "memory": 100e6}
    if works_in_place(compute):
        resources = {"cpu": compute.cpus_per_worker or 1, "gpu": compute.gpus_per_worker or 0}
    os.environ.setdefault("RAY_AIR_NEW_OUTPUT", "0")  # Tune's newer output is never silent
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    os.environ.setdefault("TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S", "86400")
    file_system, path = scratch.for_ray()
    name = f"tune-{uuid.uuid4().hex[:8]}"  # sweep.json resumes a sweep; Tune always starts anew
    needs = trial_needs(compute)
    # A trial gets its values when it can start, so that it learns from all that ended before.
    searcher = _DirectedSearch(controller, lambda: sets_fitting(capacity.nodes, needs))
    cancellation, told = _Cancellation(), 0

    def watch() -> None:
        nonlocal told
        wanted = min(most_at_once, count - searcher.ended)
        capacity.watch(*needs)
        capacity.ask_for(needs, wanted, placed=len(searcher.names))
        at_once = min(wanted, searcher.room())
        if at_once > told:
            capacity.tell(f"{count - searcher.ended} trials to run, {at_once} at a time.")
        told = at_once

    def fit(mailbox: Any) -> None:
        trainable = tune.with_parameters(_Trial, steps=steps, mailbox=mailbox)
        tune.Tuner(
            tune.with_resources(trainable, resources),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_DirectedStopping(searcher),
                num_samples=count,
                max_concurrent_trials=most_at_once,
                reuse_actors=True,  # a new process spends seconds on imports
            ),
            run_config=tune.RunConfig(
                name=name,
                storage_path=path,
                storage_filesystem=file_system,
                failure_config=tune.FailureConfig(max_failures=compute.max_failures),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                callbacks=[cancellation],
                verbose=0,
            ),
        ).fit()

    try:
        watch()
        with open_mailbox(capacity.tell) as (mailbox, deliver):
            thread, outcome = in_thread(lambda: fit(mailbox))
            try:
                while not wait([outcome], timeout=SECONDS_BETWEEN_POLLS).done:
                    deliver()
                    watch()
            finally:  # a call into Ray during its shutdown would abort the process
                cancellation.is_requested = True
                thread.join(_SECONDS_TO_STOP)
            deliver()
            outcome.result()
    except _ControllerFailed as failed:
        raise failed.error from None
    finally:
        capacity.ask_for(needs, 0)
    (scratch / name).remove()


class _Cancellation(tune.Callback):
    """Leaves Tune's loop at once. A `Stopper` would wait for each trial to end its round."""

    is_requested = False

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if self.is_requested:
            raise SystemExit


class _ControllerFailed(BaseException):
    """Carries an error, such as a full disk, past Tune, which would retry the trial for it."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@contextmanager
def _past_tune() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _ControllerFailed(error) from error


class _Trial(tune.Trainable):
    """One step is one round, so a trial is only ever stopped between two trainings."""

    def setup(self, config: dict[str, Any], steps: Any = None, mailbox: Any = None) -> None:
        self._steps, self._mailbox = steps, mailbox
        self._begin(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self._begin(new_config)
        return True

    def cleanup(self) -> None:
        self._reports.close()

    def step(self) -> Report:
        try:
            report: Report = next(self._reports)
            if report["done"]:
                self.cleanup()
        except Exception as error:  # Tune retries only a trial whose process died
            report = {"done": True, "failure": (describe_error(error), traceback_of(error))}
        return {"done": report["done"], "report": json.dumps(report)}  # Tune flattens a dict

    def _begin(self, config: dict[str, Any]) -> None:
        self._reports = self._steps(ray.get(config["task"]), self._mailbox.post.remote)


class _DirectedSearch(Searcher):
    def __init__(self, controller: TrialController, room: Callable[[], int]) -> None:
        super().__init__()
        self.controller, self.room, self.ended = controller, room, 0
        self.names: dict[str, str] = {}

    @_past_tune()
    def suggest(self, trial_id: str) -> Any:
        if len(self.names) >= self.room():
            return None  # Tune asks again
        if not (trial := self.controller.next_trial()):
            return self.FINISHED
        self.names[trial_id], task = trial
        return {"trial": self.names[trial_id], "task": ray.put(task)}

    @_past_tune()
    def on_trial_complete(
        self, trial_id: str, result: Report | None = None, error: bool = False
    ) -> None:
        name = self.names.pop(trial_id)
        self.ended += 1
        report = {"failure": ["its process died again and again"]}
        if result and not error:
            report = json.loads(result["report"])
        if "failure" not in report:
            self.controller.reported(name, report)  # the scheduler is not shown a last report
        self.controller.ended(name, Failure(*report["failure"]) if "failure" in report else None)

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its parts for a restore that is never asked of it

    def save(self, checkpoint_path: str) -> None:
        pass


class _DirectedStopping(FIFOScheduler):
    def __init__(self, searcher: _DirectedSearch) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._searcher = searcher

    @_past_tune()
    def on_trial_result(self, tune_controller: Any, trial: Any, result: Report) -> str:
        name = self._searcher.names[trial.trial_id]
        goes_on = self._searcher.controller.reported(name, json.loads(result["report"]))
        return self.CONTINUE if goes_on else self.STOP
