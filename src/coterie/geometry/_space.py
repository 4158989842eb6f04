"""The distinct rows of an array, and the searches over them."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from coterie._runtime import map_chunks, thread_count
from coterie.geometry._blocks import BlockSearch, distinct_rows
from coterie.geometry._checks import as_rows, check_count, magnitude, one_each
from coterie.geometry._links import Links, link_to_neighbors, new_links
from coterie.geometry._neighbors import Neighbors, empty_neighbors
from coterie.geometry._scale import scale_for
from coterie.geometry._sorting import ranks, sort_by_keys
from coterie.geometry._spanning import join_components
from coterie.geometry._tree import MAX_TREE_COLUMNS, build_tree
from coterie.geometry._tree_search import TreeSearch

_SEED_NEIGHBORS = 7  # Enough to settle most links without a search.


class Space:
    """The distinct rows of `X` in a canonical order, with exact Euclidean searches over them.

    The order and every result are the same for any order of the rows and any number of threads. Among equally distant
    points the lexicographically smallest comes first, and among equally long edges the smallest pair. Indices are
    int32 and refer to `points`. Neighbours and the plain spanning tree are computed once and shared between callers,
    so do not write to them.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers.
    weights : array-like of shape (n_rows,), optional
        The weight of each row; 1 by default.
    n_jobs : int, optional
        The number of threads; all usable cores by default.

    Attributes
    ----------
    points : ndarray of shape (n_points, n_columns)
        The distinct rows, as float64. Above 32 columns, float32 stays float32.
    inverse : ndarray of shape (n_rows,)
        Each row's point, so that ``points[inverse]`` equals `X`.
    weights : ndarray of shape (n_points,)
        The total weight of each point's rows.

    Examples
    --------
    >>> space = Space([[5.0], [0.0], [1.0], [5.0]])
    >>> space.points.ravel(), space.weights
    (array([0., 1., 5.]), array([1., 1., 2.]))
    >>> space.spanning_tree()[0]
    array([1., 4.])
    """

    def __init__(self, X: ArrayLike, *, weights: ArrayLike | None = None, n_jobs: int | None = None) -> None:
        rows = as_rows(X)
        if not len(rows):
            raise ValueError("X has no rows.")
        thread_count(n_jobs)
        self.n_jobs = n_jobs
        largest = magnitude(rows)
        self._search: TreeSearch | BlockSearch
        if rows.shape[1] <= MAX_TREE_COLUMNS:
            tree, self.inverse = build_tree(rows, scale_for(largest), n_jobs)
            self.points, self._search = tree.points, TreeSearch(tree, n_jobs)
        else:
            self.points, self.inverse = distinct_rows(rows, n_jobs)
            self._search = BlockSearch(self.points, n_jobs)
        if weights is not None:
            self.weights = self._sum_by_point(one_each(weights, len(rows), "weights"))
        self._neighbors = empty_neighbors(len(self.points), 0)

    @cached_property
    def weights(self) -> np.ndarray:
        if len(self.points) == len(self.inverse):
            return np.ones(len(self.points))
        return np.bincount(self.inverse).astype(np.float64)

    @cached_property
    def lexicographic_rank(self) -> np.ndarray:
        """Each point's place when the points are sorted by their first column, then their second, and so on."""
        if isinstance(self._search, TreeSearch):
            return self._search.lexicographic_rank
        return np.arange(len(self.points), dtype=np.int32)

    def neighbors(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and indices, both (n_points, k), of each point's nearest other points, nearest first."""
        distances, indices, _ = self._at_least(check_count(k, len(self.points) - 1))
        return np.ascontiguousarray(distances[:, :k]), np.ascontiguousarray(indices[:, :k])

    def query(self, Q: ArrayLike, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and indices, both (len(Q), k), of the points nearest to each row of `Q`, nearest first."""
        queries, k = as_rows(Q, "queries"), check_count(k, len(self.points))
        if queries.shape[1] != self.points.shape[1]:
            raise ValueError(f"The queries have {queries.shape[1]} columns, but X has {self.points.shape[1]}.")
        if not (k and len(queries)):
            return empty_neighbors(len(queries), k)[:2]
        return self._search.query(queries, k, magnitude(queries, "queries"))

    def spanning_tree(self, core_distances: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The lengths and edges of the minimum spanning tree, shortest first, each edge with its smaller end first.

        With `core_distances`, one for each point, an edge is as long as the largest of its ends' distance and their
        two core distances: their mutual reachability.
        """
        if core_distances is None:
            return self._plain_spanning_tree
        cores = one_each(core_distances, len(self.points), "core_distances")
        if cores.min() < 0 or cores.max() == np.inf:
            raise ValueError("core_distances must be finite and not negative.")
        return self._span(cores)

    def nearest_denser(self, density: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The distance to each point's nearest denser point, and its index: infinity and -1 for the densest.

        Of two points with equal `density`, the lexicographically smaller counts as denser.
        """
        falling = -one_each(density, len(self.points), "density")
        order, _ = sort_by_keys(falling, 1, lambda _, points: self.lexicographic_rank[points])
        links = new_links(ranks(order), both_ways=False)
        links.bounds[0] = -1
        if len(order) > 1:
            self._find_links(links)
        links.lengths[order[0]], links.targets[order[0]] = np.inf, -1
        return links.lengths, links.targets

    def cells(self, max_points: int) -> np.ndarray:
        """Borders that cut the points into runs of at most `max_points`: cell i is ``points[b[i]:b[i + 1]]``.

        Up to 32 columns the cells are compact boxes, nodes of the k-d tree. Above, they are only slabs of the
        lexicographic order.
        """
        if max_points < 1:
            raise ValueError(f"max_points must be at least 1, not {max_points!r}.")
        return self._search.cells(max_points)

    def forget(self) -> None:
        """Free the memory of the remembered neighbours and spanning tree."""
        self._neighbors = empty_neighbors(len(self.points), 0)
        vars(self).pop("_plain_spanning_tree", None)

    def _sum_by_point(self, weights: np.ndarray) -> np.ndarray:
        # Adding in order of size makes the rounding independent of the order of the rows.
        order = np.argsort(weights) if len(self.points) < len(weights) else slice(None)
        return np.bincount(self.inverse[order], weights[order])

    def _at_least(self, k: int) -> Neighbors:
        neighbors = self._neighbors
        if neighbors.indices.shape[1] < k:
            self._neighbors = neighbors = self._search.neighbors(k)
        return neighbors

    def _find_links(self, links: Links) -> None:
        points = self.points
        neighbors = (
            self._neighbors
            if self._neighbors.indices.shape[1] >= 4
            else self._at_least(min(_SEED_NEIGHBORS, len(points) - 1))
        )
        map_chunks(
            lambda *chunk: link_to_neighbors(points, neighbors, links, *chunk), len(points), self.n_jobs, 1 << 14
        )
        self._search.link(links)

    @cached_property
    def _plain_spanning_tree(self) -> tuple[np.ndarray, np.ndarray]:
        return self._span(None)

    def _span(self, cores: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        lengths, edges = join_components(self.points, cores, self._find_links)
        order, _ = sort_by_keys(lengths, 2, lambda end, tied: self.lexicographic_rank[edges[tied, end]])
        return lengths.take(order), edges.take(order, axis=0)
