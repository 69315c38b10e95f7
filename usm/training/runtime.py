"""The numerical settings under which every backend computes, so that their results agree."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def computing(threads: int) -> Iterator[None]:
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
