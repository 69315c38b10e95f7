"""A convolutional sequence-to-sequence network (Gehring et al., 2017), for Math-EN's ensemble."""

from collections.abc import Sequence

from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.equations.notation import Notation
from usm.nn.decoders.sequence import RereadingDecoder
from usm.nn.encoders.words import Encoding, WordReader
from usm.nn.layers import Dropout, attend, with_positions
from usm.nn.vocabulary import Vocabulary


class _GatedConvolution(nn.Module):
    def __init__(self, size: int, dropout: float, *, causal: bool) -> None:
        super().__init__()
        self.padding = (2, 0) if causal else (1, 1)
        self.dropout = Dropout(dropout)
        self.convolution = nn.Conv1d(size, 2 * size, kernel_size=3)

    def forward(self, inputs: Tensor) -> Tensor:
        """[rows, steps, size] -> the same, with a residual connection."""
        padded = nn.functional.pad(self.dropout(inputs).transpose(1, 2), self.padding)
        return inputs + nn.functional.glu(self.convolution(padded), dim=1).transpose(1, 2)


class ConvolutionalEncoder(WordReader):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        size = settings.hidden_size // 2
        self.widen = nn.Linear(settings.embedding_size, size)
        self.layers = nn.ModuleList(
            _GatedConvolution(size, settings.dropout / 2, causal=False) for _ in range(4)
        )

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        embedded, mask, positions = self.read(problems)
        hidden = with_positions(self.widen(embedded))
        for layer in self.layers:
            hidden = layer(hidden * mask.unsqueeze(2))  # padding must look like the text's edge
        return Encoding(hidden, mask, hidden[:, 0], positions)


class ConvolutionalDecoder(RereadingDecoder):
    def __init__(
        self, settings: SolverSettings, vocabulary: Vocabulary, notation: Notation
    ) -> None:
        super().__init__(settings, vocabulary, notation)
        size = settings.hidden_size // 2
        self.embedding = nn.Embedding(self.rules.size, size)
        self.layers = nn.ModuleList(
            _GatedConvolution(size, settings.dropout / 2, causal=True) for _ in range(3)
        )
        self.queries = nn.ModuleList(nn.Linear(size, size) for _ in self.layers)
        self.output = nn.Sequential(Dropout(settings.dropout), nn.Linear(size, self.rules.size))

    def read(self, written: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        hidden = with_positions(self.embedding(written))
        for layer, query in zip(self.layers, self.queries, strict=True):
            hidden = layer(hidden)
            context = attend(query(hidden), text, text, mask[:, None, None], heads=1)
            hidden = (hidden + context) * 0.5**0.5
        logits: Tensor = self.output(hidden)
        return logits
