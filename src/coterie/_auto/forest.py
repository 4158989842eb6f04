"""Joining the nodes of a tree, edge by edge."""

import numpy as np

from coterie._runtime import inline, interruptibly, kernel


@inline
def root_of(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


def join_small(edges: np.ndarray, sizes: np.ndarray, least: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join along `edges`, in order, unless both sides have already reached the size `least` (one, or one a node).

    Returns each node's group, numbered by first member, and a mask of the edges that were left standing.
    """
    groups, standing = np.empty(len(sizes), np.int32), np.empty(len(edges), np.bool_)
    parents = np.arange(len(sizes), dtype=np.int32)
    edges = np.ascontiguousarray(edges, np.int32)
    interruptibly(len(edges), _join_small, edges, sizes / least, parents, groups, standing)
    return groups, standing


def components(edges: np.ndarray, n_nodes: int) -> np.ndarray:
    """Each node's connected part, numbered by first member."""
    return join_small(edges, np.zeros(n_nodes), 1.0)[0]


def merge_order(edges: np.ndarray) -> np.ndarray:
    """The two branches that each edge of a tree joins. As in SciPy, edge i makes branch ``len(edges) + 1 + i``."""
    branches = np.empty((len(edges), 2), np.int32)
    _merge_order(np.ascontiguousarray(edges, np.int32), np.arange(2 * len(edges) + 1, dtype=np.int32), branches)
    return branches


def branch_sums(branches: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Extend `values`, a row for each node, with their sums over each branch."""
    sums = np.concatenate((values, np.empty((len(branches), values.shape[1]))))
    _add_up(branches, sums)
    return sums


@kernel(allocates=False)
def _join_small(
    edges: np.ndarray, filled: np.ndarray, parents: np.ndarray, groups: np.ndarray, standing: np.ndarray
) -> None:
    for edge in range(len(edges)):
        a, b = root_of(parents, edges[edge, 0]), root_of(parents, edges[edge, 1])
        standing[edge] = a != b and min(filled[a], filled[b]) > 1 - 1e-9
        if a != b and not standing[edge]:
            parents[max(a, b)] = min(a, b)
            filled[min(a, b)] = filled[a] + filled[b]
    n_groups = 0
    for node in range(len(parents)):
        groups[node] = n_groups if parents[node] == node else groups[parents[node]]
        n_groups += parents[node] == node


@kernel(allocates=False)
def _merge_order(edges: np.ndarray, parents: np.ndarray, branches: np.ndarray) -> None:
    for edge in range(len(edges)):
        for side in range(2):
            branches[edge, side] = root_of(parents, edges[edge, side])
            parents[branches[edge, side]] = len(edges) + 1 + edge


@kernel(allocates=False)
def _add_up(branches: np.ndarray, sums: np.ndarray) -> None:
    for edge in range(len(branches)):
        for column in range(sums.shape[1]):
            sums[len(branches) + 1 + edge, column] = sums[branches[edge, 0], column] + sums[branches[edge, 1], column]
