"""Bidirectional recurrent layers over padded sequences."""

from itertools import chain
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from usm.nn.encoders.fused_rnn import GRULayer, LSTMLayer
from usm.nn.encoders.integer_gru import IntegerGRU, gains_from_integers
from usm.nn.layers import Dropout

Cell = Literal["gru", "lstm"]


class RecurrentStack(nn.Module):
    def __init__(
        self, cell: Cell, input_size: int, hidden_size: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        kind = nn.GRU if cell == "gru" else nn.LSTM
        sizes = [input_size, *[2 * hidden_size] * (layers - 1)]
        self.layers = nn.ModuleList(
            kind(size, hidden_size, batch_first=True, bidirectional=True) for size in sizes
        )
        self.dropout = Dropout(dropout)
        self._in_integers: list[IntegerGRU] = []

    def round_dropout_passes(self) -> None:
        """Multiply in int8 whenever dropout is on, if that is faster. That ends its learning."""
        if all(map(gains_from_integers, self.layers)):
            self._in_integers = [IntegerGRU(it) for it in self.layers if isinstance(it, nn.GRU)]

    def forward(self, inputs: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
        """inputs [rows, steps, size] -> outputs [rows, steps, 2 hidden], finals [2, rows, hidden].

        The finals are the forward state at each row's last real step and the backward state at
        its first, so padding changes nothing.
        """
        row_lengths = torch.tensor(lengths)
        run = self._on_gpu if inputs.is_cuda else self._on_cpu
        outputs = run(inputs, row_lengths)
        forward, backward = outputs.chunk(2, dim=-1)
        last = forward[torch.arange(len(lengths)), row_lengths - 1]
        return outputs, torch.stack([last, backward[:, 0]])

    def _on_gpu(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Torch's own layers, which are cuDNN's there."""
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        for depth, layer in enumerate(self.layers):
            data = self.dropout(packed.data) if depth else packed.data
            packed = layer(PackedSequence(data, *packed[1:]))[0]
        return pad_packed_sequence(packed, batch_first=True)[0]

    def _on_cpu(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        rows, steps, _ = inputs.shape
        places, mirror, counts = _packing(lengths, steps)
        tokens = inputs.flatten(0, 1).index_select(0, places)
        for depth, layer in enumerate(self.layers):
            tokens = self.dropout(tokens) if depth else tokens
            if self.training and self._in_integers:
                tokens = self._in_integers[depth](tokens, mirror, counts)
            else:
                tokens = _both_ways(layer, tokens, mirror, counts)
        outputs = tokens.new_zeros(rows * steps, tokens.shape[1]).index_copy_(0, places, tokens)
        return outputs.view(rows, steps, -1)


def _packing(lengths: Tensor, width: int) -> tuple[Tensor, Tensor, list[int]]:
    """Order the real tokens step after step, longest row first.

    Return each one's place among the padded tokens, the token that lies as far from its row's
    other end, and how many rows each step has.
    """
    lengths, rows = lengths.sort(descending=True, stable=True)
    is_real = torch.arange(int(lengths[0])).unsqueeze(1) < lengths
    step, rank = is_real.nonzero(as_tuple=True)
    counts = is_real.sum(dim=1)
    mirror = (counts.cumsum(0) - counts)[lengths[rank] - 1 - step] + rank
    return rows[rank] * width + step, mirror, counts.tolist()


def _both_ways(layer: nn.Module, tokens: Tensor, mirror: Tensor, counts: list[int]) -> Tensor:
    """tokens [tokens, size] -> [tokens, 2 hidden]. Backwards is forwards over mirrored rows."""
    assert isinstance(layer, nn.RNNBase)
    both = torch.cat([torch.arange(len(mirror)), mirror])
    inputs = tokens.index_select(0, both).unflatten(0, (2, -1))
    kind = GRULayer if isinstance(layer, nn.GRU) else LSTMLayer
    weights = chain.from_iterable(layer.all_weights)
    forward, backward = kind.apply(inputs, counts, *weights)  # type: ignore[no-untyped-call]
    return torch.cat([forward, backward.index_select(0, mirror)], dim=1)
