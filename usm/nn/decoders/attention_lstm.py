"""An LSTM that writes a sequence while attending to an encoded text."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from usm.nn.layers import AdditiveScore, Dropout, Linear


class Attended(NamedTuple):
    states: Tensor  # [rows, words, memory]
    keys: Tensor  # [rows, words, hidden]
    mask: Tensor  # [rows, words]


class AttentionLSTM(nn.Module):
    """Eq. 5. The context is not fed back, so a known sequence needs no loop over its steps."""

    def __init__(
        self, input_size: int, hidden_size: int, memory_size: int, output_size: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.lstm = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.attention = AdditiveScore(hidden_size, memory_size, hidden_size)
        self.output = Linear(hidden_size + memory_size, output_size)

    def remember(self, states: Tensor, mask: Tensor) -> Attended:
        return Attended(states, self.attention.keys(states), mask)

    def forward(
        self, inputs: Tensor, state: tuple[Tensor, Tensor], text: Attended
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """inputs [rows, steps, size], state 2 x [1, rows, hidden] -> [rows, steps, outputs]."""
        features, state = self.features(inputs, state, text)
        return self.predict(features), state

    def features(
        self, inputs: Tensor, state: tuple[Tensor, Tensor], text: Attended
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Return each step's state beside its context: [rows, steps, hidden + memory]."""
        hidden, state = self.lstm(self.dropout(inputs), state)
        weights = self.attention(hidden, text.keys.unsqueeze(1), text.mask.unsqueeze(1)).softmax(-1)
        return torch.cat([hidden, weights @ text.states], dim=-1), state

    def predict(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dropout(features))
        return logits
