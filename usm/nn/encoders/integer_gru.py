"""A bidirectional GRU layer whose matrix products are in int8, for work that needs no gradient.

A product errs by about a hundredth, which is little beside the noise of dropout.
"""

import torch
from torch import Tensor, nn

from usm.nn.encoders.fused_rnn import quick_tanh

# Integer levels on each side of zero. Inputs keep to seven bits: without VNNI, an x86 CPU adds
# pairs of products in 16 bits, which two operands of eight bits overflow.
_INPUT_LEVELS, _WEIGHT_LEVELS = 63, 127
_LEAST_SCALE = 1e-12
_LEAST_WIDTH = 256  # below this hidden size, rounding costs more than the products save


def gains_from_integers(layer: nn.Module) -> bool:
    return (
        isinstance(layer, nn.GRU)
        and layer.hidden_size >= _LEAST_WIDTH
        and next(layer.parameters()).is_cpu
        and hasattr(torch.ops.onednn, "qlinear_pointwise")
        and bool(torch.cpu.get_capabilities().get("avx2"))
    )


class _IntegerLinear:
    """`nn.Linear` for `_quantized` inputs, with a scale for each row of its weights."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        weight, self._bias = weight.detach(), bias.detach().clone()
        self._scales = (weight.abs().amax(dim=1) / _WEIGHT_LEVELS).clamp(min=_LEAST_SCALE)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        quantized = (weight / self._scales.unsqueeze(1)).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(quantized, None)

    def __call__(self, quantized: Tensor, bound: float = 1) -> Tensor:
        inputs = quantized, bound / _INPUT_LEVELS, _INPUT_LEVELS
        weights = self._packed, self._scales, self._zeros, self._bias
        as_floats: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, *as_floats)
        return outputs


def _quantized(values: Tensor, bound: float) -> Tensor:
    """Map values between -bound and bound to the nearest integer from 0 to 2 `_INPUT_LEVELS`."""
    return values.mul(_INPUT_LEVELS / bound).add_(_INPUT_LEVELS + 0.5).to(torch.uint8)


class IntegerGRU:
    """A copy of a layer's weights as they are now. Tokens are packed as in `fused_rnn`."""

    def __init__(self, layer: nn.GRU) -> None:
        self._hidden = layer.hidden_size
        self._directions = [
            (_IntegerLinear(input_matrix, bias), _IntegerLinear(state_matrix, state_bias))
            for input_matrix, state_matrix, bias, state_bias in layer.all_weights
        ]

    def __call__(self, tokens: Tensor, mirror: Tensor, counts: list[int]) -> Tensor:
        """tokens [tokens, size] -> [tokens, 2 hidden]."""
        bound = max(_LEAST_SCALE, *(abs(float(extreme)) for extreme in tokens.aminmax()))
        ahead = _quantized(tokens, bound)
        forward, backward = (
            self._run(read(inputs, bound), carry, counts)
            for (read, carry), inputs in zip(self._directions, (ahead, ahead[mirror]), strict=True)
        )
        return torch.cat([forward, backward.index_select(0, mirror)], dim=1)

    def _run(self, terms: Tensor, carry: _IntegerLinear, counts: list[int]) -> Tensor:
        """The inputs' terms [tokens, 3 hidden] -> the states [tokens, hidden], between -1 and 1."""
        two, third = slice(2 * self._hidden), slice(2 * self._hidden, None)
        outputs = terms.new_empty(len(terms), self._hidden)
        state = terms.new_zeros(counts[0], self._hidden)
        for step, output in zip(terms.split(counts), outputs.split(counts), strict=True):
            state = state[: len(step)]
            carried = carry(_quantized(state, 1))
            reset, update = carried[:, two].add_(step[:, two]).sigmoid_().chunk(2, dim=1)
            candidate = torch.addcmul(step[:, third], reset, carried[:, third])
            state = torch.lerp(quick_tanh(candidate, out=candidate), state, update, out=output)
        return outputs
