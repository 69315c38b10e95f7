"""Bidirectional recurrent layers over padded sequences."""

from itertools import chain
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from usm.nn.encoders.fused_rnn import GRULayer, LSTMLayer
from usm.nn.encoders.integer_gru import IntegerGRU, gains_from_integers
from usm.nn.layers import Dropout

Cell = Literal["gru", "lstm"]
Directions = tuple[Tensor, ...]
"""The forward and the backward states of packed tokens, each [tokens, hidden]."""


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
        """Multiply in int8 whenever dropout is on, if that is faster. Training must be over."""
        if all(map(gains_from_integers, self.layers)):
            self._in_integers = [IntegerGRU(gru) for gru in self.layers if isinstance(gru, nn.GRU)]

    def forward(
        self, inputs: Tensor, lengths: list[int], *, summed: bool = False
    ) -> tuple[Tensor, Tensor]:
        """inputs [rows, steps, size] -> outputs [rows, steps, 2 hidden], finals [2, rows, hidden].

        The finals are the forward state at each row's last real step and the backward state at
        its first, so padding changes nothing. With `summed`, the outputs' halves are added.
        """
        rows, steps, _ = inputs.shape
        places, mirror, counts = _packing(torch.tensor(lengths), steps)
        firsts = places[: counts[0]].argsort()  # each row's first token
        ends = torch.stack([mirror[firsts], firsts]).to(inputs.device)
        places = places.to(inputs.device)
        tokens = inputs.flatten(0, 1).index_select(0, places)
        for depth in range(len(self.layers) - 1):
            tokens = self.dropout(torch.cat(self._run_layer(depth, tokens, mirror, counts), dim=1))
        forward, backward = self._run_layer(len(self.layers) - 1, tokens, mirror, counts)
        finals = torch.stack([forward.index_select(0, ends[0]), backward.index_select(0, ends[1])])
        tokens = forward + backward if summed else torch.cat([forward, backward], dim=1)
        outputs = tokens.new_zeros(rows * steps, tokens.shape[1]).index_copy_(0, places, tokens)
        return outputs.view(rows, steps, -1), finals

    def _run_layer(
        self, depth: int, tokens: Tensor, mirror: Tensor, counts: list[int]
    ) -> Directions:
        layer = self.layers[depth]
        if tokens.is_cuda:  # torch's own layer runs on cuDNN there
            outputs: Tensor = layer(PackedSequence(tokens, torch.tensor(counts)))[0].data
            return outputs.chunk(2, dim=1)
        if self.training and self._in_integers:
            return self._in_integers[depth](tokens, mirror, counts).chunk(2, dim=1)
        return _run_fused(layer, tokens, mirror, counts)


def _packing(lengths: Tensor, width: int) -> tuple[Tensor, Tensor, list[int]]:
    """Order the real tokens step after step, longest row first.

    Return each token's place among the padded tokens; its mirror, which is the token as far from
    the row's other end; and how many rows each step has.
    """
    lengths, rows = lengths.sort(descending=True, stable=True)
    is_real = torch.arange(int(lengths[0])).unsqueeze(1) < lengths
    step, rank = is_real.nonzero(as_tuple=True)
    counts = is_real.sum(dim=1)
    mirror = (counts.cumsum(0) - counts)[lengths[rank] - 1 - step] + rank
    return rows[rank] * width + step, mirror, counts.tolist()


def _run_fused(layer: nn.Module, tokens: Tensor, mirror: Tensor, counts: list[int]) -> Directions:
    """tokens [tokens, size]. The backward direction runs forwards over mirrored rows."""
    assert isinstance(layer, nn.RNNBase)
    both = torch.cat([torch.arange(len(mirror)), mirror])
    inputs = tokens.index_select(0, both).unflatten(0, (2, -1))
    kind = GRULayer if isinstance(layer, nn.GRU) else LSTMLayer
    weights = chain.from_iterable(layer.all_weights)
    forward, backward = kind.apply(inputs, counts, *weights)  # type: ignore[no-untyped-call]
    return forward, backward.index_select(0, mirror)
