"""Where a saved model works through a file: in this process, or on Ray actors."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from usm.cluster.startup import ray_session
from usm.errors import ClusterError
from usm.method.backend import InlineBackend, MapShards
from usm.observer import Observer
from usm.settings import ComputeSettings


@contextmanager
def fanning_out(actors: int | None, observer: Observer) -> Iterator[MapShards]:
    if actors is None:
        yield InlineBackend(ComputeSettings(gpus_per_worker=0)).map
        return
    with ray_session(observer, verbose=False):
        from usm.cluster.actors import map_on_actors
        from usm.cluster.resources import capacity, cluster_nodes, settle

        nodes = cluster_nodes()
        compute = settle(ComputeSettings(), nodes)
        if actors > (most := capacity(nodes, 1, compute.gpus_per_worker or 0)):
            raise ClusterError(f"--actors {actors}: the cluster fits {most}. Ask for no more.")
        yield partial(map_on_actors, compute=compute.model_copy(update={"scoring_actors": actors}))
