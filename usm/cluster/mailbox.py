"""Carries progress from workers to the driver. It is a file apart so that it loads no torch."""

import contextlib
import ctypes
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

import ray

from usm.cluster.placement import remote

Result = TypeVar("Result")


class Mailbox:
    def __init__(self) -> None:
        self._messages: list[Any] = []

    def post(self, message: Any) -> None:
        self._messages.append(message)

    def collect(self) -> list[Any]:
        messages, self._messages = self._messages, []
        return messages


def with_mailbox(
    work: Callable[[Any], Result], receive: Callable[[Any], None], watch: Callable[[], object]
) -> Result:
    """Call `work(mailbox)`, and meanwhile pass on what anyone sends to `mailbox.post.remote`.

    `watch` is called again and again, and ends the work by raising.
    """
    mailbox = remote(Mailbox, node=ray.get_runtime_context().get_node_id(), num_cpus=0).remote()
    thread, outcome = in_thread(lambda: work(mailbox))
    try:
        while True:
            is_done = bool(wait([outcome], timeout=0.3).done)
            for message in ray.get(mailbox.collect.remote()):
                receive(message)
            if is_done:
                return outcome.result()
            watch()
    finally:
        if not outcome.done():
            interrupt(thread)
        with contextlib.suppress(Exception):  # the cluster may already be gone
            ray.kill(mailbox)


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


def interrupt(thread: Thread) -> None:
    """A thread that calls into Ray while it shuts down aborts the whole process.

    One that only waits for Ray does not wake until then, so the wait for it is short.
    """
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    for _ in range(5):  # a finalizer that happens to be running swallows the exception
        if thread.is_alive():
            raise_in(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
            thread.join(timeout=1)
