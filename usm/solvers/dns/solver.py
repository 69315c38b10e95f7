"""DNS (Wang et al., 2017): a BiLSTM, and an LSTM that writes infix without attention."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from usm.config.settings import SolverSettings
from usm.data.text.problem import Example, Problem
from usm.equations.notation import Tokens
from usm.nn.decoders.lstm import LSTMDecoder
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import RecurrentEncoder
from usm.nn.solver import Candidate, ranked
from usm.nn.vocabulary import Vocabulary
from usm.solvers.dns.retrieval import Retriever
from usm.solvers.dns.significance import Significance, keeping, renumbered, slots_in


class DNS(EncoderDecoder):
    """With significant numbers, P(y | x) = P(y's numbers | x) P(y | x with just those slots)."""

    notation = "infix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        halved = settings.model_copy(update={"hidden_size": settings.hidden_size // 2})
        self.encoder = RecurrentEncoder(halved, vocabulary, "lstm", side_by_side=True)
        self.decoder = LSTMDecoder(settings, vocabulary, "infix", attends=False)
        self.significance = None
        self.retriever = None
        if settings.significant_numbers:
            self.significance = Significance(settings, vocabulary)
        if texts := vocabulary.extras.get("texts"):
            self.retriever = Retriever(texts, list(map(tuple, vocabulary.extras["equations"])))

    @classmethod
    def extras(
        cls, settings: SolverSettings, examples: Sequence[Example], phrases: str
    ) -> dict[str, Any]:
        if settings.retrieval_threshold is None:
            return {}
        equations = cls.targets([example.equation for example in examples])
        return {"texts": [example.problem.words for example in examples], "equations": equations}

    def log_prob(self, problems: Sequence[Problem], equations: Sequence[Tokens]) -> Tensor:
        if self.significance is None:
            return super().log_prob(problems, equations)
        kept = [slots_in(equation) for equation in equations]
        shorter = [
            renumbered(equation, slots, range(len(slots)))
            for equation, slots in zip(equations, kept, strict=True)
        ]
        of_numbers = self.significance.log_prob(problems, kept)
        return of_numbers + super().log_prob(list(map(keeping, problems, kept)), shorter)

    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        beams = self._generate(problems, beam_size)
        if self.retriever is None:
            return beams
        threshold = self.settings.retrieval_threshold or 0
        nearest = [self.retriever.nearest(problem, threshold) for problem in problems]
        retrieved = ranked(self, problems, [[tokens] if tokens else [] for tokens in nearest])
        # A retrieved equation goes first, whatever the network makes of it.
        return [
            (first + [candidate for candidate in beam if candidate.tokens != tokens])[:beam_size]
            for first, tokens, beam in zip(retrieved, nearest, beams, strict=True)
        ]

    def _generate(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        if self.significance is None:
            return super().search(problems, beam_size)
        kept = self.significance.choose(problems)
        beams = super().search(list(map(keeping, problems, kept)), beam_size)
        found = [
            [renumbered(tokens, range(len(slots)), slots) for tokens, _ in beam]
            for beam, slots in zip(beams, kept, strict=True)
        ]
        return ranked(self, problems, found)
