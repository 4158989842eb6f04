"""Nearest neighbours in the tree: one traversal for a whole lane of nearby queries."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import kernel
from coterie.geometry._lanes import NARROW, fill, fill_narrow, first_lanes, load, lowest_bit, store
from coterie.geometry._scale import squared_limit
from coterie.geometry._shortlist import DISTANCE, POINT, insert
from coterie.geometry._splitting import CHILD, START, STOP
from coterie.geometry._tree import Tree, children, squared_distances, squared_gaps


class Neighbors(NamedTuple):
    distances: np.ndarray
    indices: np.ndarray
    complete: np.ndarray  # Whether every point that is not listed is strictly farther than the last that is.


def empty_neighbors(n_queries: int, k: int) -> Neighbors:
    return Neighbors(np.empty((n_queries, k)), np.empty((n_queries, k), np.int32), np.zeros(n_queries, bool))


@kernel(allocates=False)
def find_neighbors(
    tree: Tree,
    queries: np.ndarray,
    borders: np.ndarray,
    own_points: bool,
    found: Neighbors,
    lists: np.ndarray,
    scratch: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Fill in `found` for each run of queries between `borders`. With `own_points`, query i is point i."""
    points, columns, nodes, boxes, _, scale, _ = tree
    distances, indices, complete = found
    k, unit = distances.shape[1], 1 / scale
    limits, squares = scratch[0], scratch[1]
    for run in range(len(borders) - 1):
        first, count = borders[run], borders[run + 1] - borders[run]
        store(limits, 0, fill(np.inf))
        for lane in range(count):
            for at in range(lists.shape[2] // NARROW):
                store(lists, (lane, DISTANCE, at * NARROW), fill_narrow(np.inf))
        stack[0], height = 0, 1
        while height:
            height -= 1
            node = np.uint64(stack[height])
            near = (squared_gaps(boxes, node, queries, first) <= load(limits, 0)) & first_lanes(count)
            if near and nodes[node, CHILD]:
                stack[height + 1], stack[height] = children(nodes, boxes, node, queries, first + lowest_bit(near))
                height += 2
                continue
            start = np.int64(nodes[node, START])
            present = first_lanes(nodes[node, STOP] - start)
            while near:
                lane = lowest_bit(near)
                near &= near - 1
                lane_squares = squared_distances(columns, start, queries, first + lane)
                hits = (lane_squares <= limits[lane]) & present
                if own_points and start == first:
                    hits &= ~(1 << lane)
                if hits:
                    store(squares, 0, lane_squares)
                    while hits:
                        hit = lowest_bit(hits)
                        hits &= hits - 1
                        insert(lists, lane, np.sqrt(squares[hit]) * unit, start + hit, points)
                    limits[lane] = squared_limit(lists[lane, DISTANCE, k - 1], scale)
        for lane in range(count):
            query = np.uint64(first + lane)
            for at in range(k):
                distances[query, at], indices[query, at] = lists[lane, DISTANCE, at], lists[lane, POINT, at]
            complete[query] = lists[lane, DISTANCE, k] > lists[lane, DISTANCE, k - 1]


@kernel(allocates=False)
def locate(nodes: np.ndarray, boxes: np.ndarray, queries: np.ndarray, start: int, stop: int, homes: np.ndarray) -> None:
    """For each query, the first point of the leaf that it falls in, in the high bits, and its own number in the low."""
    for query in range(start, stop):
        node = np.uint64(0)
        while nodes[node, CHILD]:
            node = np.uint64(children(nodes, boxes, node, queries, query)[0])
        homes[query] = np.int64(nodes[node, START]) << 32 | query
