"""Math-EN (Wang et al., 2018): normalised postfix equations, from a BiLSTM or an ensemble."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.equations.normalise import normalise_all
from usm.equations.notation import Tokens
from usm.equations.tree import Expression
from usm.nn.decoders.lstm import LSTMDecoder
from usm.nn.decoders.sequence import RereadingDecoder
from usm.nn.encoder_decoder import Decoder, EncoderDecoder
from usm.nn.encoders.words import Encoding, RecurrentEncoder, WordReader
from usm.nn.layers import Dropout, attend, with_positions
from usm.nn.solver import Candidate, Solver, ranked
from usm.nn.transformer import TransformerDecoder, TransformerEncoder
from usm.nn.vocabulary import Vocabulary


class _Member(EncoderDecoder):
    notation = "postfix"

    def __init__(
        self, settings: SolverSettings, vocabulary: Vocabulary, encoder: nn.Module, decoder: Decoder
    ) -> None:
        super().__init__(settings, vocabulary)
        self.encoder, self.decoder = encoder, decoder


class MathEN(Solver):
    """The members' mean log-probability trains them independently, and ranks all their beams."""

    notation = "postfix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        given = (settings, vocabulary)
        parts: list[tuple[nn.Module, Decoder]] = [
            (RecurrentEncoder(*given, "lstm"), LSTMDecoder(*given, "postfix", attends=True))
        ]
        if settings.ensemble:
            parts.append((ConvolutionalEncoder(*given), ConvolutionalDecoder(*given)))
            parts.append((TransformerEncoder(*given), TransformerDecoder(*given)))
        self.members = [_Member(*given, encoder, decoder) for encoder, decoder in parts]
        self.networks = nn.ModuleList(self.members)

    @classmethod
    def targets(cls, equations: Sequence[Expression]) -> list[Tokens]:
        return super().targets(normalise_all(equations))

    def log_prob(self, problems: Sequence[Problem], equations: Sequence[Tokens]) -> Tensor:
        log_probs = [member.log_prob(problems, equations) for member in self.members]
        return torch.stack(log_probs).mean(dim=0)

    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        by_member = [member.search(problems, beam_size) for member in self.members]
        if len(by_member) == 1:
            return by_member[0]
        by_problem = zip(*by_member, strict=True)
        found = [[tokens for beam in beams for tokens, _ in beam] for beams in by_problem]
        return [candidates[:beam_size] for candidates in ranked(self, problems, found)]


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
    """With its decoder, the convolutional network of Gehring et al. (2017)."""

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
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary, "postfix")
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
