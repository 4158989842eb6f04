"""ASCA: scan the sorted rows once, and open a cluster at each row that no anchor is near."""

from typing import NamedTuple

import numpy as np

from coterie._methods.anchor_tree import (
    NEAREST,
    AnchorTree,
    anchor_tree,
    enter,
    new_lane,
    new_searches,
    offer,
    search_trees,
)
from coterie._methods.sorting import precedes, read_only, sort_keys
from coterie._runtime import inline, kernel, map_chunks, progress
from coterie.geometry._lanes import NARROW, WIDE, fill_narrow, first_lanes, load_narrow, lowest_bit, smallest, where
from coterie.geometry._tree import as_columns

_WIDEST_WINDOW = 512  # anchors that a lane of rows tries one by one before a tree is worth building
_WINDOW_CELLS = 2048  # the same for a single row, in anchors times columns
_BATCH = 2048  # rows that search the trees together, on all threads
_CHUNK_CELLS = 1 << 17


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


def scan(rows: np.ndarray, keys: np.ndarray, beta: float, revisit: bool, n_jobs: int | None) -> Scan:
    """Give each sorted row to the nearest anchor within beta, or make it an anchor."""
    n, n_columns = rows.shape
    labels, places = np.empty(n, dtype=np.intp), np.empty(n, dtype=np.intp)
    if (reach := _key_reach(rows, beta, revisit)) < 0:
        n_open = _scan_latest(rows, beta, places, labels)
        return Scan(labels, places[:n_open].copy())

    anchors, anchor_keys = np.empty(rows.shape), np.empty(n)  # pages that are never touched cost nothing
    lane, done, n_open = new_lane(n_columns), 0, 0
    trees: list[AnchorTree] = []
    while done < n:
        stop = min(done + _BATCH, n)
        first = int(anchor_keys[:n_open].searchsorted(keys[done] - reach))
        trees = _cover(trees, anchors, first, n_open, n_jobs)
        searches = new_searches(stop - done, beta)
        if trees:
            search_trees(trees, rows[done:stop], searches, n_jobs)
            first = trees[-1].stop
            progress.advance("anchors", stop, n)
        n_open = _scan(rows, keys, reach, searches, lane, anchors, anchor_keys, places, labels, first, n_open, done)
        done = stop
    return Scan(labels, places[:n_open].copy())


def _cover(trees: list[AnchorTree], anchors: np.ndarray, first: int, stop: int, n_jobs: int | None) -> list[AnchorTree]:
    """Return trees that hold all but the last few anchors from ``first`` to ``stop``.

    A new tree absorbs those that are not much larger, so there are few trees and each anchor is in few builds.
    """
    trees = [tree for tree in trees if tree.stop > first]
    start = trees[-1].stop if trees else first
    if stop - start <= _WIDEST_WINDOW:
        return trees
    while trees and start - max(trees[-1].first, first) <= 2 * (stop - start):
        start = max(trees.pop().first, first)
    return [*trees, anchor_tree(anchors, start, stop, n_jobs)]


@kernel(allocates=False)
def _scan_latest(rows: np.ndarray, beta: float, places: np.ndarray, labels: np.ndarray) -> int:
    """Scan when a row can join only the latest anchor. Return the number of anchors."""
    n_open = anchor = 0
    for row in range(len(rows)):
        if row == 0 or _manhattan(rows, row, rows, anchor) >= beta:
            places[n_open] = anchor = row
            n_open += 1
        labels[row] = n_open - 1
    return n_open


@kernel(allocates=False)
def _scan(
    rows: np.ndarray,
    keys: np.ndarray,
    reach: float,
    searches: np.ndarray,
    lane: np.ndarray,
    anchors: np.ndarray,
    anchor_keys: np.ndarray,
    places: np.ndarray,
    labels: np.ndarray,
    first: int,
    n_open: int,
    start: int,
) -> int:
    """Finish the searches of the rows from ``start`` on, with the anchors from ``first`` on. Return the new count."""
    for run in range(start, start + searches.shape[1], WIDE):
        count = min(WIDE, start + searches.shape[1] - run)
        for at in range(count):
            enter(lane, at, rows, run + at, searches, run + at - start)
        while first < n_open and anchor_keys[first] < keys[run] - reach:
            first += 1
        offered = first
        for at in range(count):
            while offered < n_open:
                offer(lane, first_lanes(count) >> at << at, anchors, offered, np.float64(offered))
                offered += 1
            labels[run + at] = lane[NEAREST, at]
            if lane[NEAREST, at] < 0:
                places[n_open], anchor_keys[n_open], labels[run + at] = run + at, keys[run + at], n_open
                for axis in range(rows.shape[1]):
                    anchors[n_open, axis] = rows[run + at, axis]
                n_open += 1
    return n_open


@kernel(allocates=False)
def largest_radius(rows: np.ndarray, labels: np.ndarray, anchors: np.ndarray) -> float:
    """Return the largest distance from a row of a scan to its anchor."""
    radius = 0.0
    for row in range(len(rows)):
        radius = max(radius, _manhattan(rows, row, rows, anchors[labels[row]]))
    return radius


class Anchors(NamedTuple):
    """The anchors in the order in which they opened, ready to be searched."""

    rows: np.ndarray
    columns: np.ndarray  # The same, column by column.
    keys: np.ndarray
    beta: float
    reach: float


def index_anchors(
    rows: np.ndarray, origin: np.ndarray, beta: float, revisit: bool, n_jobs: int | None
) -> tuple[Anchors, AnchorTree | None]:
    """Prepare the anchors of a scan for ``assign``, with a tree if many of them have like keys."""
    keys = sort_keys(rows, origin)
    reach, widest = _key_reach(rows, beta, revisit), _WINDOW_CELLS // rows.shape[1] + NARROW
    crowded = (keys[widest:] - reach <= keys[:-widest]).any()
    tree = anchor_tree(rows, 0, len(rows), n_jobs) if crowded else None
    return Anchors(read_only(rows), as_columns(rows), keys, beta, reach), tree


def assign(
    X: np.ndarray, origin: np.ndarray, anchors: Anchors, tree: AnchorTree | None, n_jobs: int | None
) -> np.ndarray:
    """Apply the rule of the scan to any rows, using the anchors that sort no later than each. -1 if none is near."""
    labels, X = np.empty(len(X), dtype=np.intp), read_only(X)

    def label(start: int, stop: int) -> None:
        rows, found = X[start:stop], labels[start:stop]
        keys = sort_keys(rows, origin)
        _count_earlier(rows, keys, anchors.rows, anchors.keys, found)
        if tree is None:
            _search_windows(rows, keys, anchors, np.empty_like(found), found)

    map_chunks(label, len(X), n_jobs, _CHUNK_CELLS // (X.shape[1] + 8) + 1)
    if tree is not None:
        batch = max(_BATCH, 8 * _CHUNK_CELLS // X.shape[1])
        for part in (slice(start, start + batch) for start in range(0, len(X), batch)):
            searches = new_searches(len(labels[part]), anchors.beta, labels[part])
            search_trees([tree], X[part], searches, n_jobs)
            labels[part] = searches[NEAREST]
    return labels


@kernel(allocates=False)
def _count_earlier(
    X: np.ndarray, keys: np.ndarray, anchors: np.ndarray, anchor_keys: np.ndarray, counts: np.ndarray
) -> None:
    """Count the anchors that sort no later than each row."""
    _count_all_below(anchor_keys, keys, 0.0, counts)
    for row in range(len(X)):
        key, n_open, later = keys[row], counts[row], len(anchors)
        while n_open < later and anchor_keys[n_open] == key:
            middle = (n_open + later) // 2
            if key < anchor_keys[middle] or precedes(X, row, anchors, middle):
                later = middle
            else:
                n_open = middle + 1
        counts[row] = n_open


@kernel(allocates=False)
def _search_windows(X: np.ndarray, keys: np.ndarray, anchors: Anchors, firsts: np.ndarray, labels: np.ndarray) -> None:
    """Replace each row's count of earlier anchors by the nearest of them within beta, or -1."""
    _, columns, anchor_keys, beta, reach = anchors
    if reach < 0:
        for row in range(len(X)):
            latest = max(labels[row] - 1, 0)
            labels[row] = labels[row] - 1 if _manhattan(X, row, anchors.rows, latest) < beta else -1
        return
    _count_all_below(anchor_keys, keys, reach, firsts)
    for row in range(len(X)):
        n_open, best, nearest = labels[row], beta, -1
        for first in range(firsts[row], n_open, NARROW):
            distances = fill_narrow(0.0)
            for axis in range(X.shape[1]):
                distances = distances + abs(load_narrow(columns, (axis, first)) - X[row, axis])
            distances = where(first_lanes(n_open - first), distances, np.inf)
            least = smallest(distances)
            best, nearest = (least, first + lowest_bit(distances == least)) if least < best else (best, nearest)
        labels[row] = nearest


@inline
def _count_all_below(ascending: np.ndarray, values: np.ndarray, less: float, counts: np.ndarray) -> None:
    """Search for each of ``values - less``. All take their steps together, so that none waits for its last one."""
    for i in range(len(values)):
        counts[i] = 0
    width = len(ascending)
    while width:
        half = width // 2
        for i in range(len(values)):
            counts[i] += (width - half) * (ascending[np.uint64(counts[i] + half)] < values[i] - less)
        width = half


@inline
def _manhattan(rows: np.ndarray, row: int, anchors: np.ndarray, anchor: int) -> float:
    distance = 0.0
    for axis in range(rows.shape[1]):
        distance += abs(rows[row, axis] - anchors[anchor, axis])
    return distance
