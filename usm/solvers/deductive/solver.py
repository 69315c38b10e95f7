"""A BiGRU under the deductive decoder of Jie et al. (2022)."""

import math
from collections.abc import Sequence

import torch

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.equations.notation import Tokens
from usm.nn.beam import beam_search
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import RecurrentEncoder
from usm.nn.solver import Candidate
from usm.nn.vocabulary import Vocabulary
from usm.solvers.deductive.decoder import DeductiveDecoder

_LEAST_SEARCHED = math.log(0.01)  # a repertoire that is less likely for a problem is not searched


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
        scores: dict[tuple[int, Tokens], float] = {}
        reordered: set[Tokens] = set()
        for repertoire, log_probs in enumerate(decoder.repertoire_log_probs(encoding).cpu().T):
            if not len(searched := (log_probs > _LEAST_SEARCHED).nonzero()[:, 0]):
                continue
            start = decoder.start(encoding.select(searched), repertoire)
            beams = beam_search(start, beam_size, numbering := start.numbering())
            for row, first, beam in zip(
                searched.tolist(), log_probs[searched].tolist(), beams, strict=True
            ):
                for tokens, score in beam:
                    if decoder.repertoire_of(tokens) == repertoire:
                        scores[row, tokens] = first + score
            reordered |= numbering.reordered
        if again := [(row, tokens) for row, tokens in scores if tokens in reordered]:
            rows, equations = zip(*again, strict=True)
            rescored = decoder.log_prob(encoding, torch.tensor(rows), equations)
            scores.update(zip(again, rescored.tolist(), strict=True))
        beams = [[] for _ in problems]
        for (row, tokens), score in scores.items():
            beams[row].append(Candidate(tokens, score))
        return [sorted(beam, key=lambda found: -found.log_prob)[:beam_size] for beam in beams]
