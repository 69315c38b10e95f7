"""A BiGRU under the deductive decoder of Jie et al. (2022)."""

from collections.abc import Sequence

import torch

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.nn.beam import beam_search
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import RecurrentEncoder
from usm.nn.solver import Candidate
from usm.nn.vocabulary import Vocabulary
from usm.solvers.deductive.decoder import DeductiveDecoder


class Deductive(EncoderDecoder):
    notation = "postfix"
    writes_school_operators = True
    decoder: DeductiveDecoder

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = RecurrentEncoder(settings, vocabulary)
        self.decoder = DeductiveDecoder(settings, vocabulary)

    @torch.no_grad()
    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        """Several orders of steps reach one equation. Its score is that of its own order."""
        encoding, decoder = self.encoder(problems), self.decoder
        numbering = decoder.numbering(encoding)
        beams = beam_search(decoder.start(encoding), beam_size, numbering)
        scores = {(row, tokens): score for row, beam in enumerate(beams) for tokens, score in beam}
        if again := [(row, tokens) for row, tokens in scores if tokens in numbering.reordered]:
            rows, equations = zip(*again, strict=True)
            rescored = decoder.log_prob(encoding, torch.tensor(rows), equations)
            scores.update(zip(again, rescored.tolist(), strict=True))
        beams = [[] for _ in problems]
        for (row, tokens), score in scores.items():
            beams[row].append(Candidate(tokens, score))
        return [sorted(beam, key=lambda candidate: -candidate.log_prob) for beam in beams]
