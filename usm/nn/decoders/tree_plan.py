"""Lays a batch of known trees out flat, so that the tree decoder can run level by level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_SYMBOL, _DEPTH, _HEIGHT, _RIGHT, _SHORTEST = range(5)


Indices = NDArray[np.int64]


class Owners(NamedTuple):
    """The problems that some nodes belong to, and a grid of the nodes with a line for each problem.

    One batched product over the grid spares copying a problem's words for each of its nodes.
    """

    rows: Tensor  # [nodes] in the encoding
    lines: Tensor | None  # [lines] their rows in the encoding, or None if the grid has them all
    cells: Tensor  # [nodes] in the flattened grid
    width: int

    @classmethod
    def of(cls, rows: Indices, problem_count: int, device: torch.device) -> "Owners":
        counts, order = np.bincount(rows, minlength=problem_count), np.argsort(rows, kind="stable")
        columns = np.empty_like(rows)
        columns[order] = np.arange(len(rows)) - (counts.cumsum() - counts)[rows[order]]
        used, width = np.flatnonzero(counts), int(counts.max())
        is_sparse = 3 * len(used) < 2 * problem_count
        cells = (np.searchsorted(used, rows) if is_sparse else rows) * width + columns
        lines = as_tensor(used, device) if is_sparse else None
        return cls(as_tensor(rows, device), lines, as_tensor(cells, device), width)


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


def as_tensor(array: NDArray[np.integer], device: torch.device) -> Tensor:
    return torch.as_tensor(array, dtype=torch.long, device=device)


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
    tensor = partial(as_tensor, device=device)

    def level(operators: Indices) -> Level:
        children = np.concatenate([operators + 1, right[operators]])
        return Level(
            tensor(operators), tensor(children), Owners.of(owner[children], problem_count, device)
        )

    return TreePlan(
        tree=tensor(np.repeat(np.arange(len(trees)), sizes)),
        owner=tensor(owner),
        symbol=tensor(nodes[:, _SYMBOL]),
        right=tensor(right),
        shortest=tensor(nodes[:, _SHORTEST]),
        roots=tensor(roots),
        root_owners=Owners.of(owners, problem_count, device),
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
