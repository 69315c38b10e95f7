"""What a run needs of the cluster, and the settings that are left to what the cluster has."""

import ray

from usm.cluster.capacity import Capacity, Need, fitting, next_ready
from usm.cluster.failures import explaining
from usm.cluster.placement import remote
from usm.config.settings import ComputeSettings
from usm.training.runtime import why_no_cuda

_MOST_THREADS = 4  # the recurrent solvers gain little from more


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
    return [training_need(compute), *([] if works_in_place(compute) else [scoring_need(compute)])]


def settle(compute: ComputeSettings, capacity: Capacity) -> ComputeSettings:
    """Wait for the first workers, and fill in from their nodes what was left unset."""
    if ray.cluster_resources().get("CPU") and not ray.available_resources().get("CPU"):
        capacity.tell("Other work holds all of the cluster's CPUs. This waits for its turn.")
    capacity.wait_for(training_need(compute))
    gpus = compute.gpus_per_worker
    if gpus is None:
        gpus = float(any(node.gpus and node.cpus for node in capacity.nodes))
    if gpus and (cause := _why_no_cuda_there(gpus, capacity)):
        capacity.tell(f"Computing on CPUs. Ray counts a GPU, but on its node {cause}.")
        gpus = 0
    # Threads that wait for each other crawl once anything else runs, so leave half the CPUs free.
    roomy = (
        each
        for each in range(_MOST_THREADS, 1, -1)
        if fitting(capacity.nodes, each, gpus) >= compute.train_workers
        and fitting(capacity.nodes, 2 * each, 0) >= compute.train_workers
    )
    cpus = compute.cpus_per_worker or next(roomy, 1)
    compute = compute.model_copy(update={"gpus_per_worker": gpus, "cpus_per_worker": cpus})
    # Where nodes may come, scoring begins on the actors that fit, and the others bring theirs.
    capacity.wait_for(training_need(compute), *[scoring_need(compute)] * (not capacity.may_grow))
    return compute


def _why_no_cuda_there(gpus: float, capacity: Capacity) -> str | None:
    """The driver may be on a head that has neither the workers' GPUs nor their torch."""
    with explaining("Trying a GPU"):
        answer = remote(why_no_cuda, num_cpus=0, num_gpus=gpus).remote()
        need = Need("compute.train_workers", 1, 1, gpus)
        cause: str | None = ray.get(next_ready([answer], lambda: capacity.watch(need)))
    return cause
