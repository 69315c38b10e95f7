"""A pre-norm Transformer block, and an encoder and a decoder made of it."""

from collections.abc import Sequence

from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.nn.decoders.sequence import RereadingDecoder
from usm.nn.encoders.words import Encoding, WordReader
from usm.nn.layers import Dropout, Linear, attend, with_positions
from usm.nn.vocabulary import Vocabulary

HEADS = 8
_LAYERS = 4


class _Attention(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.query, self.key, self.value, self.output = (Linear(size, size) for _ in range(4))
        self.dropout = Dropout(dropout)

    def forward(self, inputs: Tensor, mask: Tensor, memory: Tensor | None = None) -> Tensor:
        normed = self.norm(inputs)
        memory = normed if memory is None else memory
        mixed = attend(self.query(normed), self.key(memory), self.value(memory), mask, HEADS)
        added: Tensor = self.dropout(self.output(mixed))
        return inputs + added


class TransformerBlock(nn.Module):
    def __init__(self, size: int, dropout: float, *, reads_text: bool = False) -> None:
        super().__init__()
        self.attention = _Attention(size, dropout)
        self.text_attention = _Attention(size, dropout) if reads_text else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size),
            Linear(size, 4 * size),
            nn.ReLU(),
            Linear(4 * size, size),
            Dropout(dropout),
        )

    def forward(
        self,
        inputs: Tensor,
        mask: Tensor,
        text: Tensor | None = None,
        text_mask: Tensor | None = None,
    ) -> Tensor:
        """inputs [rows, steps, size]; mask [rows, heads, steps, steps], true where seen."""
        hidden: Tensor = self.attention(inputs, mask)
        if self.text_attention:
            hidden = self.text_attention(hidden, text_mask, text)
        added: Tensor = self.feed_forward(hidden)
        return hidden + added


class TransformerEncoder(WordReader):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.widen = Linear(settings.embedding_size, settings.hidden_size)
        self.blocks = nn.ModuleList(
            TransformerBlock(settings.hidden_size, settings.dropout / 2) for _ in range(_LAYERS)
        )
        self.norm = nn.LayerNorm(settings.hidden_size)

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        embedded, mask, positions = self.read(problems)
        hidden = with_positions(self.widen(embedded))
        for block in self.blocks:
            hidden = block(hidden, mask[:, None, None])
        states = self.norm(hidden)
        return Encoding(states, mask, states[:, 0], positions)


class TransformerDecoder(RereadingDecoder):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary, "postfix")
        size = settings.hidden_size
        self.embedding = nn.Embedding(self.rules.size, size)
        self.blocks = nn.ModuleList(
            TransformerBlock(size, settings.dropout / 2, reads_text=True) for _ in range(_LAYERS)
        )
        self.output = nn.Sequential(nn.LayerNorm(size), Linear(size, self.rules.size))

    def read(self, written: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        hidden = with_positions(self.embedding(written))
        causal = mask.new_ones(1, 1, written.shape[1], written.shape[1]).tril()
        for block in self.blocks:
            hidden = block(hidden, causal, text, mask[:, None, None])
        logits: Tensor = self.output(hidden)
        return logits
