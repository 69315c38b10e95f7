"""The goal-driven tree decoder of Xie and Sun (2019)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.notation import Tokens
from usm.nn.decoders.tree_plan import TreePlan, plan_trees
from usm.nn.encoder_decoder import Decoder
from usm.nn.encoders.words import Encoding
from usm.nn.layers import AdditiveScore, DotScore, Dropout, Gate
from usm.nn.vocabulary import Symbols, Vocabulary


@dataclass(frozen=True)
class _Memory:
    """What every node of a problem reads, projected once."""

    encoding: Encoding
    word_keys: Tensor  # [problems, words, hidden]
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
        self.max_length = settings.max_length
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
        plan = plan_trees(trees, self.first_leaf, owners.device)
        owners = owners[plan.tree]
        subtrees = self._subtrees(memory, owners, plan)
        queries = self.first_query(encoding.summary.index_select(0, owners[plan.roots]))
        features = subtrees.new_zeros(len(owners), 2 * subtrees.shape[1])
        features[plan.roots] = self.attend(memory, owners[plan.roots], queries)
        for parents in plan.operators:
            left, right = self.split(features.index_select(0, parents), plan.symbol[parents])
            siblings = subtrees.index_select(0, parents + 1)
            queries = torch.cat([self.first_query(left), self.right_query(siblings, right)])
            children = torch.cat([parents + 1, plan.right[parents]])
            features = features.index_copy(
                0, children, self.attend(memory, owners[children], queries)
            )
        log_probs = self.predict(memory, owners, features, plan.shortest)
        chosen = log_probs.gather(1, plan.symbol.unsqueeze(1)).squeeze(1)
        return chosen.new_zeros(len(equations)).index_add(0, plan.tree, chosen)

    def start(self, encoding: Encoding) -> _PartialTrees:
        memory = self._remember(encoding)
        count, hidden = encoding.summary.shape
        owners = torch.arange(count, device=encoding.summary.device)
        features = self.attend(memory, owners, self.first_query(encoding.summary))
        stack = _Stack(
            depth=torch.zeros_like(owners),
            operators=owners.new_zeros(count, 0),
            has_left=owners.new_zeros(count, 0, dtype=torch.bool),
            vectors=features.new_zeros(count, 0, hidden),
        )
        return _PartialTrees(self, memory, owners, features, stack, torch.full_like(owners, 3))

    def attend(self, memory: _Memory, owners: Tensor, queries: Tensor) -> Tensor:
        """queries [nodes, hidden] -> [query; context]: [nodes, 2 hidden]."""
        keys, states = memory.word_keys.index_select(0, owners), memory.encoding.states
        weights = self.attention(queries, keys, memory.encoding.mask[owners]).softmax(dim=-1)
        context = weights.unsqueeze(1).bmm(states.index_select(0, owners)).squeeze(1)
        return torch.cat([queries, context], dim=-1)

    def predict(
        self, memory: _Memory, owners: Tensor, features: Tensor, shortest: Tensor
    ) -> Tensor:
        """Return [nodes, symbols].

        No operator is allowed where the tree could not close in time.
        """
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
        word_keys = self.attention.keys(encoding.states)
        return _Memory(encoding, word_keys, leaves, leaf_keys, leaf_mask, self.first_leaf)

    def _subtrees(self, memory: _Memory, owners: Tensor, plan: TreePlan) -> Tensor:
        """A subtree's vector depends on no goal, so all come first, bottom up: [nodes, hidden]."""
        leaves = memory.leaf_vectors(owners[plan.leaves], plan.symbol[plan.leaves])
        vectors = leaves.new_zeros(len(owners), leaves.shape[1]).index_copy(0, plan.leaves, leaves)
        for nodes in plan.merges:
            left, right = (
                vectors.index_select(0, nodes + 1),
                vectors.index_select(0, plan.right[nodes]),
            )
            merged = self.merge(self.operators(plan.symbol[nodes]), left, right)
            vectors = vectors.index_copy(0, nodes, merged)
        return vectors


@dataclass(frozen=True)
class _Stack:
    """For each hypothesis, the operators whose subtrees are unfinished, outermost first."""

    depth: Tensor  # [rows]
    operators: Tensor  # [rows, capacity]
    has_left: Tensor  # [rows, capacity]
    vectors: Tensor  # [rows, capacity, hidden]: the right goal, then the finished left subtree

    def select(self, rows: Tensor, capacity: int) -> _Stack:
        """Copy these rows, cut or padded to a capacity."""
        more = capacity - self.operators.shape[1]
        pad = nn.functional.pad
        return _Stack(
            self.depth[rows],
            pad(self.operators[rows], (0, more)),
            pad(self.has_left[rows], (0, more)),
            pad(self.vectors[rows], (0, 0, 0, more)),
        )


@dataclass(frozen=True)
class _PartialTrees:
    decoder: TreeDecoder
    memory: _Memory
    owners: Tensor  # [rows]
    features: Tensor  # [rows, 2 hidden] of the node to predict next
    stack: _Stack
    shortest: Tensor  # [rows] the tree's least length, should that node be an operator

    def log_probs(self) -> Tensor:
        return self.decoder.predict(self.memory, self.owners, self.features, self.shortest)

    def extend(self, rows: Tensor, symbols: Tensor) -> tuple[_PartialTrees, Tensor]:
        capacity = int(self.stack.depth.max()) + 1
        stack, owners = self.stack.select(rows, capacity), self.owners[rows]
        queries = stack.vectors.new_zeros(len(rows), stack.vectors.shape[2])
        is_operator = symbols < self.decoder.first_leaf
        opened, closed = is_operator.nonzero()[:, 0], (~is_operator).nonzero()[:, 0]
        queries[opened] = self._open(stack, opened, self.features[rows[opened]], symbols[opened])
        self._close(
            stack, closed, self.memory.leaf_vectors(owners[closed], symbols[closed]), queries
        )
        finished = stack.depth == 0
        going = (~finished).nonzero()[:, 0]
        features = self.decoder.attend(self.memory, owners[going], queries[going])
        shortest = (self.shortest[rows] + 2 * is_operator)[going]
        stack = stack.select(going, capacity)
        return _PartialTrees(
            self.decoder, self.memory, owners[going], features, stack, shortest
        ), finished

    def _open(self, stack: _Stack, rows: Tensor, features: Tensor, operators: Tensor) -> Tensor:
        """Push the operators, and return their left children's queries."""
        left, right = self.decoder.split(features, operators)
        top = (rows, stack.depth[rows])
        stack.operators[top], stack.vectors[top], stack.has_left[top] = operators, right, False
        stack.depth[rows] += 1
        queries: Tensor = self.decoder.first_query(left)
        return queries

    def _close(self, stack: _Stack, rows: Tensor, subtrees: Tensor, queries: Tensor) -> None:
        """Merge each finished subtree upwards until it is a left child, and query its sibling."""
        while len(rows):
            is_inner = stack.depth[rows] > 0
            rows, subtrees = rows[is_inner], subtrees[is_inner]
            is_right = stack.has_left[rows, stack.depth[rows] - 1]
            lefts, left_subtrees = rows[~is_right], subtrees[~is_right]
            top = (lefts, stack.depth[lefts] - 1)
            queries[lefts] = self.decoder.right_query(left_subtrees, stack.vectors[top])
            stack.vectors[top], stack.has_left[top] = left_subtrees, True
            rows = rows[is_right]
            stack.depth[rows] -= 1
            top = (rows, stack.depth[rows])
            operators = self.decoder.operators(stack.operators[top])
            subtrees = self.decoder.merge(operators, stack.vectors[top], subtrees[is_right])
