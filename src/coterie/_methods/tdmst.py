"""TDMST: cut the spanning tree at a threshold that each subtree sets for itself."""

from typing import Any, NamedTuple

import numpy as np

from coterie._methods.rooted_tree import find_centroid, list_piece, root_tree
from coterie._runtime import inline, interruptibly, kernel

NEITHER, ONE_WAY, MUTUAL = 0, 1, 2  # for how many of its ends an edge is a nearest-neighbour edge

_LONGER = 1 + 1e-9
_IN_HAND = -1.0  # in place of a threshold: the edge is in the part that is being cut
_TRUSTED_VARIANCE = 1e-3  # once subtraction has left less than this share, the sums are taken afresh


class TreeCut(NamedTuple):
    """The piece of each point, and for each edge its class, whether it was cut, and its last threshold."""

    pieces: np.ndarray
    classes: np.ndarray
    cut: np.ndarray
    thresholds: np.ndarray


def cut_tree(lengths: np.ndarray, edges: np.ndarray, rho: float) -> TreeCut:
    """Cut a spanning tree until no piece has an edge to give up, in O(n log n) for any number of rounds."""
    n = len(lengths) + 1
    tree = root_tree(edges)
    length = np.append(lengths, np.inf)[tree.edge]
    kind = np.zeros(n, dtype=np.uint8)
    _classify(tree.parent, length, np.full(n, np.inf), kind)

    cut, threshold, top = np.zeros(n, dtype=np.bool_), np.zeros(n), np.zeros(n, dtype=np.uint32)
    scratch = np.zeros((5, n), dtype=np.uint32)
    interruptibly(n, _cut_all, tree.parent, tree.end, length, kind, float(rho), cut, threshold, top, scratch)

    node_of_edge = np.empty(n, dtype=np.intp)
    node_of_edge[tree.edge] = np.arange(n)
    nodes = node_of_edge[:-1]
    return TreeCut(top[tree.node].astype(np.intp), kind[nodes], cut[nodes], threshold[nodes])


@kernel(allocates=False)
def _classify(parent: np.ndarray, length: np.ndarray, shortest: np.ndarray, kind: np.ndarray) -> None:
    for v in range(1, len(parent)):
        shortest[v] = length[v]
        shortest[parent[v]] = min(shortest[parent[v]], length[v])
    for v in range(1, len(parent)):
        kind[v] = int(length[v] == shortest[v]) + int(length[v] == shortest[parent[v]])


@kernel(allocates=False)
def _cut_all(
    parent: np.ndarray,
    end: np.ndarray,
    length: np.ndarray,
    kind: np.ndarray,
    rho: float,
    cut: np.ndarray,
    threshold: np.ndarray,
    top_of: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Take pieces, each named by its top node, off a stack, and cut each round by round.

    After a round, the part that holds the piece's centroid stays in hand with its heaps and running sums, and the
    other parts go on the stack. They are at most half as large, so no edge is stacked more than log n times.
    """
    stack, members, size, neither, one_way = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    n_stacked = 1
    while n_stacked:
        n_stacked -= 1
        top = np.int64(stack[n_stacked])
        count = list_piece(top, end, cut, members)
        unit, center, total, squares = _moments(length, members, count)
        least_trusted = _TRUSTED_VARIANCE * squares
        centroid = find_centroid(top, members, count, parent, size)
        n_neither = _fill_heap(neither, NEITHER, members, count, kind, length, threshold)
        n_one_way = _fill_heap(one_way, ONE_WAY, members, count, kind, length, threshold)
        while True:
            limit = unit * (center + total / count + rho * np.sqrt(max(squares / count - (total / count) ** 2, 0.0)))
            first_part = n_stacked
            n_neither, n_stacked = _cut_longer(neither, n_neither, limit, length, cut, threshold, stack, n_stacked)
            if n_stacked == first_part:
                n_one_way, n_stacked = _cut_longer(one_way, n_one_way, limit, length, cut, threshold, stack, n_stacked)
            if n_stacked == first_part:
                top_of[top] = top
                for i in range(list_piece(top, end, cut, members)):
                    top_of[members[i]], threshold[members[i]] = top, limit
                break
            for part in range(first_part, n_stacked):
                v = np.int64(stack[part])
                deviation = length[v] / unit - center
                count, total, squares = count - 1, total - deviation, squares - deviation**2
                if top < v <= centroid < end[v]:
                    stack[part], top = top, v
            for part in range(first_part, n_stacked):
                for i in range(list_piece(np.int64(stack[part]), end, cut, members)):
                    threshold[members[i]] = limit
                    deviation = length[members[i]] / unit - center
                    count, total, squares = count - 1, total - deviation, squares - deviation**2
            if count == 0 or squares - total**2 / count < least_trusted:
                stack[n_stacked] = top
                n_stacked += 1
                break


@inline
def _moments(length: np.ndarray, members: np.ndarray, count: int) -> tuple[float, float, float, float]:
    """Return the longest length, and in that unit the mean, the sum of the deviations and of their squares."""
    unit = center = total = squares = 0.0
    for i in range(count):
        unit = max(unit, length[members[i]])
        center += length[members[i]]
    unit = unit if unit > 0 else 1.0
    center = center / unit / count
    for i in range(count):
        deviation = length[members[i]] / unit - center
        total, squares = total + deviation, squares + deviation**2
    return unit, center, total, squares


@inline
def _fill_heap(
    heap: np.ndarray,
    wanted: int,
    members: np.ndarray,
    count: int,
    kind: np.ndarray,
    length: np.ndarray,
    threshold: np.ndarray,
) -> int:
    """Heap the members of one class, longest first, and mark them as in hand. Return how many."""
    heap_size = 0
    for i in range(count):
        threshold[members[i]] = _IN_HAND
        heap[heap_size] = members[i]
        heap_size += int(kind[members[i]] == wanted)
    for slot in range(heap_size // 2 - 1, -1, -1):
        _sift_down(heap, heap_size, slot, length)
    return heap_size


@inline
def _cut_longer(
    heap: np.ndarray,
    heap_size: int,
    limit: float,
    length: np.ndarray,
    cut: np.ndarray,
    threshold: np.ndarray,
    stack: np.ndarray,
    n_stacked: int,
) -> tuple[int, int]:
    """Cut and stack the edges in hand that are longer than ``limit``. Return the sizes of the heap and stack."""
    while heap_size and length[heap[0]] > limit * _LONGER:
        v = heap[0]
        heap_size -= 1
        heap[0] = heap[heap_size]
        _sift_down(heap, heap_size, np.int64(0), length)
        if threshold[v] == _IN_HAND:
            cut[v], threshold[v], stack[n_stacked] = True, limit, v
            n_stacked += 1
    return heap_size, n_stacked


@inline
def _sift_down(heap: np.ndarray, heap_size: int, slot: Any, length: np.ndarray) -> None:
    v = heap[slot]
    while 2 * slot + 1 < heap_size:
        child = 2 * slot + 1
        child += int(length[heap[min(child + 1, heap_size - 1)]] > length[heap[child]])
        if length[heap[child]] <= length[v]:
            break
        heap[slot], slot = heap[child], child
    heap[slot] = v
