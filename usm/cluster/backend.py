"""The backend that computes on Ray."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray
from ray.exceptions import RayError
from ray.train import TrainingFailedError

from usm.cluster.mailbox import with_mailbox
from usm.cluster.placement import remote
from usm.cluster.scoring import score_on_actors
from usm.cluster.training import fit
from usm.errors import ClusterError, UsmError
from usm.method.backend import InlineBackend, Report
from usm.method.scoring import Score, ScoringJob, Shard
from usm.settings import ComputeSettings
from usm.storage import Location
from usm.training.job import Trained, TrainingJob


class RayBackend:
    """`compute` has been through `resources.settle`."""

    def __init__(self, compute: ComputeSettings, checkpoints: Location) -> None:
        self._compute, self._checkpoints = compute, checkpoints

    def train(self, name: str, job: TrainingJob, report: Report) -> Trained:
        with _explaining("Training"):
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
        with _explaining("Training"):
            trained: Trained = with_mailbox(
                lambda mailbox: ray.get(task.remote(name, job, compute, mailbox)), report
            )
        return trained

    def score(self, job: ScoringJob, shards: Sequence[Shard]) -> Iterator[list[Score]]:
        with _explaining("Scoring"):
            yield from score_on_actors(job, shards, self._compute)


def _train_in_task(name: str, job: TrainingJob, compute: ComputeSettings, mailbox: Any) -> Trained:
    return InlineBackend(compute).train(name, job, mailbox.post.remote)


@contextmanager
def _explaining(work: str) -> Iterator[None]:
    try:
        yield
    except (RayError, TrainingFailedError) as error:
        if isinstance(cause := getattr(error, "cause", None), UsmError):
            raise cause from error
        last_line = str(error).strip().splitlines()[-1][:300]
        raise ClusterError(
            f"{work} failed on the cluster: {last_line}\n"
            "The same command goes on from here; --verbose shows the workers' output."
        ) from error
