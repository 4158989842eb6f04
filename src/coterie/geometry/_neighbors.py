"""Nearest neighbours in the tree: one traversal for a whole lane of nearby queries.

Candidates are ranked by keys: squared distances whose lowest bits are replaced by the point's number. Sorting keys
takes only minima and maxima, for all queries at once and with no branch. A query whose keys are too close to decide
searches again, within the radius that is now known, with exact comparisons.

Among small whole numbers, where nearly all would have to, the lowest bits of a squared distance are zeros. There the
keys hold the points' lexicographic ranks, and decide everything.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, kernel
from coterie.geometry._lanes import (
    NARROW,
    WIDE,
    aligned_lanes,
    count_bits,
    fill,
    fill_narrow,
    first_lanes,
    from_bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    to_bits,
)
from coterie.geometry._scale import squared_limit
from coterie.geometry._shortlist import DISTANCE, POINT, insert, shortlists
from coterie.geometry._sorting import precedes
from coterie.geometry._splitting import CHILD, START, STOP
from coterie.geometry._ties import TIE_ZONE, corner_precedes
from coterie.geometry._tree import Tree, children, squared_distances, squared_gaps

_PATIENCE = 4  # Keys wait to be ranked until one query has this many.
_FEW_QUERIES = 3  # So few leave most lanes idle, and go straight to the exact search.

# The rows of the scratch array. Each has a lane for every query, but for SQUARES, which has a row for every query.
_LIMITS, _SQUARES = 0, 1
_WAITING = _SQUARES + WIDE
_RANKED = _WAITING + WIDE + _PATIENCE


class Neighbors(NamedTuple):
    distances: np.ndarray
    indices: np.ndarray
    complete: np.ndarray  # Whether every point that is not listed is strictly farther than the last that is.


def empty_neighbors(n_queries: int, k: int) -> Neighbors:
    return Neighbors(np.empty((n_queries, k)), np.empty((n_queries, k), np.int32), np.zeros(n_queries, bool))


class Queries(NamedTuple):
    columns: np.ndarray  # As in a tree.
    borders: np.ndarray  # The runs of nearby queries that go down the tree together.
    radii: np.ndarray  # For each query, a distance within which its neighbours are known to lie. May be empty.
    own_points: bool  # Whether query i is point i.
    ranks: np.ndarray = np.empty((2, 0), np.int32)  # If `fit_in_keys`: each point's rank, and each rank's point.

    def runs(self, first: int, last: int) -> Queries:
        return Queries(self.columns, self.borders[first : last + 1], self.radii, self.own_points, self.ranks)


def fit_in_keys(tree: Tree) -> bool:
    """Whether the points are whole numbers whose squared distances leave a key's lowest bits free."""
    points = tree.points
    if not all((some == np.rint(some)).all() for some in (points[:2], points)):
        return False
    return math.hypot(*np.diff(tree.boxes[0]).ravel() / tree.scale) < 2 ** ((52 - len(points).bit_length()) / 2)


def find_neighbors(tree: Tree, queries: Queries, found: Neighbors) -> int:
    """Fill in `found` for each run of queries. Returns the effort: how many lanes of distances were measured."""
    k = found.indices.shape[1]
    scratch, counters = aligned_lanes(_RANKED + k + 1, np.inf), np.zeros((2, WIDE), np.int64)
    key_mask = (1 << len(tree.points).bit_length()) - 1
    stack = np.empty(tree.depth + 2, np.int64)
    return _search(tree, queries, found, key_mask, scratch, counters, shortlists(WIDE, k), stack)


@inline
def _rank_waiting(scratch: np.ndarray, n_waiting: int) -> None:
    """Merge the waiting keys into the best k + 1."""
    for row in range(_WAITING, _WAITING + n_waiting):
        keys = load(scratch, (row, 0))
        store(scratch, (row, 0), fill(np.inf))
        for rank in range(_RANKED, len(scratch)):
            held = load(scratch, (rank, 0))
            store(scratch, (rank, 0), minimum(held, keys))
            keys = maximum(held, keys)


@kernel(allocates=False)
def _search(
    tree: Tree,
    asked: Queries,
    found: Neighbors,
    key_mask: int,
    scratch: np.ndarray,
    counters: np.ndarray,
    lists: np.ndarray,
    stack: np.ndarray,
) -> int:
    points, columns, nodes, boxes, _, scale, _ = tree
    queries, borders, radii, own_points, ranks = asked
    distances, indices, complete = found
    k, unit, effort = distances.shape[1], 1 / scale, 0
    ranked = ranks.shape[1] > 0
    # Keys that differ by more than this share, plus this amount, are in the order of their rounded distances.
    blur, floor = (0.0, 0.0) if ranked else ((key_mask + 16) * 2.0**-51, squared_limit(0.0, scale) + 1e-307)
    for run in range(len(borders) - 1):
        first, count = borders[run], borders[run + 1] - borders[run]
        active, exact = first_lanes(count), count <= _FEW_QUERIES
        store(scratch, (_LIMITS, 0), fill(np.inf))
        for lane in range(count if len(radii) else 0):
            scratch[_LIMITS, lane] = squared_limit(radii[first + lane], scale)
        for rank in range(_RANKED, len(scratch)):
            store(scratch, (rank, 0), fill(np.inf))
        while active:
            stack[0], height, n_waiting = 0, 1, 0
            while height:
                height -= 1
                node = np.uint64(stack[height])
                gaps, limits = squared_gaps(boxes, node, queries, first), load(scratch, (_LIMITS, 0))
                near, tied = (gaps <= limits) & active, 0
                if exact:
                    tied = unchecked = (gaps > limits * TIE_ZONE) & near
                    store(scratch, (_SQUARES, 0), gaps)
                    while unchecked:
                        lane = lowest_bit(unchecked)
                        unchecked &= unchecked - 1
                        beaten = np.sqrt(scratch[_SQUARES, lane]) * unit >= lists[lane, DISTANCE, k]
                        if beaten and not corner_precedes(boxes, node, columns, np.int64(lists[lane, POINT, k])):
                            near ^= 1 << lane
                effort += 1
                if near and nodes[node, CHILD]:
                    query = first + lowest_bit(near)
                    stack[height + 1], stack[height] = children(nodes, boxes, node, queries, query, tied & near & -near)
                    height += 2
                    continue
                start = np.int64(nodes[node, START])
                present, itself, with_hits = first_lanes(nodes[node, STOP] - start), own_points & (start == first), 0
                effort += count_bits(near)
                while near:  # No branch here depends on the distances.
                    lane = lowest_bit(near)
                    near &= near - 1
                    squares = squared_distances(columns, start, queries, first + lane)
                    store(scratch, (_SQUARES + lane, 0), squares)
                    hits = (squares <= scratch[_LIMITS, lane]) & present & ~(itself << lane)
                    counters[0, lane] = hits
                    with_hits |= (hits != 0) << lane
                while with_hits:
                    lane = lowest_bit(with_hits)
                    with_hits &= with_hits - 1
                    hits, waiting = counters[0, lane], counters[1, lane]
                    while hits:
                        hit = lowest_bit(hits)
                        hits &= hits - 1
                        square = scratch[_SQUARES + lane, hit]
                        if exact:
                            distance = np.sqrt(square) * unit
                            # On a grid most hits tie with a list that is already full of their equals.
                            if distance < lists[lane, DISTANCE, k] or (
                                distance == lists[lane, DISTANCE, k - 1]
                                and precedes(points, start + hit, np.int64(lists[lane, POINT, k - 1]))
                            ):
                                insert(lists, lane, distance, start + hit, points)
                        else:
                            name = ranks[0, np.uint64(start + hit)] if ranked else start + hit
                            key = from_bits(to_bits(square) & ~key_mask | name)
                            scratch[np.uint64(_WAITING + waiting), lane] = key
                            waiting += 1
                    counters[1, lane], n_waiting = waiting, waiting if waiting > n_waiting else n_waiting
                    if exact:
                        limit = squared_limit(lists[lane, DISTANCE, k - 1], scale)
                        scratch[_LIMITS, lane] = limit if limit < scratch[_LIMITS, lane] else scratch[_LIMITS, lane]
                if n_waiting >= _PATIENCE:
                    _rank_waiting(scratch, n_waiting)
                    # One key near the k-th is enough to leave a query undecided, so no more of those are sought.
                    last, spare = load(scratch, (_RANKED + k - 1, 0)), load(scratch, (_RANKED + k, 0))
                    limits = minimum(last * (1 + blur) + floor, spare * (1 - blur) - floor)
                    store(scratch, (_LIMITS, 0), minimum(limits, load(scratch, (_LIMITS, 0))))
                    for lane in range(WIDE):
                        counters[1, lane] = n_waiting = 0

            if exact:
                while active:
                    lane = lowest_bit(active)
                    active &= active - 1
                    row = np.uint64(first + lane)
                    for at in range(k):
                        distances[row, at], indices[row, at] = lists[lane, DISTANCE, at], lists[lane, POINT, at]
                    complete[row] = lists[lane, DISTANCE, k] > lists[lane, DISTANCE, k - 1]
                    for at in range(lists.shape[2] // NARROW):
                        store(lists, (lane, DISTANCE, at * NARROW), fill_narrow(np.inf))
                break
            _rank_waiting(scratch, n_waiting)
            limits = load(scratch, (_RANKED + k - 1, 0)) * (1 + 4 * blur) + 4 * floor
            store(scratch, (_LIMITS, 0), limits)
            undecided = load(scratch, (_RANKED + k, 0)) <= limits
            for lane in range(count):
                row, before = np.uint64(first + lane), -1.0
                for at in range(k):
                    name, square = to_bits(scratch[np.uint64(_RANKED + at), lane]) & key_mask, 0.0
                    point = np.uint64(ranks[1, name] if ranked else name)
                    for column in range(len(columns)):
                        step = columns[column, point] - queries[column, row]
                        square += step * step
                    distance = np.sqrt(square) * unit
                    undecided |= ((distance <= before) & (not ranked)) << lane
                    distances[row, at], indices[row, at], before = distance, point, distance
                last_key, spare_key = to_bits(scratch[_RANKED + k - 1, lane]), to_bits(scratch[_RANKED + k, lane])
                complete[row], counters[1, lane] = spare_key > last_key | key_mask, 0
            active, exact = active & undecided, True
    return effort
