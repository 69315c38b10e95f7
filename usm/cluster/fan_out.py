"""Ray actors on which a saved model works through a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from usm.cluster.startup import cluster_for
from usm.config.settings import ComputeSettings
from usm.errors import ClusterError
from usm.observer import Observer
from usm.training.backend import MapShards


@contextmanager
def fanning_out(actors: int, solver: str, observer: Observer) -> Iterator[MapShards]:
    with cluster_for(ComputeSettings(), [solver], observer) as (compute, capacity):
        from usm.cluster.actors import map_on_actors
        from usm.cluster.capacity import sets_fitting
        from usm.cluster.resources import scoring_need

        most = sets_fitting(capacity.nodes, [scoring_need(compute)])
        if actors > most and not capacity.may_grow:
            raise ClusterError(f"--actors {actors}: this machine fits {most}. Ask for no more.")
        compute = compute.model_copy(update={"scoring_actors": actors})
        yield partial(map_on_actors, compute=compute, capacity=capacity)
