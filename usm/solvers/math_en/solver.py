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
    """The members' mean log-probability trains each on its own, and ranks all their beams."""

    notation = "postfix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        given = (settings, vocabulary)
        members = [
            _Member(
                *given,
                RecurrentEncoder(*given, "lstm"),
                LSTMDecoder(*given, "postfix", attends=True),
            )
        ]
        if settings.ensemble:
            members += [
                _Member(
                    *given, ConvolutionalEncoder(*given), ConvolutionalDecoder(*given, "postfix")
                ),
                _Member(*given, TransformerEncoder(*given), TransformerDecoder(*given, "postfix")),
            ]
        self.members = members
        self.networks = nn.ModuleList(members)

    @classmethod
    def targets(cls, equations: Sequence[Expression]) -> list[Tokens]:
        return super().targets(normalise_all(equations))

    def log_prob(self, problems: Sequence[Problem], equations: Sequence[Tokens]) -> Tensor:
        return torch.stack([member.log_prob(problems, equations) for member in self.members]).mean(
            dim=0
        )

    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        beams = [member.search(problems, beam_size) for member in self.members]
        if len(beams) == 1:
            return beams[0]
        found = [
            [tokens for beam in each for tokens, _ in beam] for each in zip(*beams, strict=True)
        ]
        return [candidates[:beam_size] for candidates in ranked(self, problems, found)]
