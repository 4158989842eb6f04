"""Exact search in many columns, where a tree prunes nothing.

A float32 matrix product estimates a block of squared distances at the speed of BLAS. Its rounding error has a known
bound, so it can safely rule pairs out; the few that remain are measured in float64 from the original coordinates.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, kernel, map_chunks, serial_blas
from coterie.geometry._checks import magnitude
from coterie.geometry._lanes import NARROW, WIDE, fill_narrow, first_lanes, load, load_narrow, lowest_bit, total
from coterie.geometry._links import Links, link_length, new_links
from coterie.geometry._neighbors import Neighbors, empty_neighbors
from coterie.geometry._scale import scale_for, squared_limit
from coterie.geometry._shortlist import DISTANCE, POINT, insert, shortlists
from coterie.geometry._sorting import sort_rows
from coterie.geometry._tree import MAX_TREE_COLUMNS, cut_runs

_BLOCK_POINTS = 1024
_BLOCK_PAIRS = 1 << 15  # For a few queries, a block has more points.
_ESTIMATE_RANGE = 2.0**50  # Products of coordinates up to here stay finite in float32.
_NO_LINKS = new_links(np.empty(0, np.int32), False)


class _Rows(NamedTuple):
    exact: np.ndarray
    rough: np.ndarray  # Centred and scaled, in float32.
    floors: np.ndarray  # The squared norms of `rough`, less their share of the largest possible error. Padded.


def distinct_rows(X: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in lexicographic order, and each row's place among them."""
    order, differs = sort_rows(X)
    inverse = np.empty(len(X), np.int32)
    inverse[order] = np.cumsum(differs) - 1
    kept = order[differs]
    points = np.empty((len(kept), X.shape[1]), X.dtype)
    # Adding zero turns -0.0 into 0.0.
    map_chunks(lambda start, stop: np.add(X[kept[start:stop]], 0, out=points[start:stop]), len(kept), n_jobs, 1024)
    return points, inverse


class BlockSearch:
    """Exact search over `points`, a C-contiguous float32 or float64 array, in time proportional to all pairs."""

    def __init__(self, points: np.ndarray, n_jobs: int | None) -> None:
        self.points = points
        self.n_jobs = n_jobs
        self._error = (points.shape[1] + 16) * 2.0**-23  # Twice the worst case of the casts and a float32 dot product.

    def neighbors(self, k: int) -> Neighbors:
        return self._search(self._rows, np.arange(len(self.points)), k, _NO_LINKS, self._magnitude)

    def query(self, Q: np.ndarray, k: int, magnitude: float) -> tuple[np.ndarray, np.ndarray]:
        queries = self._prepare(np.require(Q, requirements=["C", "A", "W"]))
        return self._search(queries, np.arange(len(Q)), k, _NO_LINKS, max(magnitude, self._magnitude))[:2]

    def link(self, links: Links) -> None:
        seekers = np.flatnonzero((links.targets < 0) & (links.lengths <= links.bounds[links.tags[: len(self.points)]]))
        lengths, targets, _ = self._search(self._rows, seekers, 1, links, self._magnitude)
        links.lengths[seekers], links.targets[seekers] = lengths[:, 0], targets[:, 0]

    def cells(self, max_points: int) -> np.ndarray:
        return cut_runs(np.array([0, len(self.points)]), max_points)

    def resolves(self, Q: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """For each query, whether the estimates are sharp enough to rule out points a little beyond its distance."""
        with np.errstate(over="ignore"):
            return self._prepare(Q).floors[: len(Q)] * self._error < (0.2 * distances * self._frame[1]) ** 2

    @cached_property
    def _magnitude(self) -> float:
        return magnitude(self.points)

    @cached_property
    def _frame(self) -> tuple[np.ndarray, float]:
        """The centre and scale of the estimates. They come from typical rows, which outliers must not squeeze."""
        sample = self.points[:: len(self.points) // 256 + 1].astype(np.float64)
        centre = np.median(sample, axis=0)
        spread = np.median(np.abs(sample - centre).max(axis=1))
        return centre, math.ldexp(1.0, min(-math.frexp(spread)[1], 1000))

    @cached_property
    def _rows(self) -> _Rows:
        return self._prepare(self.points)

    def _prepare(self, exact: np.ndarray) -> _Rows:
        centre, scale = self._frame
        rough, floors = np.empty(exact.shape, np.float32), np.zeros(len(exact) + WIDE)

        def convert(start: int, stop: int) -> None:
            with np.errstate(over="ignore", under="ignore"):
                # Clipping brings no two rows further apart, so the estimates remain lower bounds.
                block = np.clip((exact[start:stop] - centre) * scale, -_ESTIMATE_RANGE, _ESTIMATE_RANGE)
                rough[start:stop] = block
                floors[start:stop] = np.einsum("ij,ij->i", block, block) * (1 - self._error) - 2.0**-100

        map_chunks(convert, len(exact), self.n_jobs, 1024)
        return _Rows(exact, rough, floors)

    def _search(self, queries: _Rows, chosen: np.ndarray, k: int, links: Links, magnitude: float) -> Neighbors:
        rows, found = self._rows, empty_neighbors(len(chosen), k)
        n_points, scales = len(self.points), (scale_for(magnitude), self._frame[1])

        def search(first: int, last: int) -> None:
            which, lists = chosen[first:last], shortlists(last - first, k)
            step = min(max(_BLOCK_POINTS, _BLOCK_PAIRS // len(which)), n_points)
            rough, buffer = queries.rough[which], np.zeros(len(which) * step + WIDE, np.float32)
            starts = np.arange(0, n_points, step)
            # Points that are near in the order tend to be near in space, and finding those first rules out the most.
            for start in starts[np.argsort(abs(starts + step // 2 - which[0]))].tolist():
                block = rows.rough[start : start + step]
                np.matmul(rough, block.T, out=buffer[: len(which) * len(block)].reshape(len(which), len(block)))
                _sift(buffer, rows, start, len(block), queries, which, queries is rows, links, scales, k, lists)
            found.distances[first:last], found.indices[first:last] = lists[:, DISTANCE, :k], lists[:, POINT, :k]
            found.complete[first:last] = lists[:, DISTANCE, k] > lists[:, DISTANCE, k - 1]

        with serial_blas():
            per_chunk = max(8, min(256, 10**10 // self.points.size))
            map_chunks(search, len(chosen), self.n_jobs, per_chunk, "Nearest neighbours")
        return found


@inline
def _distance(queries: np.ndarray, query: int, points: np.ndarray, point: int, scale: float) -> float:
    sums, column = fill_narrow(0.0), 0
    # Where a tree could have answered, add the columns one by one as it does, so that both round alike.
    while column + NARROW <= points.shape[1] and points.shape[1] > MAX_TREE_COLUMNS:
        steps = load_narrow(queries, (query, column)) * scale - load_narrow(points, (point, column)) * scale
        sums = sums + steps * steps
        column += NARROW
    square = total(sums)
    for rest in range(column, points.shape[1]):
        step = queries[query, rest] * scale - points[point, rest] * scale
        square += step * step
    return np.sqrt(square) / scale


@kernel(allocates=False)
def _sift(
    products: np.ndarray,
    rows: _Rows,
    start: int,
    count: int,
    queries: _Rows,
    which: np.ndarray,
    own_points: bool,
    links: Links,
    scales: tuple[float, float],
    k: int,
    lists: np.ndarray,
) -> None:
    """Offer each query the points of a block that their products cannot rule out. With tags, only its outsiders."""
    exact_scale, rough_scale = scales
    tags, upward = links.tags, -np.int64(links.both_ways)
    for row in range(len(which)):
        query = which[row]
        limit = squared_limit(lists[row, DISTANCE, k - 1], rough_scale) - queries.floors[query]
        for at in range(0, count, WIDE):
            hits = load(rows.floors, start + at) - load(products, row * count + at) * 2.0 <= limit
            if hits and len(links.targets):
                hits &= (load(tags, start + at) < tags[query]) | (upward & (load(tags, start + at) > tags[query]))
            hits &= first_lanes(count - at)
            while hits:
                point = start + at + lowest_bit(hits)
                hits &= hits - 1
                if not (own_points and point == query):
                    distance = _distance(queries.exact, query, rows.exact, point, exact_scale)
                    insert(lists, row, link_length(links.cores, query, point, distance), point, rows.exact)
                    limit = squared_limit(lists[row, DISTANCE, k - 1], rough_scale) - queries.floors[query]
