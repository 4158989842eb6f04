"""The k-d tree that serves every search in few columns, and that puts the points in their canonical order."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, map_chunks
from coterie.geometry._lanes import WIDE, fill, load, maximum, minimum
from coterie.geometry._splitting import AXIS, CHILD, DEPTH, HIGH, LOW, START, STOP, grow, order_leaves
from coterie.geometry._ties import second_child_precedes

MAX_TREE_COLUMNS = 32
_SUBTREE_ROWS = 1 << 16  # One task builds a subtree of this size whole.


class Tree(NamedTuple):
    points: np.ndarray  # (m, d), leaf after leaf
    columns: np.ndarray  # The points times `scale`, column by column, padded so that lanes can overrun.
    nodes: np.ndarray  # Parents come before their children.
    boxes: np.ndarray  # (nodes, d, 2): tight bounds, times `scale`
    borders: np.ndarray  # Leaf i holds the points from borders[i] to borders[i + 1].
    scale: float
    depth: int


def build_tree(X: np.ndarray, scale: float, n_jobs: int | None) -> tuple[Tree, np.ndarray]:
    """The tree of the distinct rows of `X`, and each row's point in it."""
    tree, places, repeats = _build(X, scale, n_jobs)
    if not repeats.any():
        return tree, places
    # Copies have had a say in which nodes were split. Without them, the order depends on the distinct rows alone.
    kept = np.flatnonzero(~repeats)
    distinct = tree.points.take(kept, axis=0)
    del tree
    tree, new_places, _ = _build(distinct, scale, n_jobs)
    moved_to = np.empty(len(X), np.int32)
    moved_to[kept] = new_places
    return tree, moved_to.take(places)


def empty_columns(n_columns: int, n_rows: int) -> np.ndarray:
    """Room for rows stored column by column. The odd stride keeps the columns out of each other's cache sets."""
    columns = np.empty((n_columns, (n_rows + WIDE + 15) // 16 * 16 + 8))
    columns[:, n_rows:] = 0
    return columns


def as_columns(rows: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """The rows times `scale`, stored as a tree's are."""
    columns = empty_columns(rows.shape[1], len(rows))
    np.multiply(rows.T, np.float64(scale), out=columns[:, : len(rows)])
    return columns


def cell_borders(tree: Tree, max_points: int) -> np.ndarray:
    """The borders of the largest nodes with at most `max_points` points. Leaves with more are cut evenly."""
    nodes = tree.nodes
    split = nodes[(nodes[:, STOP] - nodes[:, START] > max_points) & (nodes[:, CHILD] > 0), CHILD]
    return cut_runs(np.sort(np.concatenate([[0, len(tree.points)], nodes[split, STOP]])), max_points)


def cut_runs(borders: np.ndarray, longest: int) -> np.ndarray:
    """Add borders so that no run is longer than `longest`."""
    lengths = np.diff(borders)
    if lengths.max() <= longest:
        return borders
    pieces = -(-lengths // longest)
    run = np.repeat(np.arange(len(lengths)), pieces)
    piece = np.arange(len(run)) - (np.cumsum(pieces) - pieces)[run]
    return np.append(borders[run] + lengths[run] * piece // pieces[run], borders[-1])


def _build(X: np.ndarray, scale: float, n_jobs: int | None) -> tuple[Tree, np.ndarray, np.ndarray]:
    n_rows, n_columns = X.shape
    columns = empty_columns(n_columns + 1, n_rows)

    def transpose(start: int, stop: int) -> None:
        columns[:-1, start:stop] = X[start:stop].T
        columns[-1, start:stop] = np.arange(start, stop)  # Each row carries its number through the partitions.

    map_chunks(transpose, n_rows, n_jobs, (1 << 17) // n_columns)
    nodes, boxes = _grow_all(columns, n_rows, n_jobs)
    boxes *= scale
    borders = np.zeros(len(nodes) // 2 + 2, np.int64)
    borders[1:] = np.sort(nodes[nodes[:, CHILD] == 0, STOP])
    points, places, repeats = np.empty(X.shape), np.empty(n_rows, np.int32), np.ones(n_rows, bool)
    map_chunks(
        lambda first, last: order_leaves(columns, borders[first : last + 1], scale, points, places, repeats),
        len(borders) - 1,
        n_jobs,
        2048,
    )
    return Tree(points, columns[:-1], nodes, boxes, borders, scale, int(nodes[:, DEPTH].max())), places, repeats


def _grow_all(columns: np.ndarray, n_rows: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Grow in waves of parallel tasks. A task splits a large node once, or a small one down to its leaves."""
    n_columns = len(columns) - 1
    root = np.array([0, n_rows, 0, 0, 0], np.int32)

    def grow_from(node: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        size = int(node[STOP] - node[START])
        whole = size <= _SUBTREE_ROWS
        room = 2 * size if whole else 3
        nodes, boxes = np.empty((room, len(node)), np.int32), np.empty((room, n_columns, 2))
        nodes[0] = node
        count = grow(columns, nodes, boxes, n_rows, room if whole else 1)
        return nodes[:count].copy(), boxes[:count].copy(), whole or count == 1

    if n_rows <= _SUBTREE_ROWS:
        return grow_from(root)[:2]
    wave, parts, n_nodes = [(0, root)], [], 1
    while wave:
        grown = map_chunks(lambda task, _: grow_from(wave[task][1]), len(wave), n_jobs, 1)  # noqa: B023
        tasks, wave = wave, []
        for (top, _), (nodes, boxes, finished) in zip(tasks, grown, strict=True):
            nodes[nodes[:, CHILD] > 0, CHILD] += n_nodes - 1
            parts.append((top, n_nodes, nodes, boxes))
            if not finished:
                wave += [(n_nodes, nodes[1]), (n_nodes + 1, nodes[2])]
            n_nodes += len(nodes) - 1
    all_nodes, all_boxes = np.empty((n_nodes, len(root)), np.int32), np.empty((n_nodes, n_columns, 2))
    for top, rest, nodes, boxes in parts:
        for whole, part in (all_nodes, nodes), (all_boxes, boxes):
            whole[top], whole[rest : rest + len(part) - 1] = part[0], part[1:]
    return all_nodes, all_boxes


@inline
def squared_gaps(boxes: np.ndarray, node: int, queries: np.ndarray, first: int):  # type: ignore[no-untyped-def]
    """From a lane of queries to a node's box. Rounds like `squared_distances`, so it never exceeds one of them."""
    sums = fill(0.0)
    for column in range(boxes.shape[1]):
        values = load(queries, (column, first))
        gaps = values - minimum(maximum(values, boxes[node, column, LOW]), boxes[node, column, HIGH])
        sums = sums + gaps * gaps
    return sums


@inline
def squared_distances(columns: np.ndarray, start: int, queries: np.ndarray, query: int):  # type: ignore[no-untyped-def]
    """From one query to a lane of points."""
    sums = fill(0.0)
    for column in range(len(columns)):
        steps = load(columns, (column, start)) - queries[column, np.uint64(query)]
        sums = sums + steps * steps
    return sums


@inline
def children(
    nodes: np.ndarray, boxes: np.ndarray, node: int, queries: np.ndarray, query: int, tied: int
) -> tuple[int, int]:
    """Both children: first the nearer to the query or, if only a tie is left to win, the smaller."""
    left, axis = np.uint32(nodes[node, CHILD]), np.uint32(nodes[node, AXIS])
    value = queries[axis, np.uint64(query)]
    beyond = value - boxes[left, axis, HIGH] > boxes[left + 1, axis, LOW] - value
    if tied:
        beyond = second_child_precedes(boxes, left)
    return np.int64(left) + beyond, np.int64(left) + 1 - beyond
