"""The kernels of the approximate search."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, kernel
from coterie.geometry._lanes import WIDE, first_lanes, load, lowest_bit
from coterie.geometry._shortlist import DISTANCE, insert
from coterie.geometry._squares import write_squares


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


@kernel(allocates=False)
def scan_cells(
    Q: np.ndarray,
    rows: np.ndarray,
    visits: np.ndarray,
    points: np.ndarray,
    members: np.ndarray,
    borders: np.ndarray,
    squares: np.ndarray,
    k: int,
    lists: np.ndarray,
) -> None:
    """For each of the sorted `visits`, ``cell << 32 | query``, offer the cell's members to ``Q[rows[query]]``."""
    first = 0
    while first < len(visits):
        cell, last = visits[first] >> 32, first
        while last < min(first + 3, len(visits) - 1) and visits[last + 1] >> 32 == cell:
            last += 1
        a, b, c, d = _four(visits, first, last)
        queries, end = (rows[a], rows[b], rows[c], rows[d]), borders[cell + 1]
        for start in range(borders[cell], end, WIDE):
            for at in range(start, min(start + WIDE, end), 4):
                write_squares(Q, queries, points, _four(members, at, end - 1), squares, at - start)
            for lane in range(last + 1 - first):
                query = np.uint32(visits[first + lane])
                hits = (load(squares, (lane, 0)) < lists[query, DISTANCE, k - 1]) & first_lanes(end - start)
                while hits:
                    place = lowest_bit(hits)
                    hits &= hits - 1
                    insert(lists, query, squares[lane, place], members[start + place], points)
        first = last + 1


@inline
def _four(values: np.ndarray, first: int, last: int) -> tuple:
    """The low 32 bits of four values in a row, with ``values[last]`` in the place of any later one."""
    a, b, c, d = values[first], values[min(first + 1, last)], values[min(first + 2, last)], values[min(first + 3, last)]
    return np.uint32(a), np.uint32(b), np.uint32(c), np.uint32(d)


@kernel(allocates=False)
def offer_back(found: Nearest) -> None:
    """Offer each point to its own neighbours."""
    squares, indices = found
    for point in range(len(indices)):
        for at in range(indices.shape[1]):
            offer_once(found, indices[point, at], squares[point, at], point)


@kernel(allocates=False)
def scan_second_neighbors(
    points: np.ndarray,
    chosen: np.ndarray,
    known: np.ndarray,
    seen_by: np.ndarray,
    others: np.ndarray,
    squares: np.ndarray,
    found: Nearest,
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
        for at in range(0, n, 8):
            write_squares(
                points,
                (point,),
                points,
                _four(others, at, n - 1) + _four(others, min(at + 4, n - 1), n - 1),
                squares,
                0,
            )
            for lane in range(min(8, n - at)):
                offer(found, point, squares[0, lane], others[at + lane])
