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

    def leaves(self, constants: Tensor) -> tuple[Tensor, Tensor]:
        """Return the constants' and quantities' vectors [problems, leaves, hidden], and a mask."""
        quantities = self.states.take_along_dim(
            self.quantity_positions.clamp(min=0).unsqueeze(-1), dim=1
        )
        vectors = torch.cat([constants.expand(len(quantities), -1, -1), quantities], dim=1)
        return vectors, nn.functional.pad(self.quantity_mask, (len(constants), 0), value=True)


class WordReader(nn.Module):
    """The start of every network that learns its own word embeddings."""

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = WordEmbedding(len(vocabulary.words), settings.embedding_size)
        self.dropout = Dropout(settings.dropout)

    def read(self, problems: Sequence[Problem]) -> tuple[Tensor, Tensor, Tensor]:
        """Return the embeddings [problems, words, size], and `mask` and `quantity_positions`."""
        device = self.embedding.weight.device
        ids = padded([self.vocabulary.word_ids(problem.words) for problem in problems], device)
        positions = padded([list(each.quantity_positions) for each in problems], device, fill=-1)
        return self.dropout(self.embedding(ids)), ids != PADDING, positions


class RecurrentEncoder(WordReader):
    """A bidirectional recurrent network. Its directions are summed, or set side by side."""

    def __init__(
        self,
        settings: SolverSettings,
        vocabulary: Vocabulary,
        cell: Cell = "gru",
        layers: int = 2,
        *,
        side_by_side: bool = False,
    ) -> None:
        super().__init__(settings, vocabulary)
        self.side_by_side = side_by_side
        self.recurrent = RecurrentStack(
            cell, settings.embedding_size, settings.hidden_size, layers, settings.dropout
        )

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        embedded, mask, positions = self.read(problems)
        outputs, finals = self.recurrent(embedded, [len(problem.words) for problem in problems])
        if self.side_by_side:
            return Encoding(outputs, mask, torch.cat(finals.unbind(), dim=-1), positions)
        forward, backward = outputs.chunk(2, dim=-1)
        return Encoding(forward + backward, mask, finals.sum(dim=0), positions)
