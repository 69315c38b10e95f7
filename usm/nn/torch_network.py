"""Runs the functions that a search calls, in torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from usm.nn.beam import Scores, Vectors

Functions = Mapping[str, Callable[..., tuple[Tensor, ...]]]
"""Each takes and returns tensors alone, and never branches on one, so that it can be exported."""


@dataclass(frozen=True)
class TorchNetwork:
    functions: Functions
    device: torch.device

    def run(self, name: str, *inputs: Vectors) -> Sequence[Tensor]:
        return self.functions[name](*map(self.tensor, inputs))

    def tensor(self, given: Vectors) -> Tensor:
        is_array = isinstance(given, np.ndarray)
        return torch.as_tensor(given, device=self.device) if is_array else given

    def join(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts))

    def numpy(self, vectors: Tensor) -> Scores:
        return vectors.cpu().numpy()
