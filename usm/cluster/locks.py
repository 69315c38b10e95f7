"""A lock across the cluster, for storage that has none."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import ray


class _Holder:
    """Only one actor can have a name, and an actor dies with the process that made it."""


@contextmanager
def cluster_lock(name: str) -> Iterator[None]:
    holder_class = ray.remote(num_cpus=0, scheduling_strategy="DEFAULT")(_Holder)
    while True:
        try:
            holder = holder_class.options(name=f"lock-{name}").remote()
            break
        except ValueError:  # the name is taken
            time.sleep(1)
    try:
        yield
    finally:
        ray.kill(holder)
