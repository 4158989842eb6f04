"""Finds the nearest open anchor in Manhattan distance when too many have a key within beta to try them all.

The tree is laid out in advance over every row that may become an anchor, so the order in which anchors open cannot
unbalance it. Node 1 is the root, node v has children 2v and 2v + 1, and a box covers only the open anchors under it.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from coterie._runtime import inline, kernel

_LEAF_SIZE = 16


class AnchorTree(NamedTuple):
    """Rows are named by their place in the sorted order."""

    leaf_of: np.ndarray  # row -> node
    boxes: np.ndarray  # (node, low or high, axis)
    latest: np.ndarray  # node -> the last anchor opened in that leaf, or -1
    previous: np.ndarray  # anchor -> the one opened before it in the same leaf, or -1


NO_TREE = AnchorTree(np.empty(0, np.int32), np.empty((0, 2, 0)), np.empty(0, np.int32), np.empty(0, np.int32))


def build_tree(rows: np.ndarray, anchors: np.ndarray) -> AnchorTree:
    """Lay a tree out over ``rows``, and open those whose places are in ``anchors``."""
    edges = np.array([0, len(rows)])
    while len(rows) > _LEAF_SIZE * (len(edges) - 1):
        edges = np.insert(edges, np.arange(1, len(edges)), (edges[:-1] + edges[1:]) // 2)
    n_leaves = len(edges) - 1
    leaf_of = np.empty(len(rows), dtype=np.int32)
    leaf_of[KDTree(rows, _LEAF_SIZE).indices] = np.repeat(np.arange(n_leaves, 2 * n_leaves), np.diff(edges))
    boxes = np.empty((2 * n_leaves, 2, rows.shape[1]))
    boxes[:, 0], boxes[:, 1] = np.inf, -np.inf
    tree = AnchorTree(leaf_of, boxes, np.full(2 * n_leaves, -1, np.int32), np.empty(len(rows), np.int32))
    _open_all(tree, rows, anchors)
    return tree


@kernel(allocates=False)
def _open_all(tree: AnchorTree, rows: np.ndarray, anchors: np.ndarray) -> None:
    for anchor in range(len(anchors)):
        open_anchor(tree, rows, anchors[anchor], anchor)


@inline
def open_anchor(tree: AnchorTree, rows: np.ndarray, row: int, anchor: int) -> None:
    """Enter ``rows[row]`` as anchor number ``anchor``."""
    node = np.int64(tree.leaf_of[row])
    tree.previous[anchor], tree.latest[node] = tree.latest[node], anchor
    while node:
        for axis in range(rows.shape[1]):
            tree.boxes[node, 0, axis] = min(tree.boxes[node, 0, axis], rows[row, axis])
            tree.boxes[node, 1, axis] = max(tree.boxes[node, 1, axis], rows[row, axis])
        node >>= 1


@inline
def search_tree(tree: AnchorTree, anchors: np.ndarray, n_open: int, rows: np.ndarray, row: int, beta: float) -> int:
    """Return the earliest of the nearest anchors within beta among the first ``n_open``, or -1."""
    best, nearest, node = beta, -1, 1
    while node:
        bound = 0.0
        for axis in range(rows.shape[1]):
            bound += max(tree.boxes[node, 0, axis] - rows[row, axis], rows[row, axis] - tree.boxes[node, 1, axis], 0.0)
        if bound <= best:
            if 2 * node < len(tree.boxes):
                node *= 2
                continue
            anchor = tree.latest[node]
            while anchor >= 0:
                distance = manhattan(rows, row, anchors, anchor)
                if anchor < n_open and (distance < best or (distance == best and anchor < nearest)):
                    best, nearest = distance, anchor
                anchor = tree.previous[anchor]
        while node & 1:
            node >>= 1
        node += int(node > 0)
    return nearest


@inline
def manhattan(rows: np.ndarray, row: int, anchors: np.ndarray, anchor: int) -> float:
    distance = 0.0
    for axis in range(rows.shape[1]):
        distance += abs(rows[row, axis] - anchors[anchor, axis])
    return distance
