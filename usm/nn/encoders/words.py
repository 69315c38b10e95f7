"""Turns problems into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.augmentation.masking import is_masked
from usm.data.text.problem import Problem
from usm.nn.encoders.inputs import Cues, cue_arrays, cues_of, word_arrays, word_groups
from usm.nn.encoders.recurrent import Cell, RecurrentStack
from usm.nn.encoders.self_attention import SelfAttention
from usm.nn.layers import Dropout, WordEmbedding, is_exporting, picked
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

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return tuple(vars(self).values())

    def select(self, problems: Tensor) -> "Encoding":
        rows = problems.to(self.mask.device)
        return Encoding(*(tensor.index_select(0, rows) for tensor in self.tensors))

    def leaves(self, constants: Tensor) -> tuple[Tensor, Tensor]:
        """Return the constants' and quantities' vectors [problems, leaves, hidden], and a mask."""
        quantities = picked(self.states, self.quantity_positions.clamp(min=0))
        vectors = torch.cat([constants.expand(quantities.shape[0], -1, -1), quantities], dim=1)
        return vectors, nn.functional.pad(self.quantity_mask, (constants.shape[0], 0), value=True)


class CueEmbedding(WordEmbedding):
    """The sum of each word's cues."""

    def __init__(self, vocabulary: Vocabulary, size: int) -> None:
        super().__init__(len(vocabulary.cues), size, stand_in=PADDING)
        self.weight.data *= _CUE_SCALE
        self._vocabulary, self._trained_on = vocabulary, 0
        self._known: dict[object, Cues] = {}

    def added_to(self, embedded: Tensor, ids: Tensor, places: Tensor) -> Tensor:
        """`ids` and `places` are as `cue_arrays` gives them. Return the shape of `embedded`."""
        words = embedded.flatten(0, 1)
        if is_exporting():  # a bag would be exported as a loop
            vectors = self(ids)
            words = words.scatter_add(0, places[:, None].expand_as(vectors), vectors)
        else:
            starts = torch.searchsorted(places, torch.arange(len(words), device=places.device))
            words = words + nn.functional.embedding_bag(ids, self.weight, starts, mode="sum")
        return words.view_as(embedded)

    def cached(self, problem: Problem) -> Cues:
        found = self._known.get(key := (problem.text, problem.words))
        if found is None:
            found = cues_of(problem, self._vocabulary)
            # Training returns to all its problems, but dropout passes repeat only the latest ones.
            if not torch.is_grad_enabled() and len(self._known) > self._trained_on + _EXTRA_CACHED:
                self._known = dict(islice(self._known.items(), self._trained_on))
            if not is_masked(problem):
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
        ids, positions = word_arrays(problems, self.vocabulary)
        cues = cue_arrays(map(self.cues.cached, problems) if self.cues else (), ids.shape[1])
        device = self.embedding.weight.device
        tensors = [torch.as_tensor(array, device=device) for array in (ids, positions, *cues)]
        embedded, mask = self._embed(*tensors)
        if self.features:
            embedded = embedded + self.features(problems)
        return self.dropout(embedded), mask, tensors[1]

    def _embed(self, ids: Tensor, positions: Tensor, *cues: Tensor) -> tuple[Tensor, Tensor]:
        mask = ids != PADDING
        if self.training and self.word_dropout:
            places = torch.arange(ids.shape[1], device=ids.device).unsqueeze(1)
            is_word = mask & (places != positions.unsqueeze(1)).all(dim=2)
            is_dropped = torch.rand(ids.shape, device=ids.device) < self.word_dropout
            ids = ids.masked_fill(is_word & is_dropped, UNKNOWN)
        embedded = self.embedding(ids)
        return self.cues.added_to(embedded, *cues) if self.cues else embedded, mask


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
        groups = torch.as_tensor(
            word_groups(problems) if self.attention else (), device=mask.device
        )
        return Encoding(*self._encode(embedded, mask, lengths, groups), positions)

    def from_arrays(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """`forward` as it is exported: from `encoder_inputs` to an `Encoding`'s tensors."""
        ids, positions, *cues, groups = inputs
        embedded, mask = self._embed(ids, positions, *cues)
        return *self._encode(embedded, mask, mask.sum(dim=1), groups), positions

    def _encode(
        self, embedded: Tensor, mask: Tensor, lengths: list[int] | Tensor, groups: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        outputs, finals = self.recurrent(embedded, lengths, summed=not self.side_by_side)
        summary = torch.cat(finals.unbind(), dim=-1) if self.side_by_side else finals.sum(dim=0)
        if self.attention:
            outputs, pooled = self.attention(groups, outputs, mask)
            summary = summary + pooled
        return outputs, mask, summary
