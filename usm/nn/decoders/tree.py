"""The goal-driven tree decoder of Xie and Sun (2019)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.notation import Tokens
from usm.nn.decoders.tree_plan import Indices, Owners, TreePlan, as_tensor, plan_trees
from usm.nn.encoder_decoder import Decoder
from usm.nn.encoders.words import Encoding
from usm.nn.layers import AdditiveScore, DotScore, Dropout, Gate
from usm.nn.vocabulary import Symbols, Vocabulary


@dataclass(frozen=True)
class _Memory:
    """What every node of a problem reads, projected once."""

    encoding: Encoding
    word_keys: Tensor | None  # [problems, words, hidden]; dot products need none
    leaves: Tensor  # [problems, constants + quantities, hidden]
    leaf_keys: Tensor  # the same
    leaf_mask: Tensor  # [problems, constants + quantities]
    first_leaf: int  # the first symbol that is no operator

    def leaf_vectors(self, owners: Tensor, symbols: Tensor) -> Tensor:
        places = owners * self.leaves.shape[1] + symbols - self.first_leaf
        return self.leaves.flatten(0, 1).index_select(0, places)


class TreeDecoder(Decoder):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary, hidden: int) -> None:
        super().__init__()
        embedding, dropout = settings.embedding_size, settings.dropout
        self.symbols = Symbols([*vocabulary.operators, *vocabulary.constants])
        self.first_leaf = len(vocabulary.operators)
        self.max_length = vocabulary.longest(settings.max_length)
        self.dropout = Dropout(dropout)
        self.constants = nn.Parameter(torch.randn(len(vocabulary.constants), hidden))
        self.operators = nn.Embedding(self.first_leaf, embedding)
        self.first_query = Gate(hidden, hidden, dropout)  # of the root or a left child
        self.right_query = Gate(2 * hidden, hidden, dropout)
        self.subgoals = Gate(2 * hidden + embedding, 2 * hidden, dropout)  # left and right at once
        self.merge = Gate(2 * hidden + embedding, hidden, dropout)
        score = DotScore if settings.tree_scores == "dot" else AdditiveScore
        self.attention = score(hidden, hidden, hidden)
        self.leaf_score = score(2 * hidden, hidden, hidden)
        self.operator_score = nn.Linear(2 * hidden, self.first_leaf)

    def log_prob(self, encoding: Encoding, owners: Tensor, equations: Sequence[Tokens]) -> Tensor:
        memory = self._remember(encoding)
        trees = [self.symbols.ids(equation) for equation in equations]
        count, device = len(encoding.states), encoding.states.device
        plan = plan_trees(trees, owners.numpy(), count, self.first_leaf, device)
        subtrees = self._subtrees(memory, plan)
        queries = self.first_query(encoding.summary.index_select(0, plan.root_owners.rows))
        features = subtrees.new_zeros(len(plan.owner), 2 * subtrees.shape[1])
        features[plan.roots] = self.attend(memory, plan.root_owners, queries)
        for parents, children, child_owners in plan.levels:
            left, right = self.split(features.index_select(0, parents), plan.symbol[parents])
            siblings = subtrees.index_select(0, parents + 1)
            queries = torch.cat([self.first_query(left), self.right_query(siblings, right)])
            attended = self.attend(memory, child_owners, queries)
            features = features.index_copy(0, children, attended)
        log_probs = self.predict(memory, plan.owner, features, plan.shortest)
        chosen = log_probs.gather(1, plan.symbol.unsqueeze(1)).squeeze(1)
        return chosen.new_zeros(len(equations)).index_add(0, plan.tree, chosen)

    def start(self, encoding: Encoding) -> _PartialTrees:
        rows, none = np.arange(len(encoding.states)), np.zeros(0, dtype=np.int64)
        pending = _Pending(none, none, none, encoding.summary[:0])
        queries = self.first_query(encoding.summary)
        top, shortest = np.full_like(rows, -1), np.full_like(rows, 3)
        return _PartialTrees(self, self._remember(encoding), rows, queries, pending, top, shortest)

    def attend(self, memory: _Memory, owners: Owners, queries: Tensor) -> Tensor:
        """queries [nodes, hidden] -> [query; context]: [nodes, 2 hidden]."""
        states, mask = memory.encoding.states, memory.encoding.mask
        if owners.lines is not None:
            states = states.index_select(0, owners.lines)

        def in_grid(nodes: Tensor) -> Tensor:
            grid = nodes.new_zeros(len(states) * owners.width, nodes.shape[1])
            return grid.index_copy(0, owners.cells, nodes).view(len(states), owners.width, -1)

        if memory.word_keys is None:
            # q . (W s) is (q W) . s, and there are far fewer nodes than words.
            probes = self.attention.query(queries) @ self.attention.keys.weight
            scores = in_grid(probes / probes.shape[1] ** 0.5).bmm(states.mT)
            mask = mask if owners.lines is None else mask[owners.lines]
            weights = scores.masked_fill(~mask.unsqueeze(1), -torch.inf).softmax(dim=-1)
        else:
            keys = memory.word_keys.index_select(0, owners.rows)
            weights = in_grid(self.attention(queries, keys, mask[owners.rows]).softmax(dim=-1))
        context = weights.bmm(states).flatten(0, 1).index_select(0, owners.cells)
        return torch.cat([queries, context], dim=-1)

    def predict(
        self, memory: _Memory, owners: Tensor, features: Tensor, shortest: Tensor
    ) -> Tensor:
        """Return log-probabilities [nodes, symbols]. No operator may make the tree too long."""
        features = self.dropout(features)
        too_long = (shortest > self.max_length).unsqueeze(1)
        operators = self.operator_score(features).masked_fill(too_long, -torch.inf)
        keys = memory.leaf_keys.index_select(0, owners)
        leaves = self.leaf_score(features, keys, memory.leaf_mask[owners])
        return torch.cat([operators, leaves], dim=1).log_softmax(dim=1)

    def split(self, features: Tensor, operators: Tensor) -> Sequence[Tensor]:
        """Return an operator's left and right goals, each [nodes, hidden]."""
        goals: Tensor = self.subgoals(features, self.operators(operators))
        return goals.chunk(2, dim=-1)

    def _remember(self, encoding: Encoding) -> _Memory:
        leaves, leaf_mask = encoding.leaves(self.constants)
        leaf_keys = self.leaf_score.keys(self.dropout(leaves))
        is_dot = isinstance(self.attention, DotScore)
        word_keys = None if is_dot else self.attention.keys(encoding.states)
        return _Memory(encoding, word_keys, leaves, leaf_keys, leaf_mask, self.first_leaf)

    def _subtrees(self, memory: _Memory, plan: TreePlan) -> Tensor:
        """Return the subtrees' vectors [nodes, hidden], built bottom up. They depend on no goal."""
        leaves = memory.leaf_vectors(plan.owner[plan.leaves], plan.symbol[plan.leaves])
        vectors = leaves.new_zeros(len(plan.owner), leaves.shape[1])
        vectors = vectors.index_copy(0, plan.leaves, leaves)
        for nodes in plan.merges:
            left = vectors.index_select(0, nodes + 1)
            right = vectors.index_select(0, plan.right[nodes])
            merged = self.merge(self.operators(plan.symbol[nodes]), left, right)
            vectors = vectors.index_copy(0, nodes, merged)
        return vectors


@dataclass(frozen=True)
class _Pending:
    """The operators whose subtrees are unfinished. Each points to the one above it, or to -1.

    Entries are only ever added, so hypotheses share them and none is copied.
    """

    operators: Indices
    above: Indices
    has_left: Indices
    vectors: Tensor  # [entries, hidden]: the right goal, or else the finished left subtree

    def joined(self, others: Sequence[_Pending]) -> _Pending:
        *numbers, vectors = zip(*(vars(part).values() for part in (self, *others)), strict=True)
        operators, above, has_left = map(np.concatenate, numbers)
        return _Pending(operators, above, has_left, torch.cat(vectors))


@dataclass
class _PartialTrees:
    """The trees' shapes are kept on the CPU, and only their vectors on the decoder's device."""

    decoder: TreeDecoder
    memory: _Memory
    owners: Indices  # [rows]
    queries: Tensor  # [rows, hidden] of the node to predict next
    pending: _Pending
    top: Indices  # [rows] that node's parent among the pending
    shortest: Indices  # [rows] the tree's least length, should that node be an operator

    def log_probs(self) -> Tensor:
        memory, device = self.memory, self.queries.device
        owners = Owners.of(self.owners, len(memory.leaves), device)
        self._features = self.decoder.attend(memory, owners, self.queries)
        shortest = as_tensor(self.shortest, device)
        return self.decoder.predict(memory, owners.rows, self._features, shortest)

    def extend(self, rows: Tensor, symbols: Tensor) -> tuple[_PartialTrees, Tensor]:
        decoder, pending, old, chosen = self.decoder, self.pending, rows.numpy(), symbols.numpy()
        tensor = partial(as_tensor, device=self.queries.device)
        owners, top, is_operator = self.owners[old], self.top[old], chosen < decoder.first_leaf

        def take(vectors: Tensor, places: Indices) -> Tensor:
            return vectors.index_select(0, tensor(places))

        # An operator waits for its subtrees, and its left child comes next.
        opened, closed = np.flatnonzero(is_operator), np.flatnonzero(~is_operator & (top >= 0))
        left, right = decoder.split(take(self._features, old[opened]), tensor(chosen[opened]))
        going, queries = [opened], [decoder.first_query(left)]
        added = [_Pending(chosen[opened], top[opened], np.zeros_like(opened), right)]
        # A finished subtree merges upwards until it is a left child, whose sibling comes next.
        subtrees = self.memory.leaf_vectors(tensor(owners[closed]), tensor(chosen[closed]))
        parents = top[closed]
        while len(closed):
            is_right, above = pending.has_left[parents] > 0, pending.above[parents]
            lefts, rights = np.flatnonzero(~is_right), np.flatnonzero(is_right & (above >= 0))
            operators, done = pending.operators[parents], take(subtrees, lefts)
            going.append(closed[lefts])
            queries.append(decoder.right_query(done, take(pending.vectors, parents[lefts])))
            added.append(_Pending(operators[lefts], above[lefts], np.ones_like(lefts), done))
            halves = take(pending.vectors, parents[rights]), take(subtrees, rights)
            subtrees = decoder.merge(decoder.operators(tensor(operators[rights])), *halves)
            closed, parents = closed[rights], above[rights]

        order = np.argsort(kept := np.concatenate(going))
        kept, finished = kept[order], torch.ones(len(old), dtype=torch.bool)
        finished[kept] = False
        return _PartialTrees(
            decoder,
            self.memory,
            owners[kept],
            take(torch.cat(queries), order),
            pending.joined(added),
            len(pending.above) + order,
            (self.shortest[old] + 2 * is_operator)[kept],
        ), finished
