"""DNS (Wang et al., 2017): a BiLSTM, and an LSTM that writes infix without attention."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Example, Problem
from usm.equations.notation import Tokens, leaf_of, slot_token
from usm.equations.tree import Slot
from usm.nn.decoders.lstm import LSTMDecoder
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import RecurrentEncoder, WordReader
from usm.nn.solver import Candidate, ranked
from usm.nn.vocabulary import Vocabulary

_REACH = 3  # words on either side of a number
_HIDDEN_SIZE = 128  # of `Significance`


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


class Significance(WordReader):
    """Significant-number identification: does the equation use this number?"""

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.lstm = nn.LSTM(settings.embedding_size, _HIDDEN_SIZE, batch_first=True)
        self.output = nn.Linear(_HIDDEN_SIZE, 1)

    def forward(self, problems: Sequence[Problem]) -> Tensor:
        """Return each quantity's logit, or minus infinity for padding: [problems, quantities]."""
        embedded, _, positions = self.read(problems)
        windows = nn.functional.pad(embedded, (0, 0, _REACH, _REACH)).unfold(1, 2 * _REACH + 1, 1)
        rows, slots = (positions >= 0).nonzero(as_tuple=True)
        hidden, _ = self.lstm(windows[rows, positions[rows, slots]].transpose(1, 2))
        logits = self.output(self.dropout(hidden[:, -1])).squeeze(1)
        return embedded.new_full(positions.shape, -torch.inf).index_put((rows, slots), logits)

    def log_prob(self, problems: Sequence[Problem], kept: Sequence[Sequence[int]]) -> Tensor:
        """Return the log-probability that just these quantities are significant: [problems]."""
        logits = self(problems)
        signs = [[1 if slot in slots else -1 for slot in range(logits.shape[1])] for slots in kept]
        return nn.functional.logsigmoid(logits * logits.new_tensor(signs)).sum(dim=1)

    def choose(self, problems: Sequence[Problem]) -> list[list[int]]:
        """Return each problem's significant quantities: at least one."""
        logits = self(problems)
        kept = (logits > 0) | (logits == logits.max(dim=1, keepdim=True).values)
        return [[slot for slot, keep in enumerate(row) if keep] for row in kept.tolist()]


def slots_in(equation: Tokens) -> list[int]:
    return sorted({leaf.index for leaf in map(leaf_of, equation) if isinstance(leaf, Slot)}) or [0]


def keeping(problem: Problem, slots: Sequence[int]) -> Problem:
    """Keep only these slots' quantities. The other numbers become plain words."""
    return replace(problem, quantities=tuple(problem.quantities[slot] for slot in slots))


def renumbered(equation: Tokens, old: Sequence[int], new: Sequence[int]) -> Tokens:
    names = dict(zip(map(slot_token, old), map(slot_token, new), strict=True))
    return tuple(names.get(token, token) for token in equation)


class Retriever:
    """Finds the equation of the most similar labeled problem.

    Similarity is the weighted Jaccard index of TF-IDF vectors: sum(min) / sum(max).
    """

    def __init__(self, texts: Sequence[Sequence[str]], equations: Sequence[Tokens]) -> None:
        from sklearn.feature_extraction import DictVectorizer

        self._equations, self._vectorizer = equations, DictVectorizer()
        self._slots_needed = np.array([slots_in(equation)[-1] + 1 for equation in equations])
        self._text_counts = Counter(word for text in texts for word in set(text))
        self._vectors = self._vectorizer.fit_transform(map(self._vector, texts)).tocsc()
        self._totals = np.ravel(self._vectors.sum(axis=1))

    def nearest(self, problem: Problem, threshold: float) -> Tokens | None:
        known = self._vectorizer.transform(vector := self._vector(problem.words))
        shared = np.minimum(self._vectors[:, known.indices].toarray(), known.data).sum(axis=1)
        similarity = shared / (self._totals + sum(vector.values()) - shared)
        similarity[self._slots_needed > len(problem.quantities)] = -1
        best = int(similarity.argmax())
        return self._equations[best] if similarity[best] > threshold else None

    def _vector(self, words: Sequence[str]) -> dict[str, float]:
        return {
            word: count * math.log((2 + len(self._equations)) / (1 + self._text_counts[word]))
            for word, count in Counter(words).items()
        }
