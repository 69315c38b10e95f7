"""Turns problems into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from usm.data.problem import Problem
from usm.settings import SolverSettings
from usm.solvers.layers import Dropout, WordEmbedding, padded
from usm.solvers.recurrent import Cell, RecurrentStack
from usm.solvers.vocabulary import PADDING, Vocabulary


@dataclass(frozen=True)
class Encoding:
    states: Tensor  # [problems, words, hidden]
    mask: Tensor  # [problems, words], true for a real word
    summary: Tensor  # [problems, hidden]
    quantity_positions: Tensor  # [problems, quantities], -1 where a problem has no more

    @property
    def quantity_mask(self) -> Tensor:
        return self.quantity_positions >= 0

    def quantity_states(self) -> Tensor:
        """[problems, quantities, hidden]."""
        return self.states.take_along_dim(self.quantity_positions.clamp(min=0).unsqueeze(-1), dim=1)


def quantity_positions(problems: Sequence[Problem], device: torch.device) -> Tensor:
    return padded([list(problem.quantity_positions) for problem in problems], device, fill=-1)


class RecurrentEncoder(nn.Module):
    """A bidirectional recurrent network over words, with its two directions summed."""

    def __init__(
        self, settings: SolverSettings, vocabulary: Vocabulary, cell: Cell = "gru", layers: int = 2
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = WordEmbedding(len(vocabulary.words), settings.embedding_size)
        self.dropout = Dropout(settings.dropout)
        self.recurrent = RecurrentStack(
            cell, settings.embedding_size, settings.hidden_size, layers, settings.dropout
        )

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        device = self.embedding.weight.device
        ids = padded([self.vocabulary.word_ids(problem.words) for problem in problems], device)
        lengths = [len(problem.words) for problem in problems]
        outputs, finals = self.recurrent(self.dropout(self.embedding(ids)), lengths)
        forward, backward = outputs.chunk(2, dim=-1)
        positions = quantity_positions(problems, device)
        return Encoding(forward + backward, ids != PADDING, finals.sum(dim=0), positions)
