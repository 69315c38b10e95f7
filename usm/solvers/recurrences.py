"""The recurrences of `nn.GRU` and `nn.LSTM` over packed rows, computed faster on a CPU.

Both directions advance in one step. Torch's own backward pass makes a weight gradient at every
step; here the steps only pass the state's gradient along, and one matrix product follows.

Every tensor is [2 directions, tokens, size]. Tokens are packed step after step, longest row first,
and `counts` says how many rows each step has.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor


class GRURecurrence(torch.autograd.Function):
    """`projected` holds the inputs' terms in torch's order: reset, update, new."""

    @staticmethod
    def forward(
        context: Any, projected: Tensor, weight: Tensor, bias: Tensor, counts: list[int]
    ) -> Tensor:
        hidden = weight.shape[2]
        gates, new = projected + bias.unsqueeze(1), projected[..., 2 * hidden :].clone()
        gates[..., 2 * hidden :] = bias[:, None, 2 * hidden :]  # the state's term in `new`
        outputs, state = torch.empty_like(new), new.new_zeros(2, counts[0], hidden)
        transposed = weight.mT.contiguous()
        parts = (gates, gates[..., : 2 * hidden], *gates.chunk(3, dim=2), new, outputs)
        for step, both, reset, update, carried, candidate, output in _steps(counts, *parts):
            state = state[:, : step.shape[1]]
            step.baddbmm_(state, transposed)
            both.sigmoid_()
            state = torch.lerp(
                candidate.addcmul_(reset, carried).tanh_(), state, update, out=output
            )
        context.save_for_backward(weight, gates, new, outputs)
        context.counts = counts
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, gates, new, outputs = context.saved_tensors
        reset, update, carried = gates.chunk(3, dim=2)
        previous = _one_step_earlier(outputs, context.counts)
        # What a unit gradient on an output puts on each pre-activation, for all steps at once.
        on_new = _tanh_slope(1 - update, new)
        terms = torch.empty_like(gates)
        on_reset, on_update, on_carried = terms.chunk(3, dim=2)
        _sigmoid_slope(on_new * carried, reset, grad_input=on_reset)
        _sigmoid_slope(previous - new, update, grad_input=on_update)
        torch.mul(on_new, reset, out=on_carried)
        totals = gradients[0].clone(memory_format=torch.contiguous_format)
        parts = (terms, terms.unflatten(2, (3, -1)), totals, totals.unsqueeze(2), update)
        steps = list(_steps(context.counts, *parts))
        for place, (step, by_gate, total, for_each_gate, kept) in reversed(list(enumerate(steps))):
            by_gate.mul_(for_each_gate)
            if place:
                earlier = steps[place - 1][2][:, : step.shape[1]]
                earlier.addcmul_(total, kept).baddbmm_(step, weight)
        weight_gradient, bias_gradient = terms.mT @ previous, terms.sum(dim=1)
        torch.mul(on_new, totals, out=on_carried)  # the input's term bypasses the reset gate
        return terms, weight_gradient, bias_gradient, None


class LSTMRecurrence(torch.autograd.Function):
    """`projected` holds the inputs' terms in torch's order: input, forget, new, output."""

    @staticmethod
    def forward(
        context: Any, projected: Tensor, weight: Tensor, bias: Tensor, counts: list[int]
    ) -> Tensor:
        hidden = weight.shape[2]
        gates = projected + bias.unsqueeze(1)
        cells, squashed, outputs = (gates.new_empty(2, sum(counts), hidden) for _ in range(3))
        state = cell = gates.new_zeros(2, counts[0], hidden)
        transposed = weight.mT.contiguous()
        parts = (gates, *gates.chunk(4, dim=2), cells, squashed, outputs)
        for step, admit, forget, new, emit, next_cell, shown, output in _steps(counts, *parts):
            step.baddbmm_(state[:, : step.shape[1]], transposed)
            cell = torch.mul(forget.sigmoid_(), cell[:, : step.shape[1]], out=next_cell)
            cell.addcmul_(admit.sigmoid_(), new.tanh_())
            state = torch.mul(emit.sigmoid_(), torch.tanh(cell, out=shown), out=output)
        context.save_for_backward(weight, gates, cells, squashed, outputs)
        context.counts = counts
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, gates, cells, squashed, outputs = context.saved_tensors
        counts, (admit, forget, new, emit) = context.counts, gates.chunk(4, dim=2)
        # What a unit gradient on a cell puts on the first three, and one on an output on the last.
        terms = torch.empty_like(gates)
        on_admit, on_forget, on_new, on_emit = terms.chunk(4, dim=2)
        _sigmoid_slope(new, admit, grad_input=on_admit)
        _sigmoid_slope(_one_step_earlier(cells, counts), forget, grad_input=on_forget)
        on_new.copy_(_tanh_slope(admit, new))
        _sigmoid_slope(squashed, emit, grad_input=on_emit)
        totals = gradients[0].clone(memory_format=torch.contiguous_format)
        first_three, through = terms.unflatten(2, (4, -1))[:, :, :3], _tanh_slope(emit, squashed)
        steps = list(_steps(counts, totals, terms, first_three, on_emit, through, forget))
        flowing = cells.new_zeros(2, counts[0], cells.shape[2])
        for place, (total, step, three, last, slope, kept) in reversed(list(enumerate(steps))):
            on_cell = flowing[:, : step.shape[1]].addcmul_(total, slope)
            three.mul_(on_cell.unsqueeze(2))
            last.mul_(total)
            if place:
                on_cell.mul_(kept)
                steps[place - 1][0][:, : step.shape[1]].baddbmm_(step, weight)
        return terms, terms.mT @ _one_step_earlier(outputs, counts), terms.sum(dim=1), None


# Each takes a gradient and the function's output, and is one pass over memory.
_tanh_slope = torch.ops.aten.tanh_backward
_sigmoid_slope = torch.ops.aten.sigmoid_backward


def _steps(counts: list[int], *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(tensor.split_with_sizes(counts, dim=1) for tensor in tensors), strict=True)


def _one_step_earlier(states: Tensor, counts: list[int]) -> Tensor:
    """Return, for each token, the state that it started from."""
    before = states.split_with_sizes(counts, dim=1)
    carried = (state[:, :count] for state, count in zip(before, counts[1:], strict=False))
    return torch.cat([torch.zeros_like(before[0]), *carried], dim=1)
