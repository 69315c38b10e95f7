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
from usm.nn.encoder_decoder import Decoder, EncoderDecoder
from usm.nn.encoders.words import RecurrentEncoder
from usm.nn.solver import Candidate, Solver, ranked
from usm.nn.transformer import TransformerDecoder, TransformerEncoder
from usm.nn.vocabulary import Vocabulary
from usm.solvers.math_en.convolutional import ConvolutionalDecoder, ConvolutionalEncoder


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
            parts.append((ConvolutionalEncoder(*given), ConvolutionalDecoder(*given, "postfix")))
            parts.append((TransformerEncoder(*given), TransformerDecoder(*given, "postfix")))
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
