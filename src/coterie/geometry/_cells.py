"""Approximate search: k-means cells, visited from the nearest outwards for as long as they yield neighbours.

The nearest cells are found by the same search among the centres, so the time per query grows only slowly with the
number of points.
"""

import numpy as np
from scipy.sparse import csr_array

from coterie._runtime import map_chunks, thread_count
from coterie.geometry._lanes import WIDE
from coterie.geometry._scanning import Nearest, nothing_found, offer_back, scan_cells, scan_second_neighbors
from coterie.geometry._shortlist import DISTANCE, POINT, shortlists
from coterie.geometry._squares import aligned_rows

_POINTS_PER_CELL = 64
_CENTRES_PER_CELL = 32
_MIN_CELLS = 16  # A search would visit most of any fewer.
_SAMPLE_PER_CELL = 24
_CROWD = 6  # A cell is crowded if it has this many times its share of the sample.
_LLOYD_STEPS = 2  # More steps buy no recall.
_VISITS_PER_ROUND = 3  # A query stops after a round that changes nothing.
_MAX_VISITS = 24


class Cells:
    """An index of `points`. A query's answer does not depend on the other queries or on the threads."""

    def __init__(self, points: np.ndarray, n_jobs: int | None, cell_size: int = _POINTS_PER_CELL) -> None:
        self.points, self.n_jobs = points, n_jobs
        n_cells, everyone = len(points) // cell_size, np.arange(len(points), dtype=np.int32)
        self.centres = Cells(self._k_means(n_cells), n_jobs, _CENTRES_PER_CELL) if n_cells >= _MIN_CELLS else None
        self._own_routes: np.ndarray | None = self._routes(points, everyone)
        homes = self._own_routes[:, 0]
        self.members = np.argsort(homes, kind="stable").astype(np.int32)
        self.cell_ranks: np.ndarray = np.argsort(self.centres.tour) if self.centres else np.zeros(1, np.intp)
        self.borders = np.concatenate(([0], np.bincount(homes, minlength=len(self.cell_ranks)).cumsum()))
        # In this order, points that follow each other visit the same cells, which then stay in the cache.
        self.tour: np.ndarray = np.argsort(self.cell_ranks[homes], kind="stable")

    def search(self, Q: np.ndarray, rows: np.ndarray, k: int) -> Nearest:
        """The `k` nearest points to each of ``Q[rows]``."""
        return self._follow(Q, rows, self._routes(Q, rows), k)

    def search_own(self, k: int) -> Nearest:
        """The `k` nearest points to each point. Neighbours' neighbours supply most of those that the cells miss."""
        n = len(self.points)
        everyone = np.arange(n, dtype=np.int32)
        routes, self._own_routes = self._own_routes, None
        found = self._follow(
            self.points, everyone, self._routes(self.points, everyone) if routes is None else routes, k
        )
        if self.centres:
            offer_back(found)
            known = found.indices.copy()

            def refine(start: int, stop: int) -> None:
                scratch = np.full(n, -1, np.int32), np.empty(k * k + 1, np.int32), np.empty((1, 8), self.points.dtype)
                scan_second_neighbors(self.points, self.tour[start:stop], known, *scratch, found)

            map_chunks(refine, n, self.n_jobs, self._chunk_size(n), "Refining neighbours")
            offer_back(found)
        return found

    def _k_means(self, n_cells: int) -> np.ndarray:
        n = len(self.points)
        sample = np.random.default_rng(0).permutation(n)[: _SAMPLE_PER_CELL * n_cells].astype(np.int32)
        centres = aligned_rows(n_cells, self.points.shape[1], self.points.dtype)
        centres[:] = self.points[sample[:n_cells]]
        for _ in range(_LLOYD_STEPS):
            homes = Cells(centres, self.n_jobs, _CENTRES_PER_CELL).search(self.points, sample, 1).indices[:, 0]
            homes = _share_out_crowds(homes)
            counts = np.bincount(homes)
            means = csr_array(((1 / counts[homes]).astype(centres.dtype), (homes, sample)), shape=(len(counts), n))
            centres = aligned_rows(len(counts), self.points.shape[1], self.points.dtype)
            centres[:] = means @ self.points
        return centres

    def _routes(self, Q: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if not self.centres:
            return np.zeros((len(rows), 1), np.int32)
        return self.centres.search(Q, rows, min(_MAX_VISITS, len(self.centres.points))).indices

    def _follow(self, Q: np.ndarray, rows: np.ndarray, routes: np.ndarray, k: int) -> Nearest:
        found, order = nothing_found(len(rows), k), np.argsort(self.cell_ranks[routes[:, 0]], kind="stable")

        def follow(start: int, stop: int) -> None:
            chosen, lists = order[start:stop], shortlists(stop - start, k)
            seekers, limits = np.arange(len(chosen)), lists[:, DISTANCE, k - 1]
            own_rows, own_routes, squares = rows[chosen], routes[chosen], np.zeros((4, WIDE), Q.dtype)
            for first in range(0, routes.shape[1], _VISITS_PER_ROUND):
                cells, before = own_routes[seekers, first : first + _VISITS_PER_ROUND], limits[seekers]
                visits = np.sort(cells.astype(np.int64) << 32 | seekers[:, None], axis=None)
                scan_cells(Q, own_rows, visits, self.points, self.members, self.borders, squares, k, lists)
                seekers = seekers[(limits[seekers] < before) | (before == np.inf)]
                if not len(seekers):
                    break
            if len(short := seekers[limits[seekers] == np.inf]):  # Their whole route held fewer than k points.
                lists[short] = np.inf
                scan_cells(Q, own_rows, short, self.points, self.members, self.borders[[0, -1]], squares, k, lists)
            found.squares[chosen], found.indices[chosen] = lists[:, DISTANCE, :k], lists[:, POINT, :k]

        map_chunks(follow, len(rows), self.n_jobs, self._chunk_size(len(rows)), "Nearest neighbours")
        return found

    def _chunk_size(self, n_queries: int) -> int:
        """Large, since the queries of a chunk share the loading of each cell."""
        return min(max(n_queries // (2 * thread_count(self.n_jobs)) + 1, 256), 16384)


def _share_out_crowds(homes: np.ndarray) -> np.ndarray:
    """Deal the points of each crowded cell out among several, and number the cells without gaps.

    Under heavy tails, the centre nearest to the middle is the nearest to most points, and searches would be quadratic.
    """
    counts = np.bincount(homes)
    parts = np.where(counts > _CROWD * _SAMPLE_PER_CELL, counts // _SAMPLE_PER_CELL, counts > 0)
    cells = (parts.cumsum() - parts)[homes] + np.arange(len(homes)) % parts[homes]
    return np.unique(cells, return_inverse=True)[1]
