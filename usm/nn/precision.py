"""Matrix products at a lower precision, where the hardware has one and the caller asks for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

_is_mixed = ContextVar("is_mixed", default=False)
_LEAST_ROW_STEP = 16


def limit_kernel_caches() -> None:
    """Call this before any network runs, since torch reads these cache sizes only once.

    Torch compiles a bfloat16 kernel for each shape, and two caches keep 1,024 apiece. Batches
    without padding have ever new shapes, which would fill gigabytes.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")


@contextmanager
def mixed_products() -> Iterator[None]:
    """Multiply in TF32 on a GPU, and in bfloat16 on a CPU that can. Weights stay float32.

    Neither needs loss scaling, and log-probabilities keep their precision.
    """
    token = _is_mixed.set(True)
    try:
        with gpu_precision("tf32"):
            yield
    finally:
        _is_mixed.reset(token)


@contextmanager
def gpu_precision(name: str) -> Iterator[None]:
    """`name` is `ieee` or `tf32`. By default, cuDNN's layers use TF32 and plain products do not."""
    cudnn: Any = torch.backends.cudnn
    backends = (torch.backends.cuda.matmul, cudnn.rnn, cudnn.conv)
    before = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = name
    try:
        yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


def cpu_has_bfloat16() -> bool:
    """A CPU without these instructions emulates bfloat16, far more slowly than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def uses_cpu_bfloat16(like: Tensor) -> bool:
    """Say whether products on this tensor's device are now to be made in a CPU's bfloat16."""
    return _is_mixed.get() and not like.is_cuda and cpu_has_bfloat16()


def operand(tensor: Tensor) -> Tensor:
    return tensor.bfloat16() if uses_cpu_bfloat16(tensor) else tensor


def rounded_rows(rows: Tensor) -> Tensor:
    """Convert [..., rows, size] to bfloat16, and add rows of zeros up to one of a few counts.

    Compiling a kernel for a new shape takes longer than a small network's product does.
    """
    count = rows.shape[-2]
    step = max(_LEAST_ROW_STEP, 1 << max(0, count.bit_length() - 3))
    return torch.nn.functional.pad(rows.bfloat16(), (0, 0, 0, -count % step))


def backbone_precision(like: Tensor) -> torch.autocast:
    """On the GPUs that have bfloat16, a pretrained model trains in it, and answers in float32."""
    may_round = torch.is_grad_enabled() or _is_mixed.get()
    if like.is_cuda and may_round and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16)
    return torch.autocast("cpu", torch.bfloat16, enabled=uses_cpu_bfloat16(like))
