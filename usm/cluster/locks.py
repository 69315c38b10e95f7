"""A lock across the cluster, for storage that has none."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import ray

from usm.cluster.calls import remote


class _Holder:
    """Only one actor can have a name, and an actor dies with the process that made it."""


@contextmanager
def cluster_lock(name: str) -> Iterator[None]:
    while True:
        try:
            holder = remote(_Holder, name=f"lock-{name}", num_cpus=0).remote()
            break
        except ValueError:  # the name is taken
            time.sleep(1)
    try:
        yield
    finally:
        ray.kill(holder)
