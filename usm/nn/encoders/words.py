"""Turns problems into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.nn.encoders.cues import word_cues
from usm.nn.encoders.recurrent import Cell, RecurrentStack
from usm.nn.encoders.self_attention import SelfAttention
from usm.nn.layers import Dropout, WordEmbedding, padded
from usm.nn.pretrained.features import FeatureProjection
from usm.nn.vocabulary import PADDING, UNKNOWN, Vocabulary

_CUE_SCALE = 0.7  # a cue's initial size, relative to a word's embedding
_EXTRA_CACHED = 1024  # how many problems' cues to cache beside those of the training set


@dataclass(frozen=True)
class Encoding:
    states: Tensor  # [problems, words, hidden]
    mask: Tensor  # [problems, words], true for a real word
    summary: Tensor  # [problems, hidden]
    quantity_positions: Tensor  # [problems, quantities], -1 where a problem has no more

    @property
    def quantity_mask(self) -> Tensor:
        return self.quantity_positions >= 0

    def select(self, problems: Tensor) -> "Encoding":
        rows = problems.to(self.mask.device)
        return Encoding(*(tensor.index_select(0, rows) for tensor in vars(self).values()))

    def leaves(self, constants: Tensor) -> tuple[Tensor, Tensor]:
        """Return the constants' and quantities' vectors [problems, leaves, hidden], and a mask."""
        quantities = self.states.take_along_dim(
            self.quantity_positions.clamp(min=0).unsqueeze(-1), dim=1
        )
        vectors = torch.cat([constants.expand(len(quantities), -1, -1), quantities], dim=1)
        return vectors, nn.functional.pad(self.quantity_mask, (len(constants), 0), value=True)


class CueEmbedding(WordEmbedding):
    """The sum of each word's cues."""

    def __init__(self, vocabulary: Vocabulary, size: int) -> None:
        super().__init__(len(vocabulary.cues), size, stand_in=PADDING)
        self.weight.data *= _CUE_SCALE
        self._vocabulary, self._trained_on = vocabulary, 0
        self._known: dict[object, tuple[list[int], list[int]]] = {}

    def of(self, problems: Sequence[Problem], width: int) -> Tensor:
        """Return [problems, width, size]."""
        ids, counts = [], []
        for problem in problems:
            cue_ids, cue_counts = self._ids_and_counts(problem)
            ids += cue_ids
            counts += cue_counts + [0] * (width - len(cue_counts))
        flat = torch.as_tensor(np.array(ids, dtype=np.int64), device=self.weight.device)
        starts = torch.as_tensor(np.cumsum([0, *counts[:-1]]), device=self.weight.device)
        sums = nn.functional.embedding_bag(flat, self.weight, starts, mode="sum")
        return sums.view(len(problems), width, -1)

    def _ids_and_counts(self, problem: Problem) -> tuple[list[int], list[int]]:
        found = self._known.get(key := (problem.text, problem.words))
        if found is None:
            ids = list(map(self._vocabulary.cue_ids, word_cues(problem)))
            found = list(chain.from_iterable(ids)), list(map(len, ids))
            # Training returns to all its problems, but dropout passes repeat only the latest ones.
            if not torch.is_grad_enabled() and len(self._known) > self._trained_on + _EXTRA_CACHED:
                self._known = dict(islice(self._known.items(), self._trained_on))
            self._known[key] = found
            if torch.is_grad_enabled():
                self._trained_on = len(self._known)
        return found


class WordReader(nn.Module):
    """The start of every network that learns its own word embeddings."""

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary, self.word_dropout = vocabulary, settings.word_dropout
        self.embedding = WordEmbedding(len(vocabulary.words), settings.embedding_size)
        self.cues = CueEmbedding(vocabulary, settings.embedding_size) if settings.cues else None
        self.dropout = Dropout(settings.dropout)
        self.features = None
        if frozen := vocabulary.extras.get("features"):
            self.features = FeatureProjection(frozen, settings.embedding_size, settings.dropout)

    def read(self, problems: Sequence[Problem]) -> tuple[Tensor, Tensor, Tensor]:
        """Return the embeddings [problems, words, size], and `mask` and `quantity_positions`."""
        device = self.embedding.weight.device
        ids = padded([self.vocabulary.word_ids(problem.words) for problem in problems], device)
        quantities = [list(problem.quantity_positions) for problem in problems]
        positions = padded(quantities, device, fill=-1)
        mask = ids != PADDING
        if self.training and self.word_dropout:
            places = torch.arange(ids.shape[1], device=device).unsqueeze(1)
            is_word = mask & (places != positions.unsqueeze(1)).all(dim=2)
            is_dropped = torch.rand(ids.shape, device=device) < self.word_dropout
            ids = ids.masked_fill(is_word & is_dropped, UNKNOWN)
        embedded = self.embedding(ids)
        if self.cues:
            embedded = embedded + self.cues.of(problems, ids.shape[1])
        if self.features:
            embedded = embedded + self.features(problems)
        return self.dropout(embedded), mask, positions


class RecurrentEncoder(WordReader):
    """A bidirectional recurrent network. Its directions are summed, or set side by side."""

    def __init__(
        self,
        settings: SolverSettings,
        vocabulary: Vocabulary,
        cell: Cell = "gru",
        layers: int | None = None,
        *,
        side_by_side: bool = False,
    ) -> None:
        super().__init__(settings, vocabulary)
        self.side_by_side = side_by_side
        self.recurrent = RecurrentStack(
            cell,
            settings.embedding_size,
            settings.hidden_size,
            layers or settings.encoder_layers,
            settings.dropout,
        )
        self.attention = SelfAttention(settings) if settings.attention_layers else None

    def forward(self, problems: Sequence[Problem]) -> Encoding:
        embedded, mask, positions = self.read(problems)
        lengths = [len(problem.words) for problem in problems]
        outputs, finals = self.recurrent(embedded, lengths, summed=not self.side_by_side)
        summary = torch.cat(finals.unbind(), dim=-1) if self.side_by_side else finals.sum(dim=0)
        if self.attention:
            outputs, pooled = self.attention(problems, outputs, mask)
            summary = summary + pooled
        return Encoding(outputs, mask, summary, positions)
