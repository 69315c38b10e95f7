"""The two-layer LSTM decoder of the sequence-to-sequence solvers."""

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.notation import Notation
from usm.nn.decoders.attention_lstm import Attended, AttentionLSTM
from usm.nn.decoders.sequence import SequenceDecoder, State
from usm.nn.encoders.words import Encoding
from usm.nn.layers import Dropout
from usm.nn.vocabulary import Vocabulary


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
