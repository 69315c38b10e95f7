"""What the cluster can hold. Ray waits for ever on a request that it cannot meet, so ask first."""

import math
import os
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import ray
from ray._private.state import state

from usm.cluster.placement import remote
from usm.errors import ClusterError
from usm.settings import ComputeSettings
from usm.storage import Location

_MOST_THREADS = 4  # the recurrent solvers gain little from more
_MOST_ACTORS = 16
_UNLIMITED = 10_000


class Nodes(NamedTuple):
    """A number of alike nodes."""

    number: int
    cpus: float
    gpus: float


def cluster_nodes() -> list[Nodes]:
    """Return the nodes that the cluster has or, if it autoscales, the most that it may have."""
    groups = [
        Nodes(group.max_count if group.max_count >= 0 else _UNLIMITED, *_shape(group.resources))
        for group in getattr(state.get_cluster_config(), "node_group_configs", [])
    ]
    alive = [Nodes(1, *_shape(node["Resources"])) for node in _alive_nodes()]
    return groups if sum(group.number for group in groups) > len(alive) else alive


def capacity(nodes: Sequence[Nodes], cpus: float, gpus: float) -> int:
    """Count the processes of this size that fit at once. A fraction cannot span two GPUs."""

    def on_one(node: Nodes) -> float:
        by_gpus = node.gpus * math.floor(1 / gpus + 1e-9) if gpus else math.inf
        return min(node.cpus // cpus, by_gpus)

    return sum(node.number * int(on_one(node)) for node in nodes)


def settle(compute: ComputeSettings, nodes: Sequence[Nodes]) -> ComputeSettings:
    """Fill in what was left unset, and refuse what can never be met."""
    gpus = compute.gpus_per_worker
    if gpus is None:
        gpus = float(any(node.gpus and node.number for node in nodes))
    # Threads that wait for each other crawl once anything else runs, so leave half the CPUs free.
    fitting = (
        each
        for each in range(_MOST_THREADS, 1, -1)
        if capacity(nodes, each, gpus) >= compute.train_workers
        and capacity(nodes, 2 * each, 0) >= compute.train_workers
    )
    cpus = compute.cpus_per_worker or next(fitting, 1)
    actors = compute.scoring_actors or max(1, min(_MOST_ACTORS, capacity(nodes, 1, gpus)))
    for key, wanted, each in (
        ("train_workers", compute.train_workers, cpus),
        ("scoring_actors", actors, 1),
    ):
        if wanted > capacity(nodes, each, gpus):
            raise ClusterError(
                f"compute.{key}={wanted}, with {each} CPU and {gpus:g} GPU each, can never be met: "
                f"the cluster has at most {sum(node.number * node.cpus for node in nodes):g} "
                "CPUs and "
                f"{sum(node.number * node.gpus for node in nodes):g} GPUs, and "
                f"fits {capacity(nodes, each, gpus)}. "
                f"Lower compute.{key}, compute.cpus_per_worker or compute.gpus_per_worker."
            )
    return compute.model_copy(
        update={"gpus_per_worker": gpus, "cpus_per_worker": cpus, "scoring_actors": actors}
    )


def check_shared(out: Location, nodes: Sequence[Nodes]) -> None:
    """Refuse an output folder that some node, present or to come, cannot reach."""
    alive = _alive_nodes()
    cure = "Give a folder on shared storage, or a URI such as s3://BUCKET/runs."
    may_grow = sum(node.number for node in nodes) > len(alive)
    if may_grow and out.is_local and os.stat(out.address).st_dev == os.stat("/").st_dev:
        raise ClusterError(f"{out} is on this node's own disk, and the cluster adds nodes. {cure}")
    if len(alive) == 1 and out.is_local:
        return
    probe = out / f".probe-{uuid.uuid4().hex}"
    probe.write(b"")
    try:
        for node in alive:
            look = remote(Location.exists, node=node["NodeID"], num_cpus=0)
            if not ray.get(look.remote(probe)):
                raise ClusterError(f"Node {node['NodeManagerAddress']} cannot reach {out}. {cure}")
    finally:
        probe.remove()


def _alive_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _shape(resources: dict[str, float]) -> tuple[float, float]:
    return resources.get("CPU", 0), resources.get("GPU", 0)
