"""What the method asks of whoever does the computing, and the backend that needs no Ray."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

import torch

from usm.config.settings import ComputeSettings
from usm.observer import Progress
from usm.storage.location import Location
from usm.training.checkpoint import CheckpointFile
from usm.training.job import Trained, TrainingJob
from usm.training.loop import Worker, train
from usm.training.runtime import computing, pick_device

Report = Callable[[Progress], None]
Shard = TypeVar("Shard")
Outcome = TypeVar("Outcome")
Start = Callable[[torch.device], Callable[[Shard], Outcome]]
"""Loads what the work needs, once in each process, and returns the work on one shard."""
MapShards = Callable[[Start[Any, Any], Iterable[Any]], Iterator[Any]]
"""A backend's `map`."""

SHARD_SIZE = 256


class Backend(Protocol):
    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        """Train on all workers. `name` is unique to the job, and finds its checkpoints."""

    def train_alone(self, name: str, job: TrainingJob, report: Report) -> Trained:
        """Train on one worker: for a job too small to repay starting a group."""

    def discard(self, name: str) -> None:
        """Delete a training's checkpoints, once its outcome is stored."""

    def map(
        self, start: Start[Shard, Outcome], shards: Iterable[Shard], *, on_cpu: bool = False
    ) -> Iterator[Outcome]:
        """Yield each shard's outcome, in order. Shards are taken only as they are needed."""


class InlineBackend:
    """Works in this process: for tests, debuggers, notebooks and one-worker sweep trials."""

    def __init__(self, settings: ComputeSettings, checkpoints: Location | None = None) -> None:
        self._threads, self._checkpoints = settings.cpus_per_worker or 1, checkpoints
        self._device = pick_device(settings.gpus_per_worker)

    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        file = CheckpointFile(self._checkpoints / name) if self._checkpoints else None
        with computing(self._threads, self._device):
            return train(job, Worker(self._device, report, file))

    train_alone = train

    def discard(self, name: str) -> None:
        if self._checkpoints:
            (self._checkpoints / name).remove()

    def map(
        self, start: Start[Shard, Outcome], shards: Iterable[Shard], *, on_cpu: bool = False
    ) -> Iterator[Outcome]:
        device = torch.device("cpu") if on_cpu else self._device
        with computing(1, device):
            yield from map(start(device), shards)
