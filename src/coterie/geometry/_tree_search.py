"""Exact search in few columns."""

import numpy as np

from coterie._runtime import map_chunks
from coterie.geometry._lanes import WIDE, aligned_lanes
from coterie.geometry._links import Links, link_in_tree, tag_nodes
from coterie.geometry._neighbors import Neighbors, empty_neighbors, find_neighbors, locate
from coterie.geometry._scale import HEADROOM, scale_for
from coterie.geometry._tree import Tree, cell_borders, cut_runs, empty_columns


class TreeSearch:
    """Runs the tree's kernels on the thread pool."""

    def __init__(self, tree: Tree, n_jobs: int | None) -> None:
        self.tree = tree
        self.n_jobs = n_jobs

    def neighbors(self, k: int) -> Neighbors:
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
        distances, indices, _ = self._search(queries, cut_runs(borders, WIDE), False, k)
        homes[order] = np.arange(len(Q))
        return distances.take(homes, axis=0), indices.take(homes, axis=0)

    def link(self, links: Links) -> None:
        tree = self.tree
        ranges = np.empty((len(tree.nodes), 2), np.int32)
        tag_nodes(tree.nodes, links.tags, ranges)

        def search(first: int, last: int) -> None:
            link_in_tree(tree, ranges, tree.borders[first : last + 1], links, aligned_lanes(6, 0.0), self._stack())

        map_chunks(search, len(tree.borders) - 1, self.n_jobs, self._runs_per_chunk(1))

    def cells(self, max_points: int) -> np.ndarray:
        return cell_borders(self.tree, max_points)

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
                distances[rows], indices[rows] = search.query(Q[rows], k, 0.0)
        return distances, indices

    def _stack(self) -> np.ndarray:
        return np.empty(self.tree.depth + 2, np.int64)

    def _runs_per_chunk(self, k: int) -> int:
        """Few enough to stay near a tenth of a second where the tree prunes badly."""
        n_points, n_columns = self.tree.points.shape
        work = min(n_points, (50 + k) << n_columns) * n_columns + 10 * k * k
        return max(1, min(30_000_000 // work, 1024, max(len(self.tree.borders) // 16, 32)))
