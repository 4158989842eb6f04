"""ASCA: scan the sorted rows once, and open a cluster at each row that no anchor is near."""

from typing import NamedTuple

import numpy as np

from coterie._methods.anchor_tree import NO_TREE, AnchorTree, build_tree, manhattan, open_anchor, search_tree
from coterie._methods.sorting import precedes, read_only
from coterie._runtime import inline, kernel, map_chunks, progress

WIDEST_WINDOW = 256  # anchors that are tried one by one before a tree is worth building
_CHUNK_CELLS = 1 << 16


class Scan(NamedTuple):
    """Each sorted row's anchor, numbered as they open, and the place of each anchor among the rows."""

    labels: np.ndarray
    anchors: np.ndarray


def _key_reach(rows: np.ndarray, beta: float, revisit: bool) -> float:
    """Return how far apart two keys can be, rounding included, if one of these rows is within beta of the other."""
    if not revisit or rows.shape[1] == 1:
        return -np.inf  # only the latest anchor is tried: in one dimension no other can qualify
    largest_sum = rows.shape[1] * max(float(rows.max()), -float(rows.min())) + beta
    return beta + 8 * rows.shape[1] * 2.0**-52 * largest_sum


def scan(rows: np.ndarray, keys: np.ndarray, beta: float, revisit: bool) -> Scan:
    """Give each sorted row to the nearest anchor within beta, or make it an anchor."""
    n, n_columns = rows.shape
    labels, places = np.empty(n, dtype=np.intp), np.empty(n, dtype=np.intp)
    anchors, anchor_keys = np.empty(rows.shape), np.empty(n)  # pages that are never touched cost nothing
    reach = _key_reach(rows, beta, revisit)
    tree, done, n_open = NO_TREE, 0, 0
    while done < n:
        stop = min(done + _CHUNK_CELLS // n_columns + 1, n)
        done, n_open = _scan(rows, keys, beta, reach, tree, anchors, anchor_keys, places, labels, n_open, done, stop)
        if done < stop:
            tree = build_tree(rows, places[:n_open])
        elif tree is not NO_TREE:
            progress.advance("anchors", done, n)
    return Scan(labels, places[:n_open].copy())


@kernel(allocates=False)
def _scan(
    rows: np.ndarray,
    keys: np.ndarray,
    beta: float,
    reach: float,
    tree: AnchorTree,
    anchors: np.ndarray,
    anchor_keys: np.ndarray,
    places: np.ndarray,
    labels: np.ndarray,
    n_open: int,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Return the next row and the number of anchors. Stops early to ask for a tree."""
    has_tree = len(tree.boxes) > 0
    first = _count_below(anchor_keys, n_open - 1, keys[start] - reach)
    for row in range(start, stop):
        while first < n_open - 1 and anchor_keys[first] < keys[row] - reach:
            first += 1
        if n_open - first <= WIDEST_WINDOW:
            anchor = _search_window(anchors, first, n_open, rows, row, beta)
        elif has_tree:
            anchor = search_tree(tree, anchors, n_open, rows, row, beta)
        else:
            return row, n_open
        if anchor < 0:
            anchor, n_open = n_open, n_open + 1
            places[anchor], anchor_keys[anchor] = row, keys[row]
            for axis in range(rows.shape[1]):
                anchors[anchor, axis] = rows[row, axis]
            if has_tree:
                open_anchor(tree, rows, row, anchor)
        labels[row] = anchor
    return stop, n_open


class Anchors(NamedTuple):
    """The anchors in the order in which they opened, ready to be searched."""

    rows: np.ndarray
    keys: np.ndarray
    beta: float
    reach: float
    tree: AnchorTree


def index_anchors(rows: np.ndarray, keys: np.ndarray, beta: float, revisit: bool) -> Anchors:
    """Prepare the anchors of a scan for ``assign``."""
    rows, keys = read_only(rows), read_only(keys)
    reach = _key_reach(rows, beta, revisit)
    crowded = (keys[WIDEST_WINDOW:] - reach <= keys[:-WIDEST_WINDOW]).any()
    return Anchors(rows, keys, beta, reach, build_tree(rows, np.arange(len(rows))) if crowded else NO_TREE)


def assign(X: np.ndarray, keys: np.ndarray, anchors: Anchors, n_jobs: int | None) -> np.ndarray:
    """Apply the rule of the scan to any rows, using the anchors that sort no later than each. -1 if none is near."""
    labels, X = np.empty(len(X), dtype=np.intp), read_only(X)
    chunk_size = _CHUNK_CELLS // X.shape[1] + 1
    map_chunks(lambda a, b: _assign(X[a:b], keys[a:b], *anchors, labels[a:b]), len(X), n_jobs, chunk_size)
    return labels


@kernel(allocates=False)
def _assign(
    X: np.ndarray,
    keys: np.ndarray,
    anchors: np.ndarray,
    anchor_keys: np.ndarray,
    beta: float,
    reach: float,
    tree: AnchorTree,
    labels: np.ndarray,
) -> None:
    _count_all_below(anchor_keys, keys, labels)
    for row in range(len(X)):
        key, n_open, later = keys[row], labels[row], len(anchors)
        while n_open < later and anchor_keys[n_open] == key:
            middle = (n_open + later) // 2
            if key < anchor_keys[middle] or precedes(X, row, anchors, middle):
                later = middle
            else:
                n_open = middle + 1
        first = _count_below(anchor_keys, n_open - 1, key - reach) if reach > 0 else max(n_open - 1, 0)
        if n_open - first <= WIDEST_WINDOW or len(tree.boxes) == 0:
            labels[row] = _search_window(anchors, first, n_open, X, row, beta)
        else:
            labels[row] = search_tree(tree, anchors, n_open, X, row, beta)


@inline
def _count_below(ascending: np.ndarray, stop: int, value: float) -> int:
    start = 0
    while start < stop:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if ascending[middle] < value else (start, middle)
    return start


@inline
def _count_all_below(ascending: np.ndarray, values: np.ndarray, counts: np.ndarray) -> None:
    """Take the steps of all the binary searches together, so that none waits for the step before it."""
    for i in range(len(values)):
        counts[i] = 0
    width = len(ascending)
    while width:
        half = width // 2
        for i in range(len(values)):
            counts[i] += (width - half) * (ascending[np.uint64(counts[i] + half)] < values[i])
        width = half


@inline
def _search_window(anchors: np.ndarray, first: int, stop: int, rows: np.ndarray, row: int, beta: float) -> int:
    best, nearest = beta, -1
    for anchor in range(first, stop):
        distance = manhattan(rows, row, anchors, anchor)
        if distance < best:
            best, nearest = distance, anchor
    return nearest
