"""Kernels that split a k-d tree's nodes and order its leaves.

A split depends only on the set of rows in the node, so the tree does not depend on their order.
"""

import numpy as np

from coterie._runtime import inline, kernel
from coterie.geometry._lanes import (
    WIDE,
    count_bits,
    fill,
    first_lanes,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    where,
)

START, STOP, CHILD, AXIS, DEPTH = range(5)  # A node's fields. Its children are CHILD and CHILD + 1; a leaf has 0.
LOW, HIGH = range(2)

# Gridded data has values at the very middle, and sides of equal width. There rounding would decide, and a shifted or
# rescaled copy would get another tree. So cut just off the middle, and prefer the earlier of two similar sides.
_CUT = 0.5013562373
_CLEARLY_WIDER = 1.0017320508
_FREE_LEVELS, _UNBALANCED_LEVELS = 8, 64


@inline
def _extent(columns: np.ndarray, axis: int, start: int, stop: int) -> tuple[float, float]:
    any_value = columns[axis, start]
    low = high = fill(any_value)
    while start < stop:
        values = where(first_lanes(stop - start), load(columns, (axis, start)), any_value)
        low, high = minimum(low, values), maximum(high, values)
        start += WIDE
    return smallest(low), largest(high)


@inline
def _fewest_on_a_side(size: int, depth: int, n_rows: int) -> int:
    """Midpoints peel heavy tails and geometric spacing one row at a time, which leaves a node large for its depth.

    Such a node must first shed enough rows to fill half a lane, and later a quarter of its rows.
    """
    fewest = 0
    for levels, least in (_FREE_LEVELS, min(WIDE // 2, size >> 2)), (_UNBALANCED_LEVELS, size >> 2):
        overdue = (depth - levels) >> 1
        if overdue > 30 or (overdue > 0 and size > n_rows >> overdue):
            fewest = least
    return fewest


@inline
def _choose_cut(
    columns: np.ndarray, axis: int, start: int, stop: int, low: float, high: float, fewest: int
) -> tuple[float, int]:
    """Bisect until both sides have `fewest` rows or ties forbid it. Returns the cut, and the first place above it."""
    while True:
        cut = low + (high - low) * _CUT
        if cut >= high:
            cut = low
        middle, at, below, above = start, start, fill(low), fill(high)
        while at < stop:
            values, present = load(columns, (axis, at)), first_lanes(stop - at)
            left = (values <= cut) & present
            middle += count_bits(left)
            below = where(left, maximum(below, values), below)
            above = where(present ^ left, minimum(above, values), above)
            at += WIDE
        if middle - start < fewest:
            low = smallest(above)
        elif stop - middle < fewest:
            high = largest(below)
        else:
            high = low
        if low == high:
            return cut, middle


@inline
def _partition(columns: np.ndarray, axis: int, cut: float, start: int, middle: int, stop: int) -> None:
    left, right = start - WIDE, middle - WIDE
    too_high = too_low = 0
    while too_high or left + WIDE < middle:
        if not too_high:
            left += WIDE
            too_high = (load(columns, (axis, left)) > cut) & first_lanes(middle - left)
        while too_high and not too_low:
            right += WIDE
            too_low = (load(columns, (axis, right)) <= cut) & first_lanes(stop - right)
        while too_high and too_low:
            a, b = np.uint64(left + lowest_bit(too_high)), np.uint64(right + lowest_bit(too_low))
            too_high &= too_high - 1
            too_low &= too_low - 1
            for column in range(len(columns)):
                columns[column, a], columns[column, b] = columns[column, b], columns[column, a]


@kernel(allocates=False)
def grow(columns: np.ndarray, nodes: np.ndarray, boxes: np.ndarray, n_rows: int, n_visits: int) -> int:
    """Split `nodes[0]` and its descendants, breadth first, visiting at most `n_visits`. Returns the number of nodes."""
    node, n_nodes = 0, 1
    while node < n_nodes and node < n_visits:
        start, stop = np.int64(nodes[node, START]), np.int64(nodes[node, STOP])
        axis, widest = 0, 0.0
        for column in range(boxes.shape[1]):
            low, high = _extent(columns, column, start, stop)
            boxes[node, column, LOW], boxes[node, column, HIGH] = low, high
            if high - low > widest * _CLEARLY_WIDER:
                axis, widest = column, high - low
        nodes[node, CHILD], nodes[node, AXIS] = 0, axis
        if stop - start > WIDE and widest > 0:
            fewest = _fewest_on_a_side(stop - start, nodes[node, DEPTH], n_rows)
            low, high = boxes[node, axis, LOW], boxes[node, axis, HIGH]
            cut, middle = _choose_cut(columns, axis, start, stop, low, high, fewest)
            _partition(columns, axis, cut, start, middle, stop)
            nodes[node, CHILD] = n_nodes
            nodes[n_nodes, START], nodes[n_nodes, STOP] = start, middle
            nodes[n_nodes + 1, START], nodes[n_nodes + 1, STOP] = middle, stop
            nodes[n_nodes, DEPTH] = nodes[n_nodes + 1, DEPTH] = nodes[node, DEPTH] + 1
            n_nodes += 2
        node += 1
    return n_nodes


@kernel(allocates=False)
def order_leaves(
    columns: np.ndarray, borders: np.ndarray, scale: float, points: np.ndarray, places: np.ndarray, repeats: np.ndarray
) -> None:
    """Sort each leaf into `points`, and give each row its place there.

    Copies of a row share one place, and the places that they leave empty are marked in `repeats`. `columns` is left
    holding the sorted points, times `scale`.
    """
    n_columns = points.shape[1]
    for leaf in range(len(borders) - 1):
        start, stop = borders[leaf], borders[leaf + 1]
        for at in range(start, stop):
            place = start
            if stop - start <= WIDE:  # A larger leaf is copies of one row.
                equal, column = first_lanes(stop - start), 0
                while equal & (equal - 1) and column < n_columns:
                    values = load(columns, (column, start))
                    place += count_bits((values < columns[column, at]) & equal)
                    equal &= values == columns[column, at]
                    column += 1
            places[np.int64(columns[n_columns, at])] = place
            repeats[place] = False
            for column in range(n_columns):
                points[place, column] = columns[column, at] + 0.0  # Turns -0.0 into 0.0.
        for at in range(start, stop):
            if not repeats[at]:
                for column in range(n_columns):
                    columns[column, at] = points[at, column] * scale
