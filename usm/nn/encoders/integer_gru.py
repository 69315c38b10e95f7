"""A bidirectional GRU layer whose matrix products are in int8, for work that needs no gradient.

A product errs by about a hundredth, which is little beside the noise of dropout.
"""

import platform

import torch
from torch import Tensor, nn

from usm.nn.encoders.fused_rnn import quick_tanh

# Inputs keep to seven bits: without VNNI, a CPU adds pairs of products in 16, which eight overflow.
_INPUT_STEPS, _WEIGHT_STEPS = 63, 127  # on each side of zero
_LEAST_SCALE = 1e-12
_LEAST_WIDTH = 256  # below it, rounding costs more than the products save


def gains_from_integers(layer: nn.Module) -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    is_wide = isinstance(layer, nn.GRU) and layer.hidden_size >= _LEAST_WIDTH
    is_on_cpu = next(layer.parameters()).is_cpu
    return is_wide and is_on_cpu and is_x86 and hasattr(torch.ops.onednn, "qlinear_pointwise")


class IntegerGRU:
    """A copy of a layer's weights as they are now. Tokens are packed as in `recurrences`."""

    def __init__(self, layer: nn.GRU) -> None:
        self._hidden = layer.hidden_size
        self._ways = [
            (_Product(reading, bias), _Product(matrix, state_bias))
            for reading, matrix, bias, state_bias in layer.all_weights
        ]

    def __call__(self, tokens: Tensor, mirror: Tensor, counts: list[int]) -> Tensor:
        """tokens [tokens, size] -> [tokens, 2 hidden]."""
        reach = max(_LEAST_SCALE, *(abs(float(each)) for each in tokens.aminmax()))
        rounded = _rounded(tokens, reach)
        forward, backward = (
            self._run(read(inputs, reach), carry, counts)
            for (read, carry), inputs in zip(self._ways, (rounded, rounded[mirror]), strict=True)
        )
        return torch.cat([forward, backward.index_select(0, mirror)], dim=1)

    def _run(self, terms: Tensor, carry: "_Product", counts: list[int]) -> Tensor:
        """The inputs' terms [tokens, 3 hidden] -> the states [tokens, hidden], all within 1."""
        two, third = slice(2 * self._hidden), slice(2 * self._hidden, None)
        outputs = terms.new_empty(len(terms), self._hidden)
        state = terms.new_zeros(counts[0], self._hidden)
        for step, output in zip(terms.split(counts), outputs.split(counts), strict=True):
            state = state[: len(step)]
            carried = carry(_rounded(state, 1), 1)
            reset, update = carried[:, two].add_(step[:, two]).sigmoid_().chunk(2, dim=1)
            candidate = torch.addcmul(step[:, third], reset, carried[:, third])
            state = torch.lerp(quick_tanh(candidate, out=candidate), state, update, out=output)
        return outputs


class _Product:
    """`nn.Linear`, with a scale for each row of its weights."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        weight, self._bias = weight.detach(), bias.detach().clone()
        self._scales = (weight.abs().amax(dim=1) / _WEIGHT_STEPS).clamp(min=_LEAST_SCALE)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        whole = (weight / self._scales.unsqueeze(1)).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(whole, None)

    def __call__(self, rounded: Tensor, reach: float) -> Tensor:
        inputs = rounded, reach / _INPUT_STEPS, _INPUT_STEPS
        weights = self._packed, self._scales, self._zeros, self._bias
        as_floats: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, *as_floats)
        return outputs


def _rounded(values: Tensor, reach: float) -> Tensor:
    """Map the values from -reach to reach onto the nearest of 0 to 126."""
    return values.mul(_INPUT_STEPS / reach).add_(_INPUT_STEPS + 0.5).to(torch.uint8)
