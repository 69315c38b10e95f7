"""What a run needs of the cluster, and the settings that are left to what the cluster has."""

import math
from collections.abc import Iterable, Sequence

import ray

from usm.cluster.calls import explaining, next_ready, remote
from usm.cluster.capacity import Capacity, Need, Node, fitting
from usm.config.settings import PRETRAINED_SOLVERS, ComputeSettings
from usm.errors import ClusterError
from usm.training.runtime import gpu_memory, unusable_gpu

_MOST_THREADS = 4  # the recurrent solvers gain little from more
_GPU_BYTES = 1.5e9  # of a process with a small solver, most of it CUDA's own


def training_need(compute: ComputeSettings) -> Need:
    size = compute.cpus_per_worker or 1, compute.gpus_per_worker or 0
    return Need("compute.train_workers", compute.train_workers, *size)


def scoring_need(compute: ComputeSettings) -> Need:
    size = 1, compute.gpus_per_worker or 0
    return Need("compute.scoring_actors", compute.scoring_actors or 1, *size)


def works_in_place(compute: ComputeSettings) -> bool:
    """A sweep's trial with one worker and one actor need start no process for them."""
    return compute.backend == "inline" or (compute.train_workers, compute.scoring_actors) == (1, 1)


def trial_needs(compute: ComputeSettings) -> list[Need]:
    training = training_need(compute)
    return [training] if works_in_place(compute) else [training, scoring_need(compute)]


def settle(
    compute: ComputeSettings, capacity: Capacity, solvers: Iterable[str] = ()
) -> ComputeSettings:
    """Wait for the first workers, and fill in what was left unset from their nodes and solvers."""
    if ray.cluster_resources().get("CPU") and not ray.available_resources().get("CPU"):
        capacity.tell("Other work holds all of the cluster's CPUs. This waits for its turn.")
    capacity.wait_for(training_need(compute))
    gpus = _gpus_for(compute, capacity, any(name in PRETRAINED_SOLVERS for name in solvers))
    # Threads that wait for each other crawl once anything else runs, so leave half the CPUs free.
    roomy = (
        threads
        for threads in range(_MOST_THREADS, 1, -1)
        if fitting(capacity.nodes, threads, gpus) >= compute.train_workers
        and fitting(capacity.nodes, 2 * threads, 0) >= compute.train_workers
    )
    cpus = compute.cpus_per_worker or next(roomy, 1)
    compute = compute.model_copy(update={"gpus_per_worker": gpus, "cpus_per_worker": cpus})
    capacity.wait_for(training_need(compute))
    if not capacity.may_grow:  # otherwise scoring begins on the actors that fit, as nodes come
        capacity.wait_for(scoring_need(compute))
    return compute


def gpu_share(nodes: Sequence[Node], memory: float) -> float:
    """Return a share of a GPU small enough for every CPU to get one, if its memory allows."""
    sharing = max(node.cpus / node.gpus for node in nodes if node.gpus)
    count = max(1, min(math.ceil(sharing), int(memory / _GPU_BYTES)))
    return math.floor(1e4 / count) / 1e4  # Ray's finest


def _gpus_for(compute: ComputeSettings, capacity: Capacity, is_large: bool) -> float:
    asked = compute.gpus_per_worker
    if asked == 0 or not (asked or any(node.gpus and node.cpus for node in capacity.nodes)):
        return 0
    # The driver may be on a head that has neither the workers' GPUs nor their torch.
    with explaining("Trying a GPU"):
        answer = remote(gpu_memory, num_cpus=0, num_gpus=asked or 1e-4, max_calls=1).remote()
        need = Need("compute.train_workers", 1, 1, asked or 1)
        memory: int | str = ray.get(next_ready([answer], lambda: capacity.watch(need)))
    if isinstance(memory, str):
        if asked:
            raise ClusterError(unusable_gpu(asked, f"on its node {memory}"))
        capacity.tell(f"Computing on CPUs. Ray counts a GPU, but on its node {memory}.")
        return 0
    is_whole = is_large or 1 < compute.train_workers <= fitting(capacity.nodes, 1, 1)
    return asked or (1 if is_whole else gpu_share(capacity.nodes, memory))
