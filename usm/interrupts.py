"""Makes SIGTERM, which Kubernetes and Slurm send, end a command as Ctrl-C does."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

Handler = Callable[[int, FrameType | None], None]


@contextmanager
def keeping_sigterm(meanwhile: Handler | None = None) -> Iterator[None]:
    """Restore SIGTERM's handler afterwards. Starting Ray replaces it, and so does `meanwhile`."""
    before = signal.getsignal(signal.SIGTERM)
    may_set = threading.current_thread() is threading.main_thread()
    try:
        if may_set and meanwhile:
            signal.signal(signal.SIGTERM, meanwhile)
        yield
    finally:
        if may_set and before is not None:
            signal.signal(signal.SIGTERM, before)


def first_on_sigterm(action: Callable[[], None]) -> AbstractContextManager[None]:
    """On SIGTERM, call `action` and then the current handler. Without a handler, do nothing."""
    if not callable(handler := signal.getsignal(signal.SIGTERM)):
        return keeping_sigterm()

    def act_and_handle(number: int, frame: FrameType | None) -> None:
        action()
        handler(number, frame)

    return keeping_sigterm(act_and_handle)


@contextmanager
def hiding_sigterm() -> Iterator[None]:
    """Block SIGTERM for good in the child processes started meanwhile. Here it is only delayed."""
    if sys.platform == "win32":  # which has no such signal
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def as_ctrl_c(number: int, frame: FrameType | None) -> None:
    """Call the current Ctrl-C handler, such as asyncio's, or Python's in a background job."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)
