"""The numerical settings under which every backend computes, so that their results agree."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from usm.errors import ClusterError
from usm.nn.precision import gpu_precision, limit_kernel_caches

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for `mallopt`


@contextmanager
def computing(threads: int, device: torch.device | None = None) -> Iterator[None]:
    _keep_freed_memory()
    limit_kernel_caches()
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # decaying weights reach them, and a CPU is slow on them
    try:
        with _repeatably() if device and device.type == "cuda" else nullcontext():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


def release_memory() -> None:
    """Give back what a training freed. Its process lives on, and scoring actors come next."""
    torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def pick_device(gpus: float | None) -> torch.device:
    """Call it in the process that computes. Ray counts GPUs that torch may be unable to use."""
    cause = None if gpus == 0 else why_no_cuda()
    if gpus and cause:
        raise ClusterError(unusable_gpu(gpus, cause))
    return torch.device("cpu" if gpus == 0 or cause else "cuda")


def unusable_gpu(gpus: float, cause: str) -> str:
    return (
        f"compute.gpus_per_worker={gpus:g}, but {cause}. Install a torch and a driver that suit "
        "the GPU, or set compute.gpus_per_worker=0."
    )


def why_no_cuda() -> str | None:
    torch_version = f"torch {torch.__version__}"
    if not torch.cuda.is_available():
        if torch.version.cuda is None:
            return f"{torch_version} was built without CUDA"
        return f"{torch_version} finds no GPU with a driver for CUDA {torch.version.cuda}"
    try:  # an old GPU is available, although torch has no kernels for it
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return f"{torch_version} cannot compute on the GPU ({str(error).splitlines()[0]})"
    return None


def gpu_memory() -> int | str:
    """Return its bytes, or why it cannot be used."""
    return why_no_cuda() or torch.cuda.get_device_properties(0).total_memory


@contextmanager
def _repeatably() -> Iterator[None]:
    """On CUDA, `index_add` and its kin otherwise sum in whatever order their threads finish."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    # An operation that has no repeatable form should not end a training. Fused attention would
    # then only warn too, so it is not used; on texts this short it gains little.
    torch.use_deterministic_algorithms(True, warn_only=only_warned or not was_on)
    try:
        with sdpa_kernel(SDPBackend.MATH), gpu_precision("ieee"):
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)


@cache
def _keep_freed_memory() -> None:
    """glibc returns each large tensor's pages to the system, and the next step faults them in."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        library.mallopt(_TRIM_THRESHOLD, 256 * 2**20)
