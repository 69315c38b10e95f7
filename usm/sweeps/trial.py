"""One trial, as it runs in its own process."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from usm.cluster.capacity import Capacity
from usm.cluster.locks import cluster_lock
from usm.config.settings import ComputeSettings, Config
from usm.data.splits.sources import Sources
from usm.experiment.experiment import Experiment, stage_runner
from usm.experiment.preparation import prepare
from usm.experiment.request import Request
from usm.experiment.run_folder import open_run
from usm.observer import Advance, Observer
from usm.stages.store import StageStore
from usm.storage.location import Location
from usm.storage.output import Output
from usm.training.backend import Backend, InlineBackend

_SECONDS_BETWEEN_LINES = 60


@dataclass(frozen=True)
class Task:
    """The data travels with the task, so only the driver needs a way to the files."""

    title: str
    config: Config
    given: list[str]
    sources: Sources
    objective: str
    compute: ComputeSettings
    in_place: bool
    sweep: Location
    stages: Location
    folder: Output


def run_trial(task: Task, tell: Callable[[str], None]) -> Generator[dict[str, Any], None, None]:
    """Report after each round, with the folder complete each time, since any may be the last."""
    prepared = prepare(task.config, task.sources)
    request = Request.of(prepared, task.given)
    folder, run_log = open_run(request, task.sources, task.folder, task.title)
    store = StageStore(task.stages, cluster_lock)
    with _backend(task) as backend:
        runner = stage_runner(backend, store, _Occasional(task.folder.name, tell), run_log)
        experiment = Experiment(prepared, folder, run_log, runner, task.objective)
        for current in experiment.rounds():
            if current.number or current.is_last:
                metrics = experiment.finish()
                run_log.write()
                yield {"round": current.number, "metrics": metrics, "done": current.is_last}


def _backend(task: Task) -> AbstractContextManager[Backend]:
    checkpoints = task.sweep / "checkpoints"
    if task.in_place:
        return nullcontext(InlineBackend(task.compute, checkpoints))
    from usm.cluster.backend import RayBackend

    # The sweep's driver tells of missing nodes, and ends the wait for them.
    return closing(RayBackend(task.compute, checkpoints, Capacity(math.inf, lambda text: None)))


class _Occasional(Observer):
    """Tells of a task only when it takes long."""

    def __init__(self, trial: str, tell: Callable[[str], None]) -> None:
        self._trial, self._tell = trial, tell

    @contextmanager
    def task(self, name: str, total: int | None = None) -> Iterator[Advance]:
        started = last_line = time.monotonic()

        def advance(done: int) -> None:
            nonlocal last_line
            if total and done and (now := time.monotonic()) - last_line > _SECONDS_BETWEEN_LINES:
                last_line, minutes = now, (now - started) * (total - done) / done / 60
                self._tell(
                    f"{self._trial}, {name}: {done / total:.0%}, about {minutes:.0f} min left"
                )

        yield advance
