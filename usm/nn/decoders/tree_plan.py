"""Lays a batch of known trees out flat, so that the tree decoder can run level by level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_SYMBOL, _DEPTH, _HEIGHT, _RIGHT, _SHORTEST = range(5)


@dataclass(frozen=True)
class TreePlan:
    """Nodes are numbered tree after tree, in prefix order: a node's left child is the next one."""

    tree: Tensor  # [nodes] the tree that each belongs to
    symbol: Tensor  # [nodes]
    right: Tensor  # [nodes] an operator's right child
    shortest: Tensor  # [nodes] the least length of a tree that has an operator here
    roots: Tensor
    leaves: Tensor
    merges: list[Tensor]  # by height, the operators that lie within some left subtree
    operators: list[Tensor]  # by depth


def plan_trees(trees: Sequence[tuple[int, ...]], first_leaf: int, device: torch.device) -> TreePlan:
    """Each tree is its symbols in prefix order, where those below `first_leaf` are operators."""
    sizes = [len(tree) for tree in trees]
    nodes = np.concatenate([_describe(tree, first_leaf) for tree in trees])
    roots = np.cumsum([0, *sizes[:-1]])
    is_operator = nodes[:, _SYMBOL] < first_leaf
    depth, height = nodes[:, _DEPTH], nodes[:, _HEIGHT]

    def tensor(array: NDArray[np.integer]) -> Tensor:
        return torch.as_tensor(array, dtype=torch.long, device=device)

    return TreePlan(
        tree=tensor(np.repeat(np.arange(len(trees)), sizes)),
        symbol=tensor(nodes[:, _SYMBOL]),
        right=tensor(nodes[:, _RIGHT] + np.repeat(roots, sizes)),
        shortest=tensor(nodes[:, _SHORTEST]),
        roots=tensor(roots),
        leaves=tensor(np.flatnonzero(~is_operator)),
        merges=[tensor(np.flatnonzero(height == each)) for each in range(1, height.max() + 1)],
        operators=[
            tensor(np.flatnonzero(is_operator & (depth == each))) for each in range(depth.max())
        ],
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
