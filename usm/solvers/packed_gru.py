"""A bidirectional `nn.GRU` layer, computed faster on a CPU.

Torch's own backward pass makes a weight gradient at every step. Here the steps only pass the
state's gradient along, and each weight gradient is one matrix product at the end.
"""

from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

Steps = list[tuple[int, int]]
"""For each time step, in the order they are run: where its rows start, and how many there are."""


def run_packed_gru(layer: nn.GRU, packed: PackedSequence) -> PackedSequence:
    sizes = packed.batch_sizes.tolist()
    steps = list(zip(accumulate(sizes, initial=0), sizes, strict=False))
    outputs = []
    for weights, order in zip(layer.all_weights, (steps, steps[::-1]), strict=True):
        input_weight, state_weight, input_bias, state_bias = weights
        projected = nn.functional.linear(packed.data, input_weight, input_bias)
        outputs.append(_Direction.apply(projected, state_weight, state_bias, order))  # type: ignore[no-untyped-call]
    return packed._replace(data=torch.cat(outputs, dim=-1))


class _Direction(torch.autograd.Function):
    """projected [tokens, 3 hidden], in torch's order (reset, update, new) -> [tokens, hidden].

    Packed rows are sorted by length, so a step's rows are always the first rows of the state.
    """

    @staticmethod
    def forward(
        context: Any, projected: Tensor, weight: Tensor, bias: Tensor, steps: Steps
    ) -> Tensor:
        hidden = weight.shape[1]
        state = projected.new_zeros(max(count for _, count in steps), hidden)
        gates = torch.empty_like(projected)  # reset, update, and the state's term in `new`
        previous, new, outputs = (projected.new_empty(len(projected), hidden) for _ in range(3))
        transposed = weight.t().contiguous()
        for start, count in steps:
            rows = slice(start, start + count)
            before, inputs = previous[rows].copy_(state[:count]), projected[rows]
            step = torch.addmm(bias, before, transposed, out=gates[rows])
            step[:, : 2 * hidden].add_(inputs[:, : 2 * hidden]).sigmoid_()
            reset, update, carried = step.chunk(3, dim=1)
            candidate = torch.addcmul(
                inputs[:, 2 * hidden :], reset, carried, out=new[rows]
            ).tanh_()
            state[:count] = torch.lerp(candidate, before, update, out=outputs[rows])
        context.save_for_backward(weight, gates, previous, new)
        context.steps = steps
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, gates, previous, new = context.saved_tensors
        reset, update, carried = gates.chunk(3, dim=1)
        # What a unit gradient on an output puts on each pre-activation, for all steps at once.
        on_new = (1 - update) * (1 - new * new)
        on_reset = on_new * carried * reset * (1 - reset)
        on_update = (previous - new) * update * (1 - update)
        on_state_terms = torch.stack(
            [on_reset, on_update, on_new * reset], dim=1
        )  # [tokens, 3, hidden]
        flowing = new.new_zeros(max(count for _, count in context.steps), new.shape[1])
        for start, count in reversed(context.steps):
            rows = slice(start, start + count)
            total = flowing[:count].add_(gradients[0][rows])
            on_new[rows].mul_(total)
            terms = on_state_terms[rows].mul_(total.unsqueeze(1)).flatten(1)
            total.mul_(update[rows]).addmm_(terms, weight)
        terms = on_state_terms.flatten(1)
        weight_gradient, bias_gradient = terms.t() @ previous, terms.sum(dim=0)
        on_state_terms[:, 2] = on_new  # the input's term in `new` bypasses the reset gate
        return terms, weight_gradient, bias_gradient, None
