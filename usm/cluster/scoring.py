"""A pool of actors that scores the shards of the unlabeled pool."""

from collections.abc import Iterator, Sequence
from typing import Any

import ray

from usm.method.scoring import Score, Scorer, ScoringJob, Shard
from usm.settings import ComputeSettings
from usm.training.runtime import computing, pick_device


class ScoringActor:
    def __init__(self, job: ScoringJob, gpus: float | None) -> None:
        self._scorer = Scorer(job, pick_device(gpus))

    def score(self, shard: Shard) -> list[Score]:
        with computing(threads=1):
            return self._scorer.score(shard)


def score_on_actors(
    job: ScoringJob, shards: Sequence[Shard], compute: ComputeSettings
) -> Iterator[list[Score]]:
    """Yield each shard's scores in order. Ray restarts a dead actor, which redoes its shard."""
    actor_class = ray.remote(
        num_cpus=1,
        num_gpus=compute.gpus_per_worker,
        max_restarts=compute.max_failures,
        max_task_retries=compute.max_failures,
        scheduling_strategy="DEFAULT",  # not inside a sweep trial's placement group
    )(ScoringActor)
    weights = ray.put(job)
    count = min(compute.scoring_actors or 1, len(shards))
    actors: list[Any] = [actor_class.remote(weights, compute.gpus_per_worker) for _ in range(count)]
    try:
        yield from _dispatch(actors, shards)
    finally:
        for actor in actors if ray.is_initialized() else []:
            ray.kill(actor)  # the next training needs their CPUs


def _dispatch(actors: list[Any], shards: Sequence[Shard]) -> Iterator[list[Score]]:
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
                running[actor.score.remote(following[1])] = (actor, following[0])
        yield done.pop(wanted)
