"""One trial, as it runs in its own process."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from usm.cluster.capacity import Capacity
from usm.cluster.locks import cluster_lock
from usm.cluster.resources import works_in_place
from usm.config.settings import ComputeSettings, Config
from usm.data.splits.sources import Sources
from usm.experiment.experiment import Experiment, stage_runner
from usm.experiment.preparation import prepare
from usm.experiment.request import Request
from usm.experiment.run_folder import open_run
from usm.observer import Advance, Observer, progress_lines
from usm.stages.store import StageStore
from usm.storage.location import Location
from usm.storage.output import Output
from usm.training.backend import Backend, InlineBackend

_SECONDS_BETWEEN_LINES = 60


@dataclass(frozen=True)
class TrialTask:
    """The data travels with the task, so only the driver needs a way to the files."""

    title: str
    config: Config
    given: list[str]
    sources: Sources
    objective: str
    compute: ComputeSettings
    checkpoints: Location
    stages: Location
    folder: Output


def run_trial(
    task: TrialTask, tell: Callable[[str], None]
) -> Generator[dict[str, Any], None, None]:
    """Report after each round, with the folder complete each time, since any may be the last."""
    prepared = prepare(task.config, task.sources)
    request = Request.of(prepared, task.given)
    folder, run_log = open_run(request, task.sources, task.folder, task.title)
    store = StageStore(task.stages, cluster_lock)
    with _backend(task) as backend:
        runner = stage_runner(backend, store, _TrialObserver(task.folder.name, tell), run_log)
        experiment = Experiment(prepared, folder, run_log, runner, task.objective)
        for current in experiment.rounds():
            if current.number or current.is_last:
                metrics = experiment.finish()
                run_log.write()
                yield {"round": current.number, "metrics": metrics, "done": current.is_last}


def _backend(task: TrialTask) -> AbstractContextManager[Backend]:
    if works_in_place(task.compute):
        return nullcontext(InlineBackend(task.compute, task.checkpoints))
    from usm.cluster.backend import RayBackend

    # The trial waits silently for missing nodes. The sweep's driver reports them, and gives up.
    capacity = Capacity(math.inf, lambda text: None)
    return closing(RayBackend(task.compute, task.checkpoints, capacity))


class _TrialObserver(Observer):
    """Sends the sweep's driver a line of progress, but only for a task that takes long."""

    def __init__(self, trial: str, tell: Callable[[str], None]) -> None:
        self._trial, self._tell = trial, tell

    @contextmanager
    def task(self, name: str, total: int | None = None) -> Iterator[Advance]:
        yield progress_lines(f"{self._trial}, {name}", total, self._tell, _SECONDS_BETWEEN_LINES)
