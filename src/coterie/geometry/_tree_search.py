"""Exact search in few columns."""

import math
from functools import cached_property

import numpy as np

from coterie._runtime import map_chunks
from coterie.geometry._blocks import BlockSearch
from coterie.geometry._homes import by_place, find_homes, nearest_at_home
from coterie.geometry._lanes import WIDE, aligned_lanes
from coterie.geometry._links import Links, link_in_tree, tag_nodes
from coterie.geometry._neighbors import Neighbors, Queries, empty_neighbors, find_neighbors, fit_in_keys
from coterie.geometry._scale import HEADROOM, scale_for
from coterie.geometry._sorting import argsort, ranks, sort_rows
from coterie.geometry._splitting import START
from coterie.geometry._tree import Tree, as_columns, cell_borders, cut_runs

_PROBES = 8  # Runs of queries that show how well the tree prunes.
_FEWEST_QUERIES = 1024  # With fewer, the probes would cost more than they can save.
_ALWAYS_PRUNES = 10  # columns
# Costs, in units of one pair that the blocks estimate.
_LANE_COST = 4  # One column of a lane of distances in the tree.
_QUERY_COST = 5000  # The fixed part of a query in the blocks.
_NO_RADII = np.empty(0)


class TreeSearch:
    """Runs the tree's kernels on the thread pool, or the blocks where it prunes too little. Both answer alike."""

    def __init__(self, tree: Tree, n_jobs: int | None) -> None:
        self.tree = tree
        self.n_jobs = n_jobs
        self._links_in_blocks = False

    def neighbors(self, k: int) -> Neighbors:
        queries = self._own_queries()
        if self._on_a_grid:
            queries = queries._replace(ranks=np.array([self.lexicographic_rank, ranks(self.lexicographic_rank)]))
        self._links_in_blocks = self._blocks_pay(queries, k)
        return self._blocks.neighbors(k) if self._links_in_blocks else self._search(queries, k)

    def query(self, Q: np.ndarray, k: int, magnitude: float) -> tuple[np.ndarray, np.ndarray]:
        if magnitude * self.tree.scale > HEADROOM:
            return self._query_far(Q, k, magnitude)
        if len(Q) == 1 and not self._prunes_little:
            return self._search(Queries(as_columns(Q, self.tree.scale), np.arange(2), _NO_RADII, False), k)[:2]
        (distances, indices, settled), places = self._visit_homes(Q, k)
        if settled.all():
            return distances, indices
        rows = np.flatnonzero(~settled)
        places, rows = by_place(places[rows], rows)
        if k == 1:  # With a radius to begin with, queries from several leaves do not lead each other astray.
            found = self._query_runs(Q, rows, np.array([0, len(rows)]), distances[rows, 0], k, magnitude)
            distances[rows], indices[rows] = found
            return distances, indices
        borders = np.flatnonzero(np.diff(places, prepend=-1, append=-1))
        distances, indices = self._query_runs(Q, rows, borders, _NO_RADII, k, magnitude)
        return distances.take(back := ranks(rows), axis=0), indices.take(back, axis=0)

    def link(self, links: Links) -> None:
        if self._links_in_blocks:
            self._blocks.link(links)
            return
        tree = self.tree
        ranges = np.empty((len(tree.nodes), 2), np.int32)
        tag_nodes(tree.nodes, links.tags, ranges)

        def search(first: int, last: int) -> None:
            link_in_tree(tree, ranges, tree.borders[first : last + 1], links, aligned_lanes(6, 0.0), self._stack())

        map_chunks(search, len(tree.borders) - 1, self.n_jobs, self._runs_per_chunk(1))

    def cells(self, max_points: int) -> np.ndarray:
        return cell_borders(self.tree, max_points)

    @cached_property
    def lexicographic_rank(self) -> np.ndarray:
        points, (low, high) = self.tree.points, self.tree.boxes[0].T / self.tree.scale
        if not self._on_a_grid or math.prod((high - low + 1).tolist()) > 2**53:
            return ranks(sort_rows(points)[0])
        # Reading each row as one number spares a sort for each column.
        place_values = np.cumprod(np.append(1, (high - low + 1)[:0:-1]))[::-1]
        return ranks(argsort(np.einsum("ij,j->i", points - low, place_values)))

    @cached_property
    def _on_a_grid(self) -> bool:
        return fit_in_keys(self.tree)

    @cached_property
    def _blocks(self) -> BlockSearch:
        return BlockSearch(self.tree.points, self.n_jobs)

    @cached_property
    def _prunes_little(self) -> bool:
        """The verdict on the points themselves, for queries that are too few to be probed."""
        return self._blocks_pay(self._own_queries(), 1)

    def _own_queries(self) -> Queries:
        return Queries(self.tree.columns, self.tree.borders, _NO_RADII, True)

    def _visit_homes(self, Q: np.ndarray, k: int) -> tuple[Neighbors, np.ndarray]:
        """What the queries' own leaves can settle, and where those leaves start."""
        tree, found, places = self.tree, empty_neighbors(len(Q), k), np.empty(len(Q), np.int32)

        def visit(start: int, stop: int) -> None:
            rows = np.multiply(Q[start:stop], np.float64(tree.scale), order="C")
            homes = find_homes(tree.nodes, tree.boxes, rows)
            places[start:stop] = tree.nodes[homes.leaves, START]
            if k == 1:
                nearest_at_home(tree, rows, homes, found, start)

        map_chunks(visit, len(Q), self.n_jobs, 4096)
        return found, places

    def _query_runs(
        self, Q: np.ndarray, rows: np.ndarray, borders: np.ndarray, radii: np.ndarray, k: int, magnitude: float
    ) -> tuple[np.ndarray, np.ndarray]:
        chosen = Q.take(rows, axis=0).astype(np.float64, copy=False)
        queries = Queries(as_columns(chosen, self.tree.scale), cut_runs(borders, WIDE), radii, False)
        if self._blocks_pay(queries, k) or (len(rows) < _FEWEST_QUERIES and self._prunes_little):
            return self._blocks.query(chosen, k, magnitude)
        return self._search(queries, k)[:2]

    def _blocks_pay(self, queries: Queries, k: int) -> bool:
        """Search the tree for a few runs of queries, and judge whether the blocks would be faster."""
        (n_points, n_columns), borders = self.tree.points.shape, queries.borders
        if n_columns <= _ALWAYS_PRUNES or borders[-1] < _FEWEST_QUERIES or n_points < _QUERY_COST:
            return False
        runs = ((np.arange(_PROBES) + 0.5) * (len(borders) - 1) / _PROBES).astype(np.intp)
        rows = np.concatenate([np.arange(borders[run], borders[run + 1]) for run in runs])
        found = empty_neighbors(borders[-1], k)
        effort = sum(find_neighbors(self.tree, queries.runs(run, run + 1), found) for run in runs)
        if effort * n_columns * _LANE_COST < len(rows) * (n_points + _QUERY_COST):
            return False
        probes = queries.columns[:, rows].T / self.tree.scale
        return bool(self._blocks.resolves(probes, found.distances[rows, -1]).mean() > 0.8)

    def _search(self, queries: Queries, k: int) -> Neighbors:
        found = empty_neighbors(queries.borders[-1], k)

        def search(first: int, last: int) -> None:
            find_neighbors(self.tree, queries.runs(first, last), found)

        map_chunks(search, len(queries.borders) - 1, self.n_jobs, self._runs_per_chunk(k), "Nearest neighbours")
        return found

    def _query_far(self, Q: np.ndarray, k: int, magnitude: float) -> tuple[np.ndarray, np.ndarray]:
        """Queries whose squared distances would overflow use a smaller scale, without costing the others precision."""
        tree, scale = self.tree, scale_for(magnitude)
        shrunk = tree._replace(
            columns=tree.columns / tree.scale * scale, boxes=tree.boxes / tree.scale * scale, scale=scale
        )
        far = np.abs(Q).max(axis=1) > np.float64(HEADROOM / tree.scale)
        distances, indices, _ = empty_neighbors(len(Q), k)
        for rows, search in (far, TreeSearch(shrunk, self.n_jobs)), (~far, self):
            if rows.any():
                distances[rows], indices[rows] = search.query(Q[rows], k, float(np.abs(Q[rows]).max()))
        return distances, indices

    def _stack(self) -> np.ndarray:
        return np.empty(self.tree.depth + 2, np.int64)

    def _runs_per_chunk(self, k: int) -> int:
        """Enough to be worth waking a thread, and few enough to stay near 0.1 s where the tree prunes badly."""
        n_points, n_columns = self.tree.points.shape
        work = min(n_points, (50 + k) << n_columns) * n_columns + 10 * k * k
        return max(1, min(30_000_000 // work, 1024, max(len(self.tree.borders) // 16, 32, 400_000 // work)))
