"""The goal-driven tree decoder of Xie and Sun (2019)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.notation import Tokens
from usm.nn.decoders.tree_plan import TreePlan, plan_trees
from usm.nn.decoders.tree_search import Memory, Owners, TreeSearch
from usm.nn.encoder_decoder import ExportableDecoder, Functions
from usm.nn.encoders.words import Encoding
from usm.nn.layers import AdditiveScore, DotScore, Dropout, Gate, is_exporting
from usm.nn.vocabulary import Vocabulary


class TreeDecoder(ExportableDecoder):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary, hidden: int) -> None:
        super().__init__()
        embedding, dropout = settings.embedding_size, settings.dropout
        self.searcher = searcher = TreeSearch(settings, vocabulary)
        self.symbols, self.first_leaf = searcher.symbols, searcher.first_leaf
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

    def functions(self) -> Functions:
        return {
            "start": self._start,
            "predict": self._next,
            "open": self._open,
            "close": self._close,
        }

    def _start(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Return the roots' queries, and the part of the `Memory` that the encoding lacks."""
        encoding = Encoding(*tensors)
        return self.first_query(encoding.summary), *self._remember(encoding)[2:]

    def _next(self, queries: Tensor, shortest: Tensor, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the next nodes' features and log-probabilities."""
        count = len(Memory._fields)
        memory, owners = Memory(*tensors[:count]), Owners(*tensors[count:])
        features = self.attend(memory, owners, queries)
        return features, self.predict(memory, owners.rows, features, shortest)

    def _open(self, features: Tensor, operators: Tensor) -> tuple[Tensor, Tensor]:
        """Return the left children's queries, and the right children's goals."""
        left, right = self.split(features, operators)
        return self.first_query(left), right

    def _close(
        self, siblings: Tensor, goals: Tensor, operators: Tensor, left: Tensor, right: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the queries of some right children, and the vectors of some finished subtrees."""
        return self.right_query(siblings, goals), self.merge(self.operators(operators), left, right)

    def attend(self, memory: Memory, owners: Owners, queries: Tensor) -> Tensor:
        """queries [nodes, hidden] -> [query; context]: [nodes, 2 hidden]."""
        states, mask = memory.states, memory.mask
        if is_exporting() or len(owners.lines) < len(states):
            states = states.index_select(0, owners.lines)
        in_grid = partial(nn.functional.embedding, owners.grid)
        if isinstance(self.attention, DotScore):
            # q . (W s) is (q W) . s, and there are far fewer nodes than words.
            probes = self.attention.query(queries) @ self.attention.keys.weight
            scores = in_grid(probes / self.attention.keys.in_features**0.5).bmm(
                states.transpose(1, 2)
            )
            weights = scores.masked_fill(~mask[owners.lines].unsqueeze(1), -torch.inf).softmax(-1)
        else:
            keys = memory.word_keys.index_select(0, owners.rows)
            weights = in_grid(self.attention(queries, keys, mask[owners.rows]).softmax(dim=-1))
        context = weights.bmm(states).flatten(0, 1).index_select(0, owners.cells)
        return torch.cat([queries, context], dim=-1)

    def predict(self, memory: Memory, owners: Tensor, features: Tensor, shortest: Tensor) -> Tensor:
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

    def _remember(self, encoding: Encoding) -> Memory:
        leaves, leaf_mask = encoding.leaves(self.constants)
        leaf_keys = self.leaf_score.keys(self.dropout(leaves))
        is_dot = isinstance(self.attention, DotScore)
        word_keys = leaf_keys[:0] if is_dot else self.attention.keys(encoding.states)
        return Memory(encoding.states, encoding.mask, word_keys, leaves, leaf_keys, leaf_mask)

    def _subtrees(self, memory: Memory, plan: TreePlan) -> Tensor:
        """Return the subtrees' vectors [nodes, hidden], built bottom up. They depend on no goal."""
        places = plan.owner * memory.leaves.shape[1] + plan.symbol - self.first_leaf
        leaves = memory.leaves.flatten(0, 1).index_select(0, places[plan.leaves])
        vectors: Tensor = leaves.new_zeros(len(plan.owner), leaves.shape[1])
        vectors = vectors.index_copy(0, plan.leaves, leaves)
        for nodes in plan.merges:
            left = vectors.index_select(0, nodes + 1)
            right = vectors.index_select(0, plan.right[nodes])
            merged = self.merge(self.operators(plan.symbol[nodes]), left, right)
            vectors = vectors.index_copy(0, nodes, merged)
        return vectors
