"""Matrix products in int8 on an x86 CPU, for work that needs no gradient."""

import torch
from torch import Tensor

LEAST_SCALE = 1e-12
# Steps on each side of zero. One operand keeps to seven bits: without VNNI, a CPU adds pairs of
# products in 16 bits, which two operands of eight overflow.
SEVEN_BITS, EIGHT_BITS = 63, 127
_LEAST_WIDTH = 256  # below it, rounding costs more than the products save


def cpu_gains_from_integers(width: int) -> bool:
    has_kernels = hasattr(torch.ops.onednn, "qlinear_pointwise")
    return width >= _LEAST_WIDTH and has_kernels and bool(torch.cpu.get_capabilities().get("avx2"))


class IntegerProduct:
    """`nn.Linear` for inputs `rounded` to `steps`, with a scale for each row of its weights."""

    def __init__(self, weight: Tensor, bias: Tensor | None, steps: int) -> None:
        weight, self._bias = weight.detach(), None if bias is None else bias.detach().clone()
        self._steps, own_steps = steps, SEVEN_BITS if steps > SEVEN_BITS else EIGHT_BITS
        self._scales = (weight.abs().amax(dim=1) / own_steps).clamp(min=LEAST_SCALE)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        whole = (weight / self._scales.unsqueeze(1)).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(whole, None)

    def __call__(self, whole: Tensor, reach: float = 1) -> Tensor:
        inputs = whole, reach / self._steps, self._steps
        weights = self._packed, self._scales, self._zeros, self._bias
        as_floats: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, *as_floats)
        return outputs


def rounded(values: Tensor, reach: Tensor | float, steps: int) -> Tensor:
    """Map the values from -reach to reach onto the nearest of 0 to twice `steps`."""
    return values.mul(steps / reach).add_(steps + 0.5).to(torch.uint8)
