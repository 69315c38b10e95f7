"""The beam search of every decoder. It runs over all problems and beams at once."""

from typing import Protocol, Self

import torch
from torch import Tensor

from usm.nn.solver import Candidate
from usm.nn.vocabulary import END, Symbols


class Hypotheses(Protocol):
    """A decoder's state, with a row for each unfinished hypothesis: at first, one per problem."""

    def log_probs(self) -> Tensor:
        """Return the next symbol's distribution: [rows, symbols]."""

    def extend(self, rows: Tensor, symbols: Tensor) -> tuple[Self, Tensor]:
        """Append a symbol to each of these rows.

        Return the state of the unfinished hypotheses, in order, and which finished: [len(rows)].
        These three tensors are on the CPU, so that a step need not wait for a GPU.
        """


@torch.no_grad()
def beam_search(state: Hypotheses, beam_size: int, symbols: Symbols) -> list[list[Candidate]]:
    """Rank by summed log-probability. The decoder must end every hypothesis in bounded time."""
    log_probs = state.log_probs().cpu()  # the only time that a step waits for a GPU
    problem_count = len(log_probs)
    scores = log_probs.new_full((problem_count, beam_size), -torch.inf)
    scores[:, 0] = 0
    live = scores.isfinite()
    history = scores.new_empty((problem_count, beam_size, 0), dtype=torch.long)
    while True:
        symbol_count = log_probs.shape[1]  # which may change from step to step
        options = scores.new_full((problem_count, beam_size, symbol_count), -torch.inf)
        options[..., 0] = scores  # a finished hypothesis competes as it stands
        options[live] = scores[live].unsqueeze(1) + log_probs
        scores, chosen = options.flatten(1).topk(beam_size)
        parents, next_symbols = chosen // symbol_count, chosen % symbol_count
        row_of_beam = (live.flatten().cumsum(0) - 1).view_as(live)
        growing = live.gather(1, parents) & scores.isfinite()
        appended = next_symbols.masked_fill(~growing, -1).unsqueeze(2)
        history = torch.cat([history.take_along_dim(parents.unsqueeze(2), dim=1), appended], dim=2)
        state, finished = state.extend(
            row_of_beam.gather(1, parents)[growing], next_symbols[growing]
        )
        live = growing.masked_scatter(growing, ~finished)
        if not live.any():
            return _candidates(history, scores, symbols)
        log_probs = state.log_probs().cpu()


def _candidates(history: Tensor, scores: Tensor, symbols: Symbols) -> list[list[Candidate]]:
    def candidate(ids: list[int], score: float) -> Candidate:
        tokens = symbols.tokens([symbol for symbol in ids if symbol >= 0])
        return Candidate(tokens[:-1] if tokens[-1] == END else tokens, score)

    return [
        [candidate(ids, score) for ids, score in zip(*beams, strict=True) if score > -torch.inf]
        for beams in zip(history.tolist(), scores.tolist(), strict=True)
    ]
