"""Runs trials under Ray Tune. What a trial is, and which comes next, is the caller's business."""

import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from usm.cluster.mailbox import with_mailbox
from usm.cluster.resources import Nodes, capacity
from usm.errors import UsmError
from usm.settings import ComputeSettings
from usm.storage import Location

Report = dict[str, Any]
"""What a trial says after a round. It has `done`, and `error` if the trial failed."""

TrialSteps = Callable[[Any, Callable[[str], None]], Iterator[Report]]
"""Carries out a task, given a function that tells the user a line."""


class Director(Protocol):
    def next_trial(self) -> tuple[str, Any]:
        """Return a trial's name and its task."""

    def reported(self, name: str, report: Report) -> bool:
        """Return whether the trial should go on."""

    def ended(self, name: str, error: str | None) -> None: ...


def works_in_place(compute: ComputeSettings) -> bool:
    """Starting Ray Train costs half a minute, which a trial with one worker can skip."""
    return compute.backend == "inline" or (compute.train_workers, compute.scoring_actors) == (1, 1)


def trials_that_fit(compute: ComputeSettings, nodes: list[Nodes]) -> int:
    gpus = compute.gpus_per_worker or 0
    training = capacity(nodes, compute.cpus_per_worker or 1, gpus) // compute.train_workers
    return min(training, capacity(nodes, 1, gpus) // (compute.scoring_actors or 1))


def run_trials(
    director: Director,
    steps: TrialSteps,
    count: int,
    concurrent: int,
    compute: ComputeSettings,
    scratch: Location,
    tell: Callable[[str], None],
) -> None:
    # A trial that only waits for its workers must hold no CPU, or it could keep them from starting.
    resources = {"cpu": 0, "memory": 100e6}
    if works_in_place(compute):
        resources = {"cpu": compute.cpus_per_worker or 1, "gpu": compute.gpus_per_worker or 0}
    os.environ.setdefault("RAY_AIR_NEW_OUTPUT", "0")  # the new one is never silent
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    os.environ.setdefault("TUNE_MAX_PENDING_TRIALS_PG", str(concurrent))  # what autoscaling sees
    os.environ.setdefault("TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S", "86400")
    file_system, path = scratch.for_ray()
    name = f"tune-{uuid.uuid4().hex[:8]}"  # the ledger resumes a sweep; Tune always starts anew

    def work(mailbox: Any) -> None:
        searcher = _DirectedSearch(director)
        trainable = tune.with_parameters(_Trial, steps=steps, mailbox=mailbox)
        tune.Tuner(
            tune.with_resources(trainable, resources),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_DirectedStopping(searcher),
                num_samples=count,
                max_concurrent_trials=concurrent,
                reuse_actors=True,  # a new process spends seconds on imports
            ),
            run_config=tune.RunConfig(
                name=name,
                storage_path=path,
                storage_filesystem=file_system,
                failure_config=tune.FailureConfig(max_failures=compute.max_failures),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        ).fit()

    try:
        with_mailbox(work, tell)
    except _DirectorFailed as failed:
        raise failed.error from None
    (scratch / name).remove()


class _DirectorFailed(BaseException):
    """Carries an error, such as a full disk, past Tune, which would retry the trial for it."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@contextmanager
def _past_tune() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _DirectorFailed(error) from error


class _Trial(tune.Trainable):
    """One step is one round, so a trial is only ever stopped between two trainings."""

    def setup(self, config: dict[str, Any], steps: Any = None, mailbox: Any = None) -> None:
        self._steps, self._mailbox = steps, mailbox
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._reports = self._steps(ray.get(new_config["task"]), self._mailbox.post.remote)
        return True

    def step(self) -> Report:
        try:
            report: Report = next(self._reports)
        except Exception as error:  # Tune retries only a trial whose process died
            cause = str(error) if isinstance(error, UsmError) else repr(error)
            report = {"done": True, "error": cause}
        return {"done": report["done"], "report": json.dumps(report)}  # Tune flattens a dict


class _DirectedSearch(Searcher):
    def __init__(self, director: Director) -> None:
        super().__init__()
        self.director = director
        self.names: dict[str, str] = {}

    @_past_tune()
    def suggest(self, trial_id: str) -> dict[str, Any]:
        self.names[trial_id], task = self.director.next_trial()
        return {"trial": self.names[trial_id], "task": ray.put(task)}

    @_past_tune()
    def on_trial_complete(
        self, trial_id: str, result: Report | None = None, error: bool = False
    ) -> None:
        name = self.names.pop(trial_id)
        report = {"error": "its process died again and again"}
        if result and not error:
            report = json.loads(result["report"])
        if "error" not in report:
            self.director.reported(name, report)  # the scheduler is not shown a last report
        self.director.ended(name, report.get("error"))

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
        goes_on = self._searcher.director.reported(name, json.loads(result["report"]))
        return self.CONTINUE if goes_on else self.STOP
