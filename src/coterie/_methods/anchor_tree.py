"""Finds the nearest anchor in Manhattan distance, for a lane of rows at a time.

Each lane adds its columns from left to right, so the distances are those of a plain loop, to the bit.
"""

from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, kernel, map_chunks
from coterie.geometry._homes import by_place, find_homes
from coterie.geometry._lanes import WIDE, aligned_lanes, fill, first_lanes, load, maximum, store, where
from coterie.geometry._splitting import CHILD, HIGH, LOW, START, STOP
from coterie.geometry._tree import build_tree

# What each row holds while it searches: the distance to beat, the anchor at that distance or -1, and the number of
# anchors that it may choose from. A lane of rows has these, and then its coordinates.
BEST, NEAREST, N_OPEN, COORDINATES = range(4)


class AnchorTree(NamedTuple):
    """A k-d tree of the anchors from number `first` to `stop`."""

    first: int
    stop: int
    points: np.ndarray
    numbers: np.ndarray  # Each point's anchor.
    nodes: np.ndarray
    boxes: np.ndarray
    depth: int


def anchor_tree(anchors: np.ndarray, first: int, stop: int, n_jobs: int | None) -> AnchorTree:
    tree, places = build_tree(anchors[first:stop], 1.0, n_jobs)
    numbers = np.empty(len(tree.points))
    numbers[places] = np.arange(first, stop)
    return AnchorTree(first, stop, tree.points, numbers, tree.nodes, tree.boxes, tree.depth)


def new_searches(n_rows: int, beta: float, n_open: np.ndarray | float = np.inf) -> np.ndarray:
    searches = np.empty((COORDINATES, n_rows))
    searches[BEST], searches[NEAREST], searches[N_OPEN] = beta, -1, n_open
    return searches


def new_lane(n_columns: int) -> np.ndarray:
    return aligned_lanes(COORDINATES + n_columns, 0.0)


def search_trees(trees: list[AnchorTree], rows: np.ndarray, searches: np.ndarray, n_jobs: int | None) -> None:
    """Offer each row the anchors of these trees, of which the first is the largest."""
    nodes, boxes = trees[0].nodes, trees[0].boxes
    _, order = by_place(nodes[find_homes(nodes, boxes, rows).leaves, START], np.arange(len(rows)))

    def search(start: int, stop: int) -> None:
        lane = new_lane(rows.shape[1])
        for tree in trees:
            _search(tree, rows, order[start:stop], searches, lane, np.empty(tree.depth + 2, np.int64))

    # Where nothing is pruned, a chunk takes about a nanosecond for each lane, anchor and column.
    n_lanes = max(max(256, 10**6 // len(trees[0].points)) // rows.shape[1], 1)
    map_chunks(search, len(rows), n_jobs, n_lanes * WIDE)


@kernel(allocates=False)
def _search(
    tree: AnchorTree, rows: np.ndarray, order: np.ndarray, searches: np.ndarray, lane: np.ndarray, stack: np.ndarray
) -> None:
    _, _, points, numbers, nodes, boxes, _ = tree
    for first in range(0, len(order), WIDE):
        count = min(WIDE, len(order) - first)
        for at in range(count):
            enter(lane, at, rows, order[first + at], searches, order[first + at])
        stack[0], height = 0, 1
        while height:
            height -= 1
            node, gaps = np.uint64(stack[height]), fill(0.0)
            for axis in range(rows.shape[1]):
                values = load(lane, (COORDINATES + axis, 0))
                gaps = gaps + maximum(maximum(boxes[node, axis, LOW] - values, values - boxes[node, axis, HIGH]), 0.0)
            near = (gaps <= load(lane, (BEST, 0))) & first_lanes(count)
            if near and nodes[node, CHILD]:
                stack[height], stack[height + 1] = nodes[node, CHILD] + 1, nodes[node, CHILD]
                height += 2
            elif near:
                for point in range(nodes[node, START], nodes[node, STOP]):
                    offer(lane, near, points, np.int64(point), numbers[point])
        for at in range(count):
            searches[BEST, order[first + at]], searches[NEAREST, order[first + at]] = lane[BEST, at], lane[NEAREST, at]


@inline
def enter(lane: np.ndarray, at: int, rows: np.ndarray, row: int, searches: np.ndarray, search: int) -> None:
    """Put a row and its search in place `at` of the lane."""
    for field in range(COORDINATES):
        lane[field, np.uint64(at)] = searches[field, np.uint64(search)]
    for axis in range(rows.shape[1]):
        lane[np.uint64(COORDINATES + axis), np.uint64(at)] = rows[np.uint64(row), axis]


@inline
def offer(lane: np.ndarray, active: int, points: np.ndarray, point: int, number: float) -> None:
    """Give an anchor to the `active` rows for which it is the nearest so far, or as near and earlier."""
    best, distances = load(lane, (BEST, 0)), fill(0.0)
    for axis in range(points.shape[1]):
        distances = distances + abs(load(lane, (COORDINATES + axis, 0)) - points[np.uint64(point), axis])
        if axis & 15 == 15 and not (distances <= best) & active:
            return
    won = (distances <= best) & active
    if won:
        nearest = load(lane, (NEAREST, 0))
        won &= ((distances < best) | (nearest > number)) & (load(lane, (N_OPEN, 0)) > number)
        store(lane, (BEST, 0), where(won, distances, best))
        store(lane, (NEAREST, 0), where(won, number, nearest))
