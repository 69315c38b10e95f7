"""The beam search of every decoder. It runs over all problems and beams at once, without torch."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from usm.equations.notation import Notation, Tokens
from usm.nn.vocabulary import END, Symbols

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]
Vectors = Any
"""What a `Network` computes: a tensor on torch's device, or an array from ONNX Runtime."""
ScoredIds = tuple[tuple[int, ...], float]


class Candidate(NamedTuple):
    tokens: Tokens
    log_prob: float


class Network(Protocol):
    """The functions of tensors that a search calls, by name. Torch or ONNX Runtime runs them."""

    def run(self, name: str, *inputs: Vectors) -> Sequence[Vectors]:
        """An input may also be a NumPy array."""

    def join(self, parts: Sequence[Vectors]) -> Vectors:
        """Concatenate the rows."""

    def numpy(self, vectors: Vectors) -> Scores:
        """This is the only call that waits for a GPU."""


class Search(Protocol):
    """A decoder's search, apart from its network."""

    notation: Notation

    def __call__(
        self, network: Network, encoding: Sequence[Vectors], beam_size: int
    ) -> list[list[Candidate]]:
        """`encoding` has the fields of an `Encoding`."""


class Hypotheses(Protocol):
    """A decoder's state, with a row for each unfinished hypothesis: at first, one per problem."""

    def log_probs(self) -> Scores:
        """Return the next symbol's distribution: [rows, symbols]."""

    def extend(self, rows: Indices, symbols: Indices) -> tuple[Self, Flags]:
        """Append a symbol to each of these rows.

        Return the state of the unfinished hypotheses, in order, and which finished: [len(rows)].
        """


def beam_search(
    state: Hypotheses, beam_size: int, floors: Scores | None = None
) -> list[list[ScoredIds]]:
    """Rank by summed log-probability. The decoder must end every hypothesis in bounded time.

    A hypothesis is dropped once it falls below its problem's score in `floors` [problems].
    """
    log_probs = state.log_probs()
    problem_count = len(log_probs)
    scores = np.full((problem_count, beam_size), -np.inf, log_probs.dtype)
    scores[:, 0] = 0
    live = np.isfinite(scores)
    history = np.empty((problem_count, beam_size, 0), np.int64)
    problems = np.arange(problem_count)[:, None]
    while True:
        symbol_count = log_probs.shape[1]  # which may change from step to step
        active = live.any(axis=1)  # the problems that are not done
        options = np.full((active.sum(), beam_size, symbol_count), -np.inf, scores.dtype)
        options[..., 0] = scores[active]  # a finished hypothesis competes as it stands
        options[live[active]] = scores[live][:, None] + log_probs
        chosen = np.tile(symbol_count * np.arange(beam_size), (problem_count, 1))
        scores[active], chosen[active] = take_best(options.reshape(len(options), -1), beam_size)
        if floors is not None:
            scores[scores < floors[:, None]] = -np.inf
        parents, symbols = np.divmod(chosen, symbol_count)
        row_of_beam = (live.cumsum() - 1).reshape(live.shape)
        growing = live[problems, parents] & np.isfinite(scores)
        history = np.dstack([history[problems, parents], np.where(growing, symbols, -1)])
        live = growing.copy()
        if growing.any():
            rows = row_of_beam[problems, parents][growing]
            state, finished = state.extend(rows, symbols[growing])
            live[growing] = ~finished
        if not live.any():
            return _beams(history, scores)
        log_probs = state.log_probs()


def take_best(options: Scores, count: int) -> tuple[Scores, Indices]:
    """Remove each row's highest scores, and return them with their places: [rows, count].

    For so few, `argmax` is faster than a partition, and it breaks ties alike on every CPU.
    """
    rows = np.arange(len(options))
    scores = np.empty((count, len(rows)), options.dtype)
    places = np.empty((count, len(rows)), np.int64)
    for rank in range(count):
        places[rank] = best = options.argmax(axis=1)
        scores[rank] = options[rows, best]
        options[rows, best] = -np.inf
    return scores.T, places.T


def _beams(history: Indices, scores: Scores) -> list[list[ScoredIds]]:
    lengths = (history >= 0).sum(axis=2)
    return [
        [
            (tuple(ids[:length]), score)
            for ids, length, score in zip(*beam, strict=True)
            if score > -np.inf
        ]
        for beam in zip(history.tolist(), lengths.tolist(), scores.tolist(), strict=True)
    ]


def search_tokens(state: Hypotheses, beam_size: int, symbols: Symbols) -> list[list[Candidate]]:
    """The beam search of a decoder that has one symbol for each token."""
    beams = beam_search(state, beam_size)
    return [[Candidate(_tokens(symbols, ids), score) for ids, score in beam] for beam in beams]


@lru_cache(maxsize=16_384)  # a few equations recur in most beams
def _tokens(symbols: Symbols, ids: tuple[int, ...]) -> Tokens:
    tokens = symbols.tokens(ids)
    return tokens[:-1] if tokens[-1] == END else tokens
