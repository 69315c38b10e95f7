"""The backend that computes on Ray."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import ray

from usm.cluster.actors import map_on_actors
from usm.cluster.capacity import Capacity
from usm.cluster.failures import explaining
from usm.cluster.mailbox import with_mailbox
from usm.cluster.placement import remote
from usm.cluster.resources import training_need
from usm.cluster.training import fit
from usm.config.settings import ComputeSettings
from usm.storage.location import Location
from usm.training.backend import InlineBackend, Outcome, Report, Shard, Start
from usm.training.job import Trained, TrainingJob


class RayBackend:
    """`compute` has been through `resources.settle`. Nodes may come and go at any time."""

    def __init__(self, compute: ComputeSettings, checkpoints: Location, capacity: Capacity) -> None:
        self._compute, self._checkpoints, self._capacity = compute, checkpoints, capacity
        self.on_gpu = bool(compute.gpus_per_worker)

    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        need = training_need(self._compute)
        self._capacity.wait_for(need)
        watch = partial(self._capacity.watch, need)
        with explaining("Training"):
            return fit(name, job, report, self._compute, self._checkpoints, watch)

    def train_alone(self, name: str, job: TrainingJob, report: Report) -> Trained:
        compute = self._compute
        task = remote(
            _train_in_task,
            num_cpus=compute.cpus_per_worker,
            num_gpus=compute.gpus_per_worker,
            max_retries=compute.max_failures,
            max_calls=1,  # its process ends, and gives its memory back
        )
        start = partial(task.remote, name, job, compute, self._checkpoints)
        watch = partial(self._capacity.watch, training_need(compute)._replace(number=1))
        with explaining("Training"):
            trained: Trained = with_mailbox(lambda mailbox: ray.get(start(mailbox)), report, watch)
        return trained

    def discard(self, name: str) -> None:
        (self._checkpoints / name).remove()

    def map(self, start: Start[Shard, Outcome], shards: Iterable[Shard]) -> Iterator[Outcome]:
        return map_on_actors(start, shards, self._compute, self._capacity)


def _train_in_task(
    name: str, job: TrainingJob, compute: ComputeSettings, checkpoints: Location, mailbox: Any
) -> Trained:
    return InlineBackend(compute, checkpoints).train(name, job, mailbox.post.remote)
