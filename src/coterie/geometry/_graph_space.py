"""What the spaces have in common that offer neighbours and nothing more."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from coterie._runtime import thread_count
from coterie.geometry._checks import check_count, one_each


class GraphSpace(ABC):
    """Distinct points in a canonical order, and their nearest neighbours: the part of `Space` that a graph needs."""

    def __init__(self, points: Any, inverse: np.ndarray, weights: ArrayLike | None, n_jobs: int | None) -> None:
        thread_count(n_jobs)
        self.points, self.inverse, self.n_jobs = points, inverse, n_jobs
        weights = np.ones(len(inverse)) if weights is None else one_each(weights, len(inverse), "weights")
        order = np.argsort(weights)  # So that the rounding does not depend on the order of the rows.
        self.weights = np.bincount(inverse[order], weights[order])
        self._neighbors: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def neighbors(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and indices, both (n_points, k), of each point's nearest other points, nearest first."""
        n = len(self.weights)
        if not check_count(k, n - 1):
            return np.empty((n, 0)), np.empty((n, 0), np.int32)
        if k not in self._neighbors:
            distances, indices = self._search_own(k + 1)
            own = indices == np.arange(n)[:, None]
            others = np.ones(own.shape, bool)
            others[np.arange(n), np.where(own.any(axis=1), own.argmax(axis=1), k)] = False
            self._neighbors = {k: (distances[others].reshape(n, k), indices[others].reshape(n, k))}
        return self._neighbors[k]

    def query(self, Q: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and indices, both (n_queries, k), of the points nearest to each row of `Q`, nearest first."""
        if Q.shape[1] != self._n_columns:
            raise ValueError(f"The queries have {Q.shape[1]} columns, but X has {self._n_columns}.")
        if not (check_count(k, len(self.weights)) and Q.shape[0]):
            return np.empty((Q.shape[0], k)), np.empty((Q.shape[0], k), np.int32)
        return self._search(Q, k)

    @abstractmethod
    def link_parts(self, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lengths and edges of a shortest tree over groups of points, each taken as a whole."""

    def forget(self) -> None:
        """Free the memory of the remembered neighbours."""
        self._neighbors = {}

    @property
    def _n_columns(self) -> int:
        return self.points.shape[1]

    @abstractmethod
    def _search(self, Q: Any, k: int) -> tuple[np.ndarray, np.ndarray]: ...

    def _search_own(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each point's `k` nearest points, itself included."""
        return self._search(self.points, k)


def averaging(parts: np.ndarray, dtype: Any = np.float64) -> csr_array:
    """The matrix that turns a row for each point into the mean row of each part."""
    return csr_array(((1 / np.bincount(parts)[parts]).astype(dtype), (parts, np.arange(len(parts)))))


def tree_of(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lengths and edges of the minimum spanning tree of a full matrix, whose zeros are distances too."""
    edges = np.column_stack(minimum_spanning_tree(distances / (distances.max() or 1) + 1).nonzero())
    return distances[tuple(edges.T)], edges
