"""The hypotheses of the tree decoder: the trees' shapes, around the vectors of a `Network`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from usm.config.settings import SolverSettings
from usm.equations.notation import Notation
from usm.nn.beam import Candidate, Flags, Indices, Network, Scores, Vectors, search_tokens
from usm.nn.vocabulary import Symbols, Vocabulary


class Owners(NamedTuple):
    """The problems that some nodes belong to, and a grid of the nodes with a line for each problem.

    One batched product over the grid spares copying a problem's words for each of its nodes.
    """

    rows: Vectors  # [nodes] in the encoding
    lines: Vectors  # [lines] their rows in the encoding
    grid: Vectors  # [lines, width] the node in each cell; any node where a line has no more
    cells: Vectors  # [nodes] in the flattened grid

    @classmethod
    def of(cls, rows: Indices, problem_count: int) -> Owners:
        counts, order = np.bincount(rows, minlength=problem_count), np.argsort(rows, kind="stable")
        columns = np.empty_like(rows)
        columns[order] = np.arange(len(rows)) - (counts.cumsum() - counts)[rows[order]]
        lines, width = np.flatnonzero(counts), counts.max()
        if 3 * len(lines) >= 2 * problem_count:  # then copying costs more than the empty lines
            lines = np.arange(problem_count)
        cells = np.searchsorted(lines, rows) * width + columns
        grid = np.zeros((len(lines), width), np.int64)
        grid.flat[cells] = np.arange(len(rows))
        return cls(rows, lines, grid, cells)


class Memory(NamedTuple):
    """What every node of a problem reads, projected once."""

    states: Vectors  # [problems, words, hidden]
    mask: Vectors  # [problems, words]
    word_keys: Vectors  # [problems, words, hidden], or empty: dot products need none
    leaves: Vectors  # [problems, constants + quantities, hidden]
    leaf_keys: Vectors  # the same
    leaf_mask: Vectors  # [problems, constants + quantities]


class TreeSearch:
    notation: Notation = "prefix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        self.symbols = Symbols([*vocabulary.operators, *vocabulary.constants])
        self.first_leaf = len(vocabulary.operators)

    def __call__(
        self, network: Network, encoding: Sequence[Vectors], beam_size: int
    ) -> list[list[Candidate]]:
        queries, *projected = network.run("start", *encoding)
        memory = Memory(encoding[0], encoding[1], *projected)
        rows, none = np.arange(len(queries)), np.zeros(0, dtype=np.int64)
        pending = _Pending(none, none, none, queries[:0])
        top, shortest = np.full_like(rows, -1), np.full_like(rows, 3)
        start = _PartialTrees(
            network, memory, self.first_leaf, rows, queries, pending, top, shortest
        )
        return search_tokens(start, beam_size, self.symbols)


class _Pending(NamedTuple):
    """The operators whose subtrees are unfinished. Each points to the one above it, or to -1."""

    operators: Indices
    above: Indices
    has_left: Indices
    vectors: Vectors  # [entries, hidden]: the right goal, or else the finished left subtree


@dataclass
class _PartialTrees:
    """Entries are only ever added to `pending`, so hypotheses share them."""

    network: Network
    memory: Memory
    first_leaf: int  # the first symbol that is no operator
    owners: Indices  # [rows]
    queries: Vectors  # [rows, hidden] of the node to predict next
    pending: _Pending
    top: Indices  # [rows] that node's parent among the pending
    shortest: Indices  # [rows] the tree's least length, should that node be an operator

    def log_probs(self) -> Scores:
        owners = Owners.of(self.owners, len(self.memory.states))
        self._features, log_probs = self.network.run(
            "predict", self.queries, self.shortest, *self.memory, *owners
        )
        return self.network.numpy(log_probs)

    def extend(self, rows: Indices, symbols: Indices) -> tuple[_PartialTrees, Flags]:
        network, pending = self.network, self.pending
        owners, top, is_operator = self.owners[rows], self.top[rows], symbols < self.first_leaf

        # An operator waits for its subtrees, and its left child comes next.
        opened, closed = np.flatnonzero(is_operator), np.flatnonzero(~is_operator & (top >= 0))
        query, right = network.run("open", self._features[rows[opened]], symbols[opened])
        going, queries = [opened], [query]
        added = [_Pending(symbols[opened], top[opened], np.zeros_like(opened), right)]
        # A finished subtree merges upwards until it is a left child, whose sibling comes next.
        subtrees = self.memory.leaves[owners[closed], symbols[closed] - self.first_leaf]
        parents = top[closed]
        while len(closed):
            is_right, above = pending.has_left[parents] > 0, pending.above[parents]
            lefts, rights = np.flatnonzero(~is_right), np.flatnonzero(is_right & (above >= 0))
            operators, done = pending.operators[parents], subtrees[lefts]
            goals, halves = pending.vectors[parents[lefts]], pending.vectors[parents[rights]]
            query, subtrees = network.run(
                "close", done, goals, operators[rights], halves, subtrees[rights]
            )
            going.append(closed[lefts])
            queries.append(query)
            added.append(_Pending(operators[lefts], above[lefts], np.ones_like(lefts), done))
            closed, parents = closed[rights], above[rights]

        order = np.argsort(kept := np.concatenate(going))
        kept, finished = kept[order], np.ones(len(rows), dtype=bool)
        finished[kept] = False
        *numbers, vectors = zip(pending, *added, strict=True)
        operators, above, has_left = map(np.concatenate, numbers)
        return _PartialTrees(
            network,
            self.memory,
            self.first_leaf,
            owners[kept],
            network.join(queries)[order],
            _Pending(operators, above, has_left, network.join(vectors)),
            len(pending.above) + order,
            (self.shortest[rows] + 2 * is_operator)[kept],
        ), finished
