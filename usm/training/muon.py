"""Muon (Jordan et al., 2024), at Adam's size of step (Liu et al., 2025).

Torch's own always multiplies in bfloat16, which takes ten times as long on a CPU that lacks it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from usm.nn.precision import cpu_has_bfloat16

_MOMENTUM, _DECAY = 0.95, 0.1
_NARROWEST = 8
# The Newton-Schulz iteration: an odd polynomial that drives each singular value to about 1.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 5


def layer_matrices(model: nn.Module) -> set[nn.Parameter]:
    """Embeddings and the narrow layers that give scores are better left to Adam."""
    layers = (layer for layer in model.modules() if isinstance(layer, nn.Linear | nn.RNNBase))
    weights = (weight for layer in layers for weight in layer.parameters())
    return {weight for weight in weights if weight.ndim == 2 and min(weight.shape) >= _NARROWEST}


class AdamWithMuon(torch.optim.Adam):
    """Adam, but for the groups that have `"muon": True`."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"] if group["muon"] else ():
                if matrix.grad is not None:
                    self._move(matrix, matrix.grad, group["lr"])
                    matrix.grad = None  # so that Adam passes over it
        return super().step()

    def _move(self, matrix: Tensor, gradient: Tensor, rate: float) -> None:
        state = self.state[matrix]
        if not state:  # Adam expects a count of steps in every state that it loads
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(matrix))
        momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        update = _orthogonalised(gradient.lerp(momentum, _MOMENTUM))
        matrix.mul_(1 - rate * _DECAY).add_(update, alpha=-rate * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:  # the other way round, the products are smaller
        return _orthogonalised(matrix.T).T
    if matrix.is_cpu and cpu_has_bfloat16():
        matrix = matrix.bfloat16()
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        square = matrix @ matrix.T
        factor = square.addmm(square, square, beta=_CUBIC, alpha=_QUINTIC)
        matrix = matrix.addmm(factor, matrix, beta=_LINEAR)
    return matrix
