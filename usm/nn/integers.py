"""Matrix products in int8 on an x86 CPU, for work that needs no gradient."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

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


class IntegerLinear(nn.Module):
    """A transformer's linear layer. `sample` [tokens, size] is typical of its inputs.

    A few input dimensions are huge, and would leave the others a step or two. So each is centred,
    and its spread is shared out between the inputs and the weights, as in SmoothQuant. Each token
    has a scale of its own, so that its outputs do not depend on its batch.
    """

    def __init__(self, linear: nn.Linear, sample: Tensor) -> None:
        super().__init__()
        centre, spread = sample.mean(dim=0), sample.std(dim=0)
        spread += spread.mean() / 2  # a short sample leaves some dimensions all but constant
        self._gain = (linear.weight.norm(dim=0).clamp(min=LEAST_SCALE) / spread).sqrt()
        self._shift, self._bias = -centre * self._gain, linear(centre)
        self._product = IntegerProduct(linear.weight / self._gain, None, EIGHT_BITS)

    def forward(self, inputs: Tensor) -> Tensor:
        even = torch.addcmul(self._shift, inputs, self._gain).flatten(0, -2)
        reach = torch.maximum(even.amax(1, keepdim=True), -even.amin(1, keepdim=True))
        outputs = self._product(rounded(even, reach.clamp_(min=LEAST_SCALE), EIGHT_BITS))
        torch.addcmul(self._bias, outputs, reach, out=outputs)
        return outputs.view(*inputs.shape[:-1], -1)


@torch.no_grad()
def round_linear_layers(model: nn.Module, read_sample: Callable[[], object]) -> None:
    """Put each of the model's linear layers into int8. `read_sample` runs it on a typical input."""
    layers = {name: each for name, each in model.named_modules() if isinstance(each, nn.Linear)}
    samples: dict[nn.Module, Tensor] = {}
    for each in layers.values():
        each.register_forward_pre_hook(lambda layer, inputs: samples.update({layer: inputs[0]}))
    read_sample()
    for name, each in layers.items():
        model.set_submodule(name, IntegerLinear(each, samples[each].flatten(0, -2)))
