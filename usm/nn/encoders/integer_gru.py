"""A bidirectional GRU layer whose matrix products are in int8, for work that needs no gradient.

A product errs by about a hundredth, which is little beside the noise of dropout.
"""

import torch
from torch import Tensor, nn

from usm.nn.encoders.fused_rnn import quick_tanh
from usm.nn.integers import (
    LEAST_SCALE,
    SEVEN_BITS,
    IntegerProduct,
    cpu_gains_from_integers,
    rounded,
)


def gains_from_integers(layer: nn.Module) -> bool:
    is_on_cpu = next(layer.parameters()).is_cpu
    return isinstance(layer, nn.GRU) and is_on_cpu and cpu_gains_from_integers(layer.hidden_size)


class IntegerGRU:
    """A copy of a layer's weights as they are now. Tokens are packed as in `recurrences`."""

    def __init__(self, layer: nn.GRU) -> None:
        self._hidden = layer.hidden_size
        self._ways = [
            (
                IntegerProduct(reading, bias, SEVEN_BITS),
                IntegerProduct(matrix, state_bias, SEVEN_BITS),
            )
            for reading, matrix, bias, state_bias in layer.all_weights
        ]

    def __call__(self, tokens: Tensor, mirror: Tensor, counts: list[int]) -> Tensor:
        """tokens [tokens, size] -> [tokens, 2 hidden]."""
        reach = max(LEAST_SCALE, *(abs(float(each)) for each in tokens.aminmax()))
        whole = rounded(tokens, reach, SEVEN_BITS)
        forward, backward = (
            self._run(read(inputs, reach), carry, counts)
            for (read, carry), inputs in zip(self._ways, (whole, whole[mirror]), strict=True)
        )
        return torch.cat([forward, backward.index_select(0, mirror)], dim=1)

    def _run(self, terms: Tensor, carry: IntegerProduct, counts: list[int]) -> Tensor:
        """The inputs' terms [tokens, 3 hidden] -> the states [tokens, hidden], all within 1."""
        two, third = slice(2 * self._hidden), slice(2 * self._hidden, None)
        outputs = terms.new_empty(len(terms), self._hidden)
        state = terms.new_zeros(counts[0], self._hidden)
        for step, output in zip(terms.split(counts), outputs.split(counts), strict=True):
            state = state[: len(step)]
            carried = carry(rounded(state, 1, SEVEN_BITS))
            reset, update = carried[:, two].add_(step[:, two]).sigmoid_().chunk(2, dim=1)
            candidate = torch.addcmul(step[:, third], reset, carried[:, third])
            state = torch.lerp(quick_tanh(candidate, out=candidate), state, update, out=output)
        return outputs
