"""Writes an equation token by token, whatever network predicts the tokens."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from usm.config.settings import SolverSettings
from usm.equations.notation import Notation, Tokens
from usm.nn.beam import Candidate, Flags, Indices, Scores, search_tokens
from usm.nn.decoders.sequence_rules import SequenceRules
from usm.nn.encoder_decoder import Decoder
from usm.nn.encoders.words import Encoding
from usm.nn.layers import padded
from usm.nn.vocabulary import END, Vocabulary

State = tuple[Tensor, ...]
"""Every tensor has a row for each hypothesis, so the beam search can reorder them."""


class SequenceDecoder(Decoder, ABC):
    def __init__(
        self, settings: SolverSettings, vocabulary: Vocabulary, notation: Notation
    ) -> None:
        super().__init__()
        self.rules = SequenceRules(settings, vocabulary, notation)
        self.symbols = self.rules.symbols

    @abstractmethod
    def begin(self, encoding: Any) -> State:
        """Return the state before the first symbol, with a row for each problem."""

    @abstractmethod
    def predict(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        """previous [rows, steps] -> the logits that follow each: [rows, steps, symbols].

        An equation's first symbol follows the end symbol. A call with several steps must give
        the same logits as one call for each step.
        """

    def step(self, latest: Tensor, state: State, rows: Tensor) -> tuple[Tensor, State]:
        """Take one step of a search: append latest [rows, 1] to these rows of the state."""
        return self.predict(latest, _rows(state, rows))

    def log_prob(self, encoding: Encoding, owners: Tensor, equations: Sequence[Tokens]) -> Tensor:
        owners = owners.to(encoding.states.device)
        framed = [list(self.symbols.ids((END, *equation, END))) for equation in equations]
        ids = padded(framed, owners.device, fill=-1)
        is_real, ids = ids[:, 1:] >= 0, ids.where(ids >= 0, self.rules.end)
        logits, _ = self.predict(ids[:, :-1], _rows(self.begin(encoding), owners))
        allowed = self.rules.allowed(ids[:, 1:-1], encoding.quantity_mask.sum(dim=1)[owners])
        log_probs = _masked(logits, allowed | ~is_real.unsqueeze(2))
        return log_probs.gather(2, ids[:, 1:].unsqueeze(2)).squeeze(2).where(is_real, 0).sum(dim=1)

    def search(self, encoding: Encoding, beam_size: int) -> list[list[Candidate]]:
        counts = encoding.quantity_mask.sum(dim=1)
        written = counts.new_full((len(counts), 1), self.rules.end)
        rows = torch.arange(len(counts), device=counts.device)
        logits, state = self.step(written, self.begin(encoding), rows)
        start = _PartialSequences(self, written, counts, logits, state)
        return search_tokens(start, beam_size, self.symbols)


class RereadingDecoder(SequenceDecoder, ABC):
    """Keeps no state but the symbols so far.

    Equations are short, so each step reads them all again.
    """

    @abstractmethod
    def read(self, written: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        """written [rows, steps], text [rows, words, size] -> logits [rows, steps, symbols]."""

    def begin(self, encoding: Encoding) -> State:
        return encoding.quantity_positions[:, :0], encoding.states, encoding.mask

    def predict(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        earlier, *text = state
        written = torch.cat([earlier, previous], dim=1)
        return self.read(written, *text)[:, earlier.shape[1] :], (written, *text)


@dataclass(frozen=True)
class _PartialSequences:
    decoder: SequenceDecoder
    written: Tensor  # [rows, 1 + steps], after an end symbol
    quantity_counts: Tensor  # [rows]
    logits: Tensor  # [rows, 1, symbols]
    state: State

    def log_probs(self) -> Scores:
        allowed = self.decoder.rules.allowed(self.written[:, 1:], self.quantity_counts)
        return _masked(self.logits[:, -1], allowed[:, -1]).cpu().numpy()

    def extend(self, rows: Indices, symbols: Indices) -> tuple[_PartialSequences, Flags]:
        finished = symbols == self.decoder.rules.end
        if finished.all():
            return self, finished
        device = self.written.device
        kept = torch.as_tensor(rows[~finished], device=device)
        latest = torch.as_tensor(symbols[~finished, None], device=device)
        written, counts = torch.cat([self.written[kept], latest], dim=1), self.quantity_counts[kept]
        logits, state = self.decoder.step(latest, self.state, kept)
        return _PartialSequences(self.decoder, written, counts, logits, state), finished


def _rows(state: State, rows: Tensor) -> State:
    return tuple(part.index_select(0, rows) for part in state)


def _masked(logits: Tensor, allowed: Tensor) -> Tensor:
    return logits.float().masked_fill(~allowed, -torch.inf).log_softmax(dim=-1)
