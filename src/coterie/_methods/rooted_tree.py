"""A tree with its nodes numbered in preorder, so that every subtree is a range of numbers."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, interruptibly, kernel


class RootedTree(NamedTuple):
    """Node 0 is the root. Any other node also stands for the edge to its parent."""

    parent: np.ndarray
    end: np.ndarray  # the subtree of v is range(v, end[v])
    edge: np.ndarray  # node -> row of the edge list; one past the last for the root
    node: np.ndarray  # point -> node


def root_tree(edges: np.ndarray) -> RootedTree:
    """Root the tree with these edges, in linear time."""
    n = len(edges) + 1
    parent, end, edge, node, peeled = np.zeros((5, n), dtype=np.uint32)
    end[0], edge[0] = n, n - 1
    state = np.zeros((n, 4), dtype=np.uint32)
    interruptibly(n, _number, edges.astype(np.uint32, order="C"), state, peeled, parent, end, edge, node)
    return RootedTree(parent, end, edge, node)


_DEGREE, _NEIGHBOR, _EDGE, _DESCENDANTS = range(4)


@kernel(allocates=False)
def _number(
    edges: np.ndarray,
    state: np.ndarray,
    peeled: np.ndarray,
    parent: np.ndarray,
    end: np.ndarray,
    edge: np.ndarray,
    node: np.ndarray,
) -> None:
    """Peel leaves off, towards point 0. The XOR of a leaf's neighbours is its parent: no adjacency lists."""
    for e in range(len(edges)):
        for side in range(2):
            point = edges[e, side]
            state[point, _DEGREE] += 1
            state[point, _NEIGHBOR] ^= edges[e, 1 - side]
            state[point, _EDGE] ^= e
    n_peeled = 0
    for start in range(1, len(state)):
        point = np.uint32(start)
        while point != 0 and state[point, _DEGREE] == 1:
            above = state[point, _NEIGHBOR]
            node[point] = state[above, _DESCENDANTS] + 1  # for now, relative to the parent
            state[point, _DEGREE] = 0
            state[above, _DEGREE] -= 1
            state[above, _NEIGHBOR] ^= point
            state[above, _EDGE] ^= state[point, _EDGE]
            state[above, _DESCENDANTS] += state[point, _DESCENDANTS] + 1
            peeled[n_peeled] = point
            n_peeled += 1
            point = above
    for i in range(n_peeled - 1, -1, -1):
        point = peeled[i]
        node_above = node[state[point, _NEIGHBOR]]
        node[point] += node_above
        v = node[point]
        parent[v], end[v], edge[v] = node_above, v + state[point, _DESCENDANTS] + 1, state[point, _EDGE]


@inline
def list_piece(top: int, end: np.ndarray, cut: np.ndarray, members: np.ndarray) -> int:
    """Write the nodes that hang from ``top`` by uncut edges into ``members``, in order. Return how many."""
    count, v = 0, top + 1
    while v < end[top]:
        if cut[v]:
            v = np.int64(end[v])  # type: ignore[assignment]
        else:
            members[count] = v
            count += 1
            v += 1
    return count


@inline
def find_centroid(top: int, members: np.ndarray, count: int, parent: np.ndarray, size: np.ndarray) -> int:
    """Return a node of the piece such that any part cut off from it is at most half of the piece."""
    for i in range(count):
        size[members[i]] = 1
    for i in range(count - 1, -1, -1):
        v = members[i]
        if 2 * size[v] > count + 1:
            return np.int64(v)  # type: ignore[return-value]
        size[parent[v]] += size[v]
    return top
