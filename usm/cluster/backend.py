"""The backend that computes on Ray."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import ray

from usm.cluster.actors import map_on_actors
from usm.cluster.calls import SECONDS_BETWEEN_POLLS, GroupFailedError, explaining, remote
from usm.cluster.capacity import Capacity
from usm.cluster.coordinator import Submission
from usm.cluster.mailbox import open_mailbox
from usm.cluster.resources import training_need
from usm.config.settings import ComputeSettings
from usm.storage.location import Location
from usm.training.backend import InlineBackend, Outcome, Report, Shard, Start
from usm.training.checkpoint import CheckpointFile, outcome
from usm.training.job import Trained, TrainingJob
from usm.training.runtime import release_memory

if TYPE_CHECKING:
    from usm.cluster.train_group import TrainGroup


class RayBackend:
    """`compute` has been through `resources.settle`. Nodes may come and go at any time.

    One worker runs as a Ray task. Several run as a Ray Train group, which stays until `close`.
    """

    def __init__(self, compute: ComputeSettings, checkpoints: Location, capacity: Capacity) -> None:
        self._compute, self._checkpoints, self._capacity = compute, checkpoints, capacity
        self._group: TrainGroup | None = None

    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        if self._compute.train_workers == 1:
            return self._in_task(name, job, report)
        return self._in_group(Submission(job, self._checkpoints / name, is_alone=False), report)

    def train_alone(self, name: str, job: TrainingJob, report: Report) -> Trained:
        if self._kept_group() is None:
            return self._in_task(name, job, report)
        return self._in_group(Submission(job, self._checkpoints / name, is_alone=True), report)

    def discard(self, name: str) -> None:
        (self._checkpoints / name).remove()

    def map(
        self, start: Start[Shard, Outcome], shards: Iterable[Shard], *, on_cpu: bool = False
    ) -> Iterator[Outcome]:
        group = self._kept_group()
        compute = self._compute.model_copy(update={"gpus_per_worker": 0} if on_cpu else {})
        with group.lending() if group else nullcontext(()) as reservations:
            yield from map_on_actors(start, shards, compute, self._capacity, reservations)

    def close(self) -> None:
        group, self._group = self._group, None
        if group:
            group.close()

    def _kept_group(self) -> "TrainGroup | None":
        if self._group and not self._group.keep():
            self.close()
        return self._group

    def _in_group(self, submission: Submission, report: Report) -> Trained:
        # Ray Train is slow to import, and a run on one worker never needs it.
        from usm.cluster.train_group import TrainGroup

        need = training_need(self._compute)
        watch = partial(self._capacity.watch, need)
        with explaining("Training"):
            if group := self._kept_group():
                try:
                    group.train(submission, report, watch)
                except GroupFailedError:  # earlier stages may have used up its restarts
                    self.close()
            if self._group is None:
                self._capacity.wait_for(need)
                self._group = TrainGroup(self._compute, self._checkpoints)
                self._group.train(submission, report, watch)
        checkpoint = CheckpointFile(submission.checkpoints).read()
        assert checkpoint is not None
        return outcome(checkpoint)

    def _in_task(self, name: str, job: TrainingJob, report: Report) -> Trained:
        compute = self._compute
        need = training_need(compute)._replace(number=1)
        self._capacity.wait_for(need)
        task = remote(
            _train_in_task,
            num_cpus=compute.cpus_per_worker,
            num_gpus=compute.gpus_per_worker,
            max_retries=compute.max_failures,
            # On a GPU the process ends, to free the memory. Otherwise it is reused, since imports
            # take seconds. Its own environment keeps Ray from turning that process into an actor.
            max_calls=1 if compute.gpus_per_worker else 0,
            runtime_env={"env_vars": {"USM_WORKER": "training"}},
        )
        with explaining("Training"), open_mailbox(report) as (mailbox, deliver):
            running = task.remote(name, job, compute, self._checkpoints, mailbox)
            while not ray.wait([running], timeout=SECONDS_BETWEEN_POLLS)[0]:
                deliver()
                self._capacity.watch(need)
            deliver()
            trained: Trained = ray.get(running)
        return trained


def _train_in_task(
    name: str, job: TrainingJob, compute: ComputeSettings, checkpoints: Location, mailbox: Any
) -> Trained:
    trained = InlineBackend(compute, checkpoints).train(name, job, mailbox.post.remote)
    release_memory()
    return trained
