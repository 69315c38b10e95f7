"""Lays a batch of known trees out flat, so that the tree decoder can run level by level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from usm.nn.beam import Indices
from usm.nn.decoders.tree_search import Owners

_SYMBOL, _DEPTH, _HEIGHT, _RIGHT, _SHORTEST = range(5)


class Level(NamedTuple):
    """The operators at one depth, and their left children followed by their right ones."""

    operators: Tensor
    children: Tensor
    owners: Owners  # the children's


@dataclass(frozen=True)
class TreePlan:
    """Nodes are numbered tree after tree, in prefix order: a node's left child is the next one."""

    tree: Tensor  # [nodes] the node's tree
    owner: Tensor  # [nodes] that tree's problem
    symbol: Tensor  # [nodes]
    right: Tensor  # [nodes] an operator's right child
    shortest: Tensor  # [nodes] the least length of a tree that has an operator here
    roots: Tensor
    root_owners: Owners
    leaves: Tensor
    merges: list[Tensor]  # by height, the operators that lie within some left subtree
    levels: list[Level]


def plan_trees(
    trees: Sequence[tuple[int, ...]],
    owners: Indices,
    problem_count: int,
    first_leaf: int,
    device: torch.device,
) -> TreePlan:
    """Each tree is its symbols in prefix order, where those below `first_leaf` are operators."""
    sizes = [len(tree) for tree in trees]
    nodes = np.concatenate([_describe(tree, first_leaf) for tree in trees])
    roots = np.cumsum([0, *sizes[:-1]])
    is_operator = nodes[:, _SYMBOL] < first_leaf
    depth, height = nodes[:, _DEPTH], nodes[:, _HEIGHT]
    owner, right = np.repeat(owners, sizes), nodes[:, _RIGHT] + np.repeat(roots, sizes)
    tensor = partial(torch.as_tensor, dtype=torch.long, device=device)

    def owned_by(rows: Indices) -> Owners:
        return Owners(*map(tensor, Owners.of(rows, problem_count)))

    def level(operators: Indices) -> Level:
        children = np.concatenate([operators + 1, right[operators]])
        return Level(tensor(operators), tensor(children), owned_by(owner[children]))

    return TreePlan(
        tree=tensor(np.repeat(np.arange(len(trees)), sizes)),
        owner=tensor(owner),
        symbol=tensor(nodes[:, _SYMBOL]),
        right=tensor(right),
        shortest=tensor(nodes[:, _SHORTEST]),
        roots=tensor(roots),
        root_owners=owned_by(owners),
        leaves=tensor(np.flatnonzero(~is_operator)),
        merges=[tensor(np.flatnonzero(height == at)) for at in range(1, height.max() + 1)],
        levels=[level(np.flatnonzero(is_operator & (depth == at))) for at in range(depth.max())],
    )


@lru_cache(maxsize=65_536)
def _describe(tree: tuple[int, ...], first_leaf: int) -> NDArray[np.int64]:
    """Return a row for each node. Height is 0 where no right sibling will read the subtree."""
    nodes = np.zeros((len(tree), 5), dtype=np.int64)

    def visit(node: int, depth: int, waiting: int) -> tuple[int, int]:
        """`waiting` counts the right siblings still to come. Return the end and the height."""
        end, right, height = node + 1, 0, 0
        if tree[node] < first_leaf:
            right, left_height = visit(node + 1, depth + 1, waiting + 1)
            end, right_height = visit(right, depth + 1, waiting)
            height = 1 + max(left_height, right_height)
        nodes[node] = tree[node], depth, height if waiting else 0, right, node + 3 + waiting
        return end, height

    visit(0, 0, 0)
    return nodes
