"""Bidirectional recurrent layers over padded sequences."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from usm.solvers.layers import Dropout
from usm.solvers.packed_gru import run_packed_gru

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

    def forward(self, inputs: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
        """inputs [rows, steps, size] -> outputs [rows, steps, 2 hidden], finals [2, rows, hidden].

        The finals are the forward state at each row's last real step and the backward state at
        its first, so padding changes nothing.
        """
        row_lengths = torch.tensor(lengths)
        packed = pack_padded_sequence(inputs, row_lengths, batch_first=True, enforce_sorted=False)
        for depth, layer in enumerate(self.layers):
            packed = _run(
                layer, packed._replace(data=self.dropout(packed.data)) if depth else packed
            )
        outputs, _ = pad_packed_sequence(packed, batch_first=True)
        forward, backward = outputs.chunk(2, dim=-1)
        last = forward[torch.arange(len(lengths)), row_lengths - 1]
        return outputs, torch.stack([last, backward[:, 0]])


def _run(layer: nn.Module, packed: PackedSequence) -> PackedSequence:
    if isinstance(layer, nn.GRU) and not packed.data.is_cuda:
        return run_packed_gru(layer, packed)
    outputs: PackedSequence = layer(packed)[0]
    return outputs
