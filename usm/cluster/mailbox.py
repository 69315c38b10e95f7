"""Carries progress from workers to the driver. The actor starts without torch."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import ray

from usm.cluster.calls import remote, this_node


class Mailbox:
    def __init__(self) -> None:
        self._messages: list[Any] = []

    def post(self, message: Any) -> None:
        self._messages.append(message)

    def collect(self) -> list[Any]:
        messages, self._messages = self._messages, []
        return messages


@contextlib.contextmanager
def open_mailbox(receive: Callable[[Any], None]) -> Iterator[tuple[Any, Callable[[], None]]]:
    """Yield an actor, and a function that hands what was sent to its `post` to `receive`."""
    mailbox = remote(Mailbox, node=this_node(), num_cpus=0).remote()

    def deliver() -> None:
        for message in ray.get(mailbox.collect.remote()):
            receive(message)

    try:
        yield mailbox, deliver
    finally:
        with contextlib.suppress(Exception):  # the cluster may already be gone
            ray.kill(mailbox)
