"""An LSTM that writes while attending to a text, and the sequence solvers' decoder around it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.notation import Notation
from usm.nn.decoders.sequence import SequenceDecoder, State
from usm.nn.encoders.words import Encoding
from usm.nn.layers import AdditiveScore, Dropout, Linear
from usm.nn.vocabulary import Vocabulary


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


class LSTMDecoder(SequenceDecoder):
    """Both layers start from the encoder's summary. Without attention, they see nothing else."""

    def __init__(
        self, settings: SolverSettings, vocabulary: Vocabulary, notation: Notation, *, attends: bool
    ) -> None:
        super().__init__(settings, vocabulary, notation)
        hidden = settings.hidden_size
        self.attends = attends
        self.embedding = nn.Embedding(self.rules.size, settings.embedding_size)
        self.dropout = Dropout(settings.dropout)
        self.lower = nn.LSTM(settings.embedding_size, hidden, batch_first=True)
        self.upper = AttentionLSTM(hidden, hidden, hidden, self.rules.size, settings.dropout)

    def begin(self, encoding: Encoding) -> State:
        text = (encoding.states, encoding.mask)
        if not self.attends:
            text = (encoding.summary.unsqueeze(1), torch.ones_like(encoding.mask[:, :1]))
        return (*[encoding.summary] * 4, *self.upper.remember(*text))

    def predict(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        cells = [part.unsqueeze(0).contiguous() for part in state[:4]]
        hidden, lower = self.lower(self.dropout(self.embedding(previous)), (cells[0], cells[1]))
        logits, upper = self.upper(hidden, (cells[2], cells[3]), Attended(*state[4:]))
        return logits, (*(part[0] for part in (*lower, *upper)), *state[4:])
