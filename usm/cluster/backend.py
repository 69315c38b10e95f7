"""The backend that computes on Ray."""

from collections.abc import Iterable, Iterator
from typing import Any

import ray

from usm.cluster.actors import map_on_actors
from usm.cluster.failures import explaining
from usm.cluster.mailbox import with_mailbox
from usm.cluster.placement import remote
from usm.cluster.training import fit
from usm.method.backend import InlineBackend, Outcome, Report, Shard, Start
from usm.settings import ComputeSettings
from usm.storage import Location
from usm.training.job import Trained, TrainingJob


class RayBackend:
    """`compute` has been through `resources.settle`."""

    def __init__(self, compute: ComputeSettings, checkpoints: Location) -> None:
        self._compute, self._checkpoints = compute, checkpoints

    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        with explaining("Training"):
            return fit(name, job, report, self._compute, self._checkpoints)

    def train_alone(self, name: str, job: TrainingJob, report: Report) -> Trained:
        compute = self._compute
        task = remote(
            _train_in_task,
            num_cpus=compute.cpus_per_worker,
            num_gpus=compute.gpus_per_worker,
            max_retries=compute.max_failures,
            max_calls=1,  # its process ends, and gives its memory back
        )
        with explaining("Training"):
            trained: Trained = with_mailbox(
                lambda mailbox: ray.get(task.remote(name, job, compute, mailbox)), report
            )
        return trained

    def map(self, start: Start[Shard, Outcome], shards: Iterable[Shard]) -> Iterator[Outcome]:
        return map_on_actors(start, shards, self._compute)


def _train_in_task(name: str, job: TrainingJob, compute: ComputeSettings, mailbox: Any) -> Trained:
    return InlineBackend(compute).train(name, job, mailbox.post.remote)
