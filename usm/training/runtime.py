"""The numerical settings under which every backend computes, so that their results agree."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for `mallopt`


@contextmanager
def computing(threads: int) -> Iterator[None]:
    _keep_freed_memory()
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # decaying weights reach them, and a CPU is slow on them
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


def pick_device(gpus: float | None) -> torch.device:
    return torch.device("cuda" if gpus != 0 and torch.cuda.is_available() else "cpu")


@cache
def _keep_freed_memory() -> None:
    """glibc returns each large tensor's pages to the system, and the next step faults them in."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        library.mallopt(_TRIM_THRESHOLD, 256 * 2**20)
