"""A pool of actors that scores the shards of the unlabeled pool."""

from collections.abc import Iterator, Sequence
from typing import Any

import ray

from usm.cluster.placement import remote
from usm.method.scoring import Score, Scorer, ScoringJob, Shard
from usm.settings import ComputeSettings
from usm.training.runtime import computing, pick_device


class ScoringActor:
    """It fetches the job with its first shard, and so again after a restart."""

    def __init__(self, gpus: float | None) -> None:
        self._device = pick_device(gpus)
        self._scorer: Scorer | None = None

    def score(self, job: list["ray.ObjectRef[ScoringJob]"], shard: Shard) -> list[Score]:
        """The list keeps Ray from unpacking the weights anew for every shard."""
        with computing(threads=1):
            self._scorer = self._scorer or Scorer(ray.get(job[0]), self._device)
            return self._scorer.score(shard)


def score_on_actors(
    job: ScoringJob, shards: Sequence[Shard], compute: ComputeSettings
) -> Iterator[list[Score]]:
    """Yield each shard's scores in order. Ray restarts a dead actor, which redoes its shard."""
    actor_class = remote(
        ScoringActor,
        num_cpus=1,
        num_gpus=compute.gpus_per_worker,
        max_restarts=compute.max_failures,
        max_task_retries=compute.max_failures,
    )
    count = min(compute.scoring_actors or 1, len(shards))
    actors: list[Any] = [actor_class.remote(compute.gpus_per_worker) for _ in range(count)]
    try:
        yield from _dispatch(actors, ray.put(job), shards)
    finally:
        for actor in actors if ray.is_initialized() else []:
            ray.kill(actor)  # the next training needs their CPUs


def _dispatch(actors: list[Any], job: Any, shards: Sequence[Shard]) -> Iterator[list[Score]]:
    """An actor gets work only once it is up, so one that waits for a CPU holds nothing back."""
    waiting = iter(enumerate(shards))
    running = {actor.__ray_ready__.remote(): (actor, -1) for actor in actors}
    done: dict[int, list[Score]] = {}
    for wanted in range(len(shards)):
        while wanted not in done:
            (ready,), _ = ray.wait(list(running))
            actor, index = running.pop(ready)
            done[index] = ray.get(ready)
            if following := next(waiting, None):
                running[actor.score.remote([job], following[1])] = (actor, following[0])
        yield done.pop(wanted)
