"""The kernels of the approximate search.

They sum squared differences, for eight pairs of rows at a time. That is as fast as a matrix product, needs no copy of
the rows, loses no precision far from the origin, and gives a pair the same distance in any company.
"""

from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, kernel


class Nearest(NamedTuple):
    """For each query, the nearest points so far, nearest first."""

    squares: np.ndarray
    indices: np.ndarray


def nothing_found(n_queries: int, k: int) -> Nearest:
    return Nearest(np.full((n_queries, k), np.inf), np.zeros((n_queries, k), np.int32))


@inline
def offer(found: Nearest, query: int, square: float, point: int) -> None:
    """Insert a point that is not yet listed, if it is near enough."""
    squares, indices = found
    at = squares.shape[1] - 1
    if square < squares[query, at]:
        while at and squares[query, at - 1] > square:
            squares[query, at], indices[query, at] = squares[query, at - 1], indices[query, at - 1]
            at -= 1
        squares[query, at], indices[query, at] = square, point


@inline
def offer_once(found: Nearest, query: int, square: float, point: int) -> None:
    """Insert a point if it is near enough and not yet listed."""
    if square < found.squares[query, -1]:
        listed = False
        for at in range(found.indices.shape[1]):
            listed |= (found.indices[query, at] == point) & (found.squares[query, at] < np.inf)
        if not listed:
            offer(found, query, square, point)


@kernel(allocates=False, reorder_sums=True)
def _squares(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple:
    ax = bx = cx = dx = ay = by = cy = dy = x.dtype.type(0)
    for i in range(len(x)):
        ax += (a[i] - x[i]) ** 2
        bx += (b[i] - x[i]) ** 2
        cx += (c[i] - x[i]) ** 2
        dx += (d[i] - x[i]) ** 2
        ay += (a[i] - y[i]) ** 2
        by += (b[i] - y[i]) ** 2
        cy += (c[i] - y[i]) ** 2
        dy += (d[i] - y[i]) ** 2
    return ax, bx, cx, dx, ay, by, cy, dy


@kernel(allocates=False)
def scan_cells(
    Q: np.ndarray,
    rows: np.ndarray,
    visits: np.ndarray,
    points: np.ndarray,
    members: np.ndarray,
    borders: np.ndarray,
    found: Nearest,
) -> None:
    """For each of the sorted `visits`, ``cell << 32 | query``, offer the cell's members to ``Q[rows[query]]``."""
    first, limits = 0, found.squares[:, -1]
    while first < len(visits):
        cell, last = visits[first] >> 32, first
        while last < min(first + 3, len(visits) - 1) and visits[last + 1] >> 32 == cell:
            last += 1
        a, b = np.uint32(visits[first]), np.uint32(visits[min(first + 1, last)])
        c, d = np.uint32(visits[min(first + 2, last)]), np.uint32(visits[last])
        for at in range(borders[cell], borders[cell + 1], 2):
            x, y = members[at], members[min(at + 1, borders[cell + 1] - 1)]
            squares = _squares(Q[rows[a]], Q[rows[b]], Q[rows[c]], Q[rows[d]], points[x], points[y])
            ax, bx, cx, dx, ay, by, cy, dy = squares
            if (
                (min(ax, ay) < limits[a])
                | (min(bx, by) < limits[b])
                | (min(cx, cy) < limits[c])
                | (min(dx, dy) < limits[d])
            ):
                for lane in range(last + 1 - first):
                    for side in range(1 + (x != y)):
                        offer(found, np.uint32(visits[first + lane]), squares[lane + 4 * side], y if side else x)
        first = last + 1


@kernel(allocates=False)
def offer_back(found: Nearest) -> None:
    """Offer each point to its own neighbours."""
    squares, indices = found
    for point in range(len(indices)):
        for at in range(indices.shape[1]):
            offer_once(found, indices[point, at], squares[point, at], point)


@kernel(allocates=False)
def scan_second_neighbors(
    points: np.ndarray, chosen: np.ndarray, known: np.ndarray, seen_by: np.ndarray, others: np.ndarray, found: Nearest
) -> None:
    """Offer each chosen point the `known` neighbours of its nearest `known` neighbours."""
    for point in chosen:
        for other in known[point]:
            seen_by[other] = point
        n = 0
        for neighbor in known[point, : 2 * known.shape[1] // 3 + 1]:
            for other in known[neighbor]:
                others[n] = other
                n += seen_by[other] != point
                seen_by[other] = point
        for at in range(0, n, 4):
            a, b, c, d = others[at], others[min(at + 1, n - 1)], others[min(at + 2, n - 1)], others[min(at + 3, n - 1)]
            squares = _squares(points[a], points[b], points[c], points[d], points[point], points[point])
            for lane in range(min(4, n - at)):
                offer(found, point, squares[lane], others[at + lane])
