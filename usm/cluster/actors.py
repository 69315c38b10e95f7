"""A pool of actors that works through shards: of the unlabeled pool, or of a file to predict."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, islice, repeat
from typing import Any

import ray

from usm.cluster.calls import explaining, next_ready, remote, this_node
from usm.cluster.capacity import Capacity, sets_fitting
from usm.cluster.coordinator import Reservation
from usm.cluster.resources import scoring_need
from usm.config.settings import ComputeSettings
from usm.training.backend import Outcome, Shard, Start
from usm.training.runtime import computing, pick_device

_MOST_ACTORS = 16  # unless the user asks for more
_MOST_AHEAD = 8  # shards per actor that may be handed out beyond the oldest unfinished one


class ScoringActor:
    """The actor loads the weights with its first shard, and so again after a restart."""

    def __init__(self, gpus: float | None, reservation: Reservation | None) -> None:
        # An actor on a reservation asks Ray for no GPU. It uses the worker's, if on its node.
        if reservation and gpus:
            is_there = reservation.node == this_node()
            os.environ["CUDA_VISIBLE_DEVICES"] = reservation.gpu if is_there else ""
            gpus = gpus if is_there else 0
        self._device = pick_device(gpus)
        self._work: Callable[[Any], Any] | None = None

    def score(self, start: list["ray.ObjectRef[Start[Any, Any]]"], shard: Any) -> Any:
        """The list keeps Ray from unpacking the weights anew for every shard."""
        with computing(1, self._device):
            self._work = self._work or ray.get(start[0])(self._device)
            return self._work(shard)


def map_on_actors(
    start: Start[Shard, Outcome],
    shards: Iterable[Shard],
    compute: ComputeSettings,
    capacity: Capacity,
    reservations: Sequence[Reservation] = (),
) -> Iterator[Outcome]:
    """Yield each shard's outcome in order. Ray restarts a dead actor, which redoes its shard.

    The first actors take the `reservations`, whose resources are held already.
    """
    need = scoring_need(compute)._replace(number=1)
    capacity.wait_for(need)
    most = compute.scoring_actors or min(_MOST_ACTORS, sets_fitting(capacity.nodes, [need]))
    remaining = iter(shards)
    first = list(islice(remaining, most))  # no more actors than shards
    actors = [
        _start(compute, reservation)
        for reservation in islice(chain(reservations, repeat(None)), len(first))
    ]
    try:
        with explaining("Scoring"):
            yield from _dispatch(
                actors, ray.put(start), chain(first, remaining), partial(capacity.watch, need)
            )
    finally:
        for actor in actors if ray.is_initialized() else []:
            ray.kill(actor)  # the next training needs their CPUs


def _start(compute: ComputeSettings, reservation: Reservation | None) -> Any:
    gpus, restarts = compute.gpus_per_worker, compute.max_failures
    place: dict[str, Any] = {"num_cpus": 1, "num_gpus": gpus}
    if reservation:
        place = {"num_cpus": 0, "node": reservation.node, "soft": True}
    kind = remote(ScoringActor, max_restarts=restarts, max_task_retries=restarts, **place)
    return kind.remote(gpus, reservation)


def _dispatch(
    actors: list[Any], start: Any, shards: Iterable[Any], watch: Callable[[], object]
) -> Iterator[Any]:
    """An actor gets work only once it is up, so one that waits for a CPU holds nothing back."""
    waiting = enumerate(shards)
    following = next(waiting, None)
    running = {actor.__ray_ready__.remote(): (actor, -1) for actor in actors}
    idle: list[Any] = []
    done: dict[int, Any] = {}
    for wanted in count():
        while True:
            while following and idle and following[0] < wanted + _MOST_AHEAD * len(actors):
                actor = idle.pop()
                running[actor.score.remote([start], following[1])] = (actor, following[0])
                following = next(waiting, None)
            if wanted in done:
                break
            if not following and all(index < 0 for _, index in running.values()):
                return
            ready = next_ready(list(running), watch)
            actor, index = running.pop(ready)
            done[index] = ray.get(ready)
            idle.append(actor)
        yield done.pop(wanted)
