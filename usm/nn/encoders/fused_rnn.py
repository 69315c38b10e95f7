"""A bidirectional layer of `nn.GRU` or `nn.LSTM` over packed rows, computed faster on a CPU.

Both directions advance in one step, in place. Torch's own backward pass makes a weight gradient at
every step; here the steps only pass the state's gradient along, and one matrix product follows.

Tokens are packed step after step, longest row first, and `counts` says how many rows each step
has. `inputs` and every buffer are [2 directions, tokens, size]. `weights` are torch's four for
each direction: the input's and the state's matrix, then their biases.

Under mixed precision only the products' operands are rounded. States and sums stay as they are.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from usm.nn.precision import operand, rounded_rows

# Each takes a gradient and the function's output, and is one pass over memory.
_tanh_slope = torch.ops.aten.tanh_backward
_sigmoid_slope = torch.ops.aten.sigmoid_backward


class GRULayer(torch.autograd.Function):
    """The gates are in torch's order: reset, update, new."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, counts: list[int], *weights: Tensor) -> Tensor:
        hidden = weights[1].shape[1]
        gates, new, outputs = (_buffer(inputs, size * hidden) for size in (3, 1, 1))
        inputs, matrix, *input_matrices = _operands(inputs, weights)
        two, third = slice(2 * hidden), slice(2 * hidden, None)
        for direction, input_matrix in enumerate(input_matrices):
            bias, state_bias = weights[4 * direction + 2 : 4 * direction + 4]
            both_biases = bias[two] + state_bias[two]
            _affine(
                both_biases, inputs[direction], input_matrix[two].T, out=gates[direction, :, two]
            )
            _affine(bias[third], inputs[direction], input_matrix[third].T, out=new[direction])
            gates[direction, :, third] = state_bias[third]  # the reset gate scales this term
        state, transposed = new.new_zeros(2, counts[0], hidden), matrix.mT
        steps = _steps(counts, gates, gates[..., two], *gates.chunk(3, dim=2), new, outputs)
        for place, (step, both, reset, update, carried, candidate, output) in enumerate(steps):
            state = state[:, : step.shape[1]]
            if place:
                _add_product(step, state, transposed)
            both.sigmoid_()
            quick_tanh(candidate.addcmul_(reset, carried), out=candidate)
            state = torch.lerp(candidate, state, update, out=output)
        context.save_for_backward(inputs, matrix, gates, new, outputs, *input_matrices)
        context.counts = counts
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, matrix, gates, new, outputs, *input_matrices = context.saved_tensors
        reset, update, carried = gates.chunk(3, dim=2)
        previous = _one_step_earlier(outputs, context.counts)
        # Each gate's pre-activation gradient, per unit on the output, for all steps at once.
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
                _add_product(earlier.addcmul_(total, kept), step, matrix)
        of_state = _of_state(terms, previous, matrix)
        torch.mul(on_new, totals, out=on_carried)  # the input's term bypasses the reset gate
        return _gradients(inputs, input_matrices, terms, *of_state)


class LSTMLayer(torch.autograd.Function):
    """The gates are in torch's order: input, forget, new, output."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, counts: list[int], *weights: Tensor) -> Tensor:
        hidden = weights[1].shape[1]
        gates, cells, squashed, outputs = (_buffer(inputs, size * hidden) for size in (4, 1, 1, 1))
        inputs, matrix, *input_matrices = _operands(inputs, weights)
        for direction, input_matrix in enumerate(input_matrices):
            bias, state_bias = weights[4 * direction + 2 : 4 * direction + 4]
            _affine(bias + state_bias, inputs[direction], input_matrix.T, out=gates[direction])
        state = cell = gates.new_zeros(2, counts[0], hidden)
        transposed, parts = matrix.mT, (gates, *gates.chunk(4, dim=2), cells, squashed, outputs)
        for step, admit, forget, new, emit, next_cell, shown, output in _steps(counts, *parts):
            _add_product(step, state[:, : step.shape[1]], transposed)
            cell = torch.mul(forget.sigmoid_(), cell[:, : step.shape[1]], out=next_cell)
            cell.addcmul_(admit.sigmoid_(), quick_tanh(new, out=new))
            state = torch.mul(emit.sigmoid_(), quick_tanh(cell, out=shown), out=output)
        context.save_for_backward(inputs, matrix, gates, cells, squashed, outputs, *input_matrices)
        context.counts = counts
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, matrix, gates, cells, squashed, outputs, *input_matrices = context.saved_tensors
        counts, (admit, forget, new, emit) = context.counts, gates.chunk(4, dim=2)
        # Each gate's pre-activation gradient, per unit on the cell (for `emit`, on the output).
        terms = torch.empty_like(gates)
        on_admit, on_forget, on_new, on_emit = terms.chunk(4, dim=2)
        _sigmoid_slope(new, admit, grad_input=on_admit)
        _sigmoid_slope(_one_step_earlier(cells, counts), forget, grad_input=on_forget)
        _tanh_slope(admit, new, grad_input=on_new)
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
                _add_product(steps[place - 1][0][:, : step.shape[1]], step, matrix)
        of_state = _of_state(terms, _one_step_earlier(outputs, counts), matrix)
        return _gradients(inputs, input_matrices, terms, *of_state)


def _buffer(inputs: Tensor, size: int) -> Tensor:
    return inputs.new_empty(2, inputs.shape[1], size)


def _operands(inputs: Tensor, weights: Sequence[Tensor]) -> list[Tensor]:
    """Return the inputs, both states' matrices as one, and each direction's input matrix."""
    matrices = torch.stack([operand(matrix) for matrix in weights[1::4]])
    return [_like(matrices, inputs), matrices, *map(operand, weights[::4])]


def _like(matrix: Tensor, tokens: Tensor) -> Tensor:
    """Return the tokens in the matrix's type. Rounding them may add rows of zeros."""
    return tokens if tokens.dtype == matrix.dtype else rounded_rows(tokens)


def _affine(bias: Tensor, inputs: Tensor, matrix: Tensor, out: Tensor) -> None:
    if matrix.dtype == out.dtype:
        torch.addmm(bias, inputs, matrix, out=out)
    else:
        out.copy_((inputs @ matrix)[: len(out)]).add_(bias)


def _add_product(total: Tensor, rows: Tensor, matrices: Tensor) -> None:
    if matrices.dtype == total.dtype:
        total.baddbmm_(rows, matrices)
    else:
        total.add_(rows.to(matrices.dtype) @ matrices)


def quick_tanh(inputs: Tensor, out: Tensor) -> Tensor:
    """tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh."""
    return torch.add(inputs, inputs, out=out).sigmoid_().add_(out).sub_(1)


def _steps(counts: list[int], *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(tensor.split_with_sizes(counts, dim=1) for tensor in tensors), strict=True)


def _one_step_earlier(states: Tensor, counts: list[int]) -> Tensor:
    """Return, for each token, the state that it started from."""
    before = states.split_with_sizes(counts, dim=1)
    carried = (state[:, :count] for state, count in zip(before, counts[1:], strict=False))
    return torch.cat([torch.zeros_like(before[0]), *carried], dim=1)


def _of_state(terms: Tensor, previous: Tensor, matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Return the gradients of the states' matrices and biases."""
    return _like(matrix, terms).mT @ _like(matrix, previous), terms.sum(dim=1)


def _gradients(
    inputs: Tensor,
    input_matrices: Sequence[Tensor],
    terms: Tensor,
    of_matrix: Tensor,
    of_bias: Tensor,
) -> tuple[Tensor | None, ...]:
    """Return the gradients of `forward`'s arguments, from those of the input and state terms.

    Autograd converts each to its argument's type.
    """
    of_inputs, of_weights = torch.empty_like(inputs), []
    for direction, term in enumerate(_like(inputs, terms)):
        torch.mm(term, input_matrices[direction], out=of_inputs[direction])
        of_weights += [
            term.T @ inputs[direction],
            of_matrix[direction],
            terms[direction].sum(0),
            of_bias[direction],
        ]
    return of_inputs[:, : terms.shape[1]], None, *of_weights
