"""UniLM (Dong et al., 2019) as a solver: one BERT reads the problem and writes the equation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.nn.decoders.sequence import SequenceDecoder, State
from usm.nn.encoders.words import Encoding
from usm.nn.layers import Dropout
from usm.nn.pretrained.backbone import PretrainedSolver, SubwordReader
from usm.nn.pretrained.masked_bert import read_sources, run_layers
from usm.nn.vocabulary import Vocabulary


class UniLM(PretrainedSolver):
    notation = "prefix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = _SourceEncoder(vocabulary)
        self.decoder = _TargetDecoder(settings, vocabulary, self.encoder)


def target_mask(new: int, device: torch.device) -> Tensor:
    """Say who sees whom among `new` symbols and the [MASK] after each: [2 new, 2 new].

    A symbol sees those up to itself. A [MASK] sees the symbols up to its own, and itself. So one
    pass gives what decoding gives step by step.
    """
    causal = torch.ones(new, new, dtype=torch.bool, device=device).tril()
    itself = torch.eye(new, dtype=torch.bool, device=device)
    return torch.cat([causal.repeat(2, 1), torch.cat([torch.zeros_like(itself), itself])], dim=1)


@dataclass(frozen=True)
class _CachedEncoding(Encoding):
    cache: list[Tensor]


class _SourceEncoder(SubwordReader):
    """The source never sees the target, so its keys and values are made once."""

    def forward(self, problems: Sequence[Problem]) -> _CachedEncoding:
        embedded, mask, quantities = self.read(problems)
        states, cache = read_sources(self.backbone, embedded, mask)
        return _CachedEncoding(states, mask, states[:, 0], quantities, cache)


class _TargetDecoder(SequenceDecoder):
    def __init__(
        self, settings: SolverSettings, vocabulary: Vocabulary, encoder: SubwordReader
    ) -> None:
        super().__init__(settings, vocabulary, "prefix")
        self._shared = (encoder,)  # in a tuple, so that its weights are not stored twice
        self._mask_id = encoder.tokenizer.token_to_id(vocabulary.extras["special"]["mask"])
        self.fixed = nn.Parameter(torch.randn(len(self.symbols.fixed), encoder.width) * 0.05)
        self.output = nn.Sequential(
            Dropout(settings.dropout), nn.Linear(encoder.width, self.rules.size)
        )

    def begin(self, encoding: Any) -> State:
        return (encoding.mask, *encoding.cache)

    def predict(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        (encoder,), (seen, *cache), new = self._shared, state, previous.shape[1]
        symbols = nn.functional.embedding(previous, torch.cat([self.fixed, encoder.slots.weight]))
        masks = encoder.backbone.get_input_embeddings()(torch.full_like(previous, self._mask_id))
        places = seen.sum(dim=1, keepdim=True) + torch.arange(new, device=seen.device)
        positions = torch.cat([places, places + 1], dim=1)  # a [MASK] stands where its symbol will
        among_new = target_mask(new, seen.device).expand(len(seen), -1, -1)
        mask = torch.cat([seen.unsqueeze(1).expand(-1, 2 * new, -1), among_new], dim=2)
        embedded = torch.cat([symbols, masks], dim=1)
        states, cache = run_layers(
            encoder.backbone, embedded, positions, torch.ones_like(positions), mask, cache
        )
        seen = nn.functional.pad(seen, (0, new), value=True)
        return self.output(states[:, new:]), (seen, *(layer[:, :-new] for layer in cache))
