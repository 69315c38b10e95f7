"""Makes SIGTERM, which Kubernetes and Slurm send, end a command as Ctrl-C does."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    with keeping_sigterm():
        if _is_main_thread():
            signal.signal(signal.SIGTERM, _interrupt)
        yield


@contextmanager
def first_on_sigterm(action: Callable[[], None]) -> Iterator[None]:
    """On SIGTERM, call `action` and then the current handler. Without a handler, do nothing."""
    handler = signal.getsignal(signal.SIGTERM)
    with keeping_sigterm():
        if _is_main_thread() and callable(handler):

            def act_and_handle(number: int, frame: FrameType | None) -> None:
                action()
                handler(number, frame)

            signal.signal(signal.SIGTERM, act_and_handle)
        yield


@contextmanager
def keeping_sigterm() -> Iterator[None]:
    """Restore SIGTERM's handler afterwards, since starting Ray replaces it."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if _is_main_thread() and before is not None:
            signal.signal(signal.SIGTERM, before)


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


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Call the current Ctrl-C handler, such as asyncio's, or Python's in a background job."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
