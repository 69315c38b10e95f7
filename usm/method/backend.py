"""What the method asks of whoever does the computing, and the backend that needs no Ray."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from usm.method.scoring import Score, Scorer, ScoringJob, Shard
from usm.observer import Progress
from usm.settings import ComputeSettings
from usm.training.job import Trained, TrainingJob
from usm.training.loop import Worker, train
from usm.training.runtime import computing, pick_device

Report = Callable[[Progress], None]


class Backend(Protocol):
    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        """Train on all workers. `name` is unique to the job, and finds its checkpoints."""

    def train_alone(self, name: str, job: TrainingJob, report: Report) -> Trained:
        """Train on one worker: for a job too small to repay starting a group."""

    def score(self, job: ScoringJob, shards: Sequence[Shard]) -> Iterator[list[Score]]:
        """Yield each shard's scores, in order."""


class InlineBackend:
    """Works in this process: for tests, debuggers, notebooks and one-worker sweep trials."""

    def __init__(self, settings: ComputeSettings) -> None:
        self._threads = settings.cpus_per_worker or 1
        self._device = pick_device(settings.gpus_per_worker)

    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        with computing(self._threads):
            return train(job, Worker(self._device, report))

    train_alone = train

    def score(self, job: ScoringJob, shards: Sequence[Shard]) -> Iterator[list[Score]]:
        with computing(threads=1):
            yield from map(Scorer(job, self._device).score, shards)
