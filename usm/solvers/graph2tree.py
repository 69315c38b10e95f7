"""Graph2Tree (Zhang et al., 2020): GTS, with graphs over the quantities between its two halves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.augmentation.masking import is_masked
from usm.data.text.phrases import ParsedProblem, Phrases, find_phrases
from usm.data.text.problem import Example, Problem
from usm.nn.decoders.tree import TreeDecoder
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import Encoding, RecurrentEncoder
from usm.nn.layers import Dropout, Linear
from usm.nn.vocabulary import Vocabulary

_REACH = 3  # words on either side of a quantity that its cell may include
_MOST_CACHED = 20_000


class Graph2Tree(EncoderDecoder):
    notation = "prefix"
    writes_school_operators = True

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = _GraphEncoder(settings, vocabulary)
        self.decoder = TreeDecoder(settings, vocabulary, settings.hidden_size)

    @classmethod
    def extras(
        cls, settings: SolverSettings, examples: Sequence[Example], phrases: str
    ) -> dict[str, Any]:
        return {"phrases": phrases}


def build_graphs(problem: Problem, phrases: Phrases) -> NDArray[np.bool_]:
    """Return the comparison and quantity-cell graphs, with self-loops: [2, words, words]."""
    words, positions = np.array(problem.words), np.array(problem.quantity_positions)
    comparison, cells = graphs = np.stack([np.eye(len(words), dtype=bool)] * 2)
    values = np.array(problem.values, dtype=float)
    comparison[np.ix_(positions, positions)] = values[:, None] >= values
    for position, phrase in zip(positions, phrases, strict=True):
        related = np.isin(words, phrase) & (abs(np.arange(len(words)) - position) <= _REACH)
        cells[position] |= related
        cells[:, position] |= related
    in_a_cell = np.isin(words, [word for phrase in phrases for word in phrase])
    cells |= (words[:, None] == words) & in_a_cell
    return graphs


class _GraphConvolution(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.first, self.second = Linear(size, size), Linear(size, size // 4)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, graph: Tensor) -> Tensor:
        """states [rows, words, size], graph [rows, words, words] -> [rows, words, size / 4]."""
        mixed: Tensor = graph @ self.second(self.dropout((graph @ self.first(states)).relu()))
        return mixed


class _GraphEncoder(nn.Module):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        size, dropout = settings.hidden_size, settings.dropout
        self.recurrent = RecurrentEncoder(settings, vocabulary)
        self.convolutions = nn.ModuleList(_GraphConvolution(size, dropout) for _ in range(4))
        self.norm = nn.LayerNorm(size)
        self.feed_forward = nn.Sequential(
            Linear(size, size), nn.ReLU(), Dropout(dropout), Linear(size, size)
        )
        self._source = vocabulary.extras["phrases"]
        self._graphs: dict[str, NDArray[np.bool_]] = {}  # parsing costs more than a training step

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        encoding: Encoding = self.recurrent(problems)
        states = encoding.states
        graphs = torch.from_numpy(self._batch(problems, states.shape[1])).to(states)
        mixed = [
            layer(states, graphs[:, place // 2]) for place, layer in enumerate(self.convolutions)
        ]
        joined = self.norm(torch.cat(mixed, dim=2)) + states
        return replace(encoding, states=self.feed_forward(joined) + joined)

    def _batch(self, problems: Sequence[Problem], width: int) -> NDArray[np.bool_]:
        new = [problem for problem in problems if problem.text not in self._graphs]
        if not torch.is_grad_enabled() and len(self._graphs) > _MOST_CACHED and new:
            self._graphs.clear()  # scoring never comes back to an earlier batch
            new = list(problems)
        unparsed = [problem for problem in new if not isinstance(problem, ParsedProblem)]
        found = find_phrases(unparsed, self._source)
        for problem in new:
            phrases = problem.phrases if isinstance(problem, ParsedProblem) else next(found)
            self._graphs[problem.text] = build_graphs(problem, phrases)
        batch = np.zeros((len(problems), 2, width, width), dtype=bool)
        for row, problem in enumerate(problems):
            batch[row, :, : len(problem.words), : len(problem.words)] = self._graphs[problem.text]
        for problem in filter(is_masked, new):
            self._graphs.pop(problem.text, None)
        return batch
