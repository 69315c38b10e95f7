"""Calls to Ray: where they run, how to wait for them, and what to say when they fail."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from usm.errors import ClusterError, UsmError

Result = TypeVar("Result")

SECONDS_BETWEEN_POLLS = 0.3


class GroupFailedError(RayError):
    """Ray Train gave up. Its own error is not used, since importing Ray Train takes seconds."""


def this_node() -> str:
    return str(ray.get_runtime_context().get_node_id())


def remote(target: Any, *, node: str | None = None, soft: bool = False, **options: Any) -> Any:
    """Like `ray.remote`, but on one node or anywhere: never in a sweep trial's placement group.

    With `soft`, the work moves to another node once `node` is gone.
    """
    place = NodeAffinitySchedulingStrategy(node, soft=soft) if node else "DEFAULT"
    options["scheduling_strategy"] = place
    return ray.remote(**options)(target)


def next_ready(tasks: list[Any], watch: Callable[[], object]) -> Any:
    """Wait for one of the tasks. `watch` is called meanwhile, and ends the wait by raising."""
    while not (ready := ray.wait(tasks, timeout=SECONDS_BETWEEN_POLLS)[0]):
        watch()
    return ready[0]


def in_thread(work: Callable[[], Result]) -> tuple[Thread, Future[Result]]:
    """On the main thread, Ray Train and Tune take over Ctrl-C, and end as if all had gone well."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # raised again on the caller's thread
            outcome.set_exception(error)

    thread = Thread(target=run, daemon=True)
    thread.start()
    return thread, outcome


@contextmanager
def explaining(work: str) -> Iterator[None]:
    """Turn a failure on the cluster into a short message."""
    try:
        yield
    except RayError as error:
        if isinstance(cause := getattr(error, "cause", None), UsmError):
            raise cause from error
        last_line = str(error).strip().splitlines()[-1][:300]
        raise ClusterError(
            f"{work} failed on the cluster: {last_line}\n"
            "Run the command again: a run or sweep goes on from here, and its --verbose says more."
        ) from error
