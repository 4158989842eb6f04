"""Exact search in few columns."""

from functools import cached_property

import numpy as np

from coterie._runtime import map_chunks
from coterie.geometry._blocks import BlockSearch
from coterie.geometry._lanes import WIDE, aligned_lanes
from coterie.geometry._links import Links, link_in_tree, tag_nodes
from coterie.geometry._neighbors import Neighbors, empty_neighbors, find_neighbors, locate
from coterie.geometry._scale import HEADROOM, scale_for
from coterie.geometry._tree import Tree, cell_borders, cut_runs, empty_columns

_PROBES = 8  # Runs of queries that show how well the tree prunes.
_FEWEST_RUNS = 256  # With fewer, the probes would cost more than they can save.
_ALWAYS_PRUNES = 10  # columns
# Costs, in units of one pair that the blocks estimate.
_LANE_COST = 40  # A lane of distances in the tree.
_QUERY_COST = 5000  # The fixed part of a query in the blocks.


class TreeSearch:
    """Runs the tree's kernels on the thread pool, or the blocks where it prunes too little. Both answer alike."""

    def __init__(self, tree: Tree, n_jobs: int | None) -> None:
        self.tree = tree
        self.n_jobs = n_jobs
        self._links_in_blocks = False

    def neighbors(self, k: int) -> Neighbors:
        self._links_in_blocks = self._blocks_pay(self.tree.columns, self.tree.borders, True, k)
        if self._links_in_blocks:
            return self._blocks.neighbors(k)
        return self._search(self.tree.columns, self.tree.borders, True, k)

    def query(self, Q: np.ndarray, k: int, magnitude: float) -> tuple[np.ndarray, np.ndarray]:
        tree = self.tree
        if magnitude * tree.scale > HEADROOM:
            return self._query_far(Q, k, magnitude)
        queries = empty_columns(Q.shape[1], len(Q))
        np.multiply(Q.T, np.float64(tree.scale), out=queries[:, : len(Q)])
        if len(Q) == 1:
            return self._search(queries, np.arange(2), False, k)[:2]
        homes = np.empty(len(Q), np.int64)
        map_chunks(lambda start, stop: locate(tree.nodes, tree.boxes, queries, start, stop, homes), len(Q), self.n_jobs)
        homes.sort()
        order, leaves = homes & 0xFFFFFFFF, homes >> 32
        for column in queries:
            column[: len(Q)] = column.take(order)
        borders = np.concatenate([[0], np.flatnonzero(leaves[1:] != leaves[:-1]) + 1, [len(Q)]])
        borders = cut_runs(borders, WIDE)
        if self._blocks_pay(queries, borders, False, k):
            return self._blocks.query(Q.astype(np.float64, copy=False), k, magnitude)
        distances, indices, _ = self._search(queries, borders, False, k)
        homes[order] = np.arange(len(Q))
        return distances.take(homes, axis=0), indices.take(homes, axis=0)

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
    def _blocks(self) -> BlockSearch:
        return BlockSearch(self.tree.points, self.n_jobs)

    def _blocks_pay(self, queries: np.ndarray, borders: np.ndarray, own_points: bool, k: int) -> bool:
        """Search the tree for a few runs of queries, and judge whether the blocks would be faster."""
        n_points, n_columns = self.tree.points.shape
        if n_columns <= _ALWAYS_PRUNES or len(borders) < _FEWEST_RUNS or n_points < _QUERY_COST:
            return False
        runs = ((np.arange(_PROBES) + 0.5) * (len(borders) - 1) / _PROBES).astype(np.intp)
        rows = np.concatenate([np.arange(borders[run], borders[run + 1]) for run in runs])
        found = empty_neighbors(borders[-1], k)
        effort = sum(find_neighbors(self.tree, queries, borders[run : run + 2], own_points, found) for run in runs)
        if effort * _LANE_COST < len(rows) * (n_points + _QUERY_COST):
            return False
        return bool(self._blocks.resolves(queries[:, rows].T / self.tree.scale, found.distances[rows, -1]).mean() > 0.8)

    def _search(self, queries: np.ndarray, borders: np.ndarray, own_points: bool, k: int) -> Neighbors:
        found = empty_neighbors(borders[-1], k)

        def search(first: int, last: int) -> None:
            find_neighbors(self.tree, queries, borders[first : last + 1], own_points, found)

        map_chunks(search, len(borders) - 1, self.n_jobs, self._runs_per_chunk(k), "Nearest neighbours")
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
