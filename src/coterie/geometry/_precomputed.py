"""Neighbours from given distances: a full matrix, or a sparse graph whose absent entries are unknown."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse
from scipy.sparse.csgraph import connected_components

from coterie._runtime import kernel, map_chunks
from coterie.geometry._graph_space import GraphSpace, averaging, tree_of
from coterie.geometry._scanning import Nearest, nothing_found, offer_once
from coterie.geometry._sorting import ranks, sort_rows

_ROUNDING = 1e-3  # The largest share of the longest distance that may be rounding error, as in 1 - cosine in float16.
_ORDERING_NEIGHBORS = 8


class Columns(NamedTuple):
    """What stands in for coordinates: enough to read rows of distances to the fitted rows."""

    inverse: np.ndarray  # Each column's point.
    zero: float  # Distances up to here are rounding error.
    fingerprints: np.ndarray  # Sorted. A graph's rows seldom list themselves, so they are recognised by these.
    owners: np.ndarray  # The point of each fingerprint.

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.inverse.max()) + 1, len(self.inverse)


class PrecomputedSpace(GraphSpace):
    """The rows of a square matrix of distances, where rows at distance 0 are one point.

    A neighbour that a sparse graph does not supply has an infinite distance. Rebuilt from its `points`, the space
    answers queries only. The points are ordered by the distances to their neighbours, and by row where those tie.
    """

    def __init__(self, X: Any, *, weights: ArrayLike | None = None, n_jobs: int | None = None) -> None:
        if isinstance(X, Columns):
            super().__init__(X, X.inverse, weights, n_jobs)
            return
        matrix: Any = csr_array(X) if issparse(X) else np.asarray(X)
        self._matrix = matrix
        zero, n = _check_distances(matrix), matrix.shape[0]
        if issparse(matrix):
            copies = tuple(ends[matrix.data <= zero] for ends in matrix.tocoo().coords)
        else:
            firsts = map_chunks(lambda start, stop: (matrix[start:stop] <= zero).argmax(axis=1), n, n_jobs, 256)
            copies = np.arange(n), np.concatenate(firsts)
        groups = connected_components(coo_array((np.ones(len(copies[0])), copies), shape=(n, n)), directed=False)[1]
        self.n_jobs, self.points = n_jobs, Columns(groups, zero, np.empty(0, np.uint64), np.empty(0, np.int32))
        inverse = ranks(sort_rows(self._search_own(_ORDERING_NEIGHBORS)[0])[0])[groups]
        points = self.points._replace(inverse=inverse)
        if issparse(matrix):
            fingerprints, rows = np.unique(_fingerprints(matrix), return_index=True)
            points = points._replace(fingerprints=fingerprints, owners=inverse[rows])
        super().__init__(points, inverse, weights, n_jobs)

    def link_parts(self, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if issparse(self._matrix):  # Nothing is known, so each part hangs from the largest.
            order = np.argsort(np.bincount(parts), kind="stable")
            return np.ones(len(order) - 1), np.column_stack((order[:-1], np.full(len(order) - 1, order[-1])))
        means = averaging(parts[self.inverse])
        to_parts = map_chunks(lambda start, stop: means @ self._matrix[start:stop].T, means.shape[1], self.n_jobs, 256)
        return tree_of(means @ np.hstack(to_parts).T)

    def _search(self, Q: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        Q = csr_array(Q) if issparse(Q) else Q
        _check_signs(Q)
        found, (_, _, fingerprints, owners) = nothing_found(Q.shape[0], k), self.points
        if issparse(Q) and len(fingerprints):
            asked = _fingerprints(Q)
            places = np.searchsorted(fingerprints, asked).clip(max=len(fingerprints) - 1)
            known = fingerprints[places] == asked
            found.squares[known, 0], found.indices[known, 0] = 0, owners[places[known]]
        self._offer_rows(Q, np.arange(Q.shape[0]), np.arange(Q.shape[0], dtype=np.int32), found, self.n_jobs)
        return found

    def _search_own(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        inverse, matrix = self.points.inverse, self._matrix
        found = nothing_found(self.points.shape[0], k)
        found.squares[:, 0], found.indices[:, 0] = 0, np.arange(len(found.indices))
        if issparse(matrix):
            # Copies list different neighbours, and a graph may give a link at one end only.
            for side in (matrix, matrix.T.tocsr()):
                self._offer_rows(side, np.arange(len(inverse)), inverse, found, n_jobs=1)
        else:
            self._offer_rows(matrix, np.unique(inverse, return_index=True)[1], inverse, found, self.n_jobs)
        return found

    def _offer_rows(self, matrix: Any, rows: np.ndarray, lists: np.ndarray, found: Nearest, n_jobs: int | None) -> None:
        """Offer the entries of each of the `rows` to the list ``lists[row]``. The lists hold plain distances."""
        inverse, zero, n = self.points.inverse, self.points.zero, matrix.shape[1]

        def offer(start: int, stop: int) -> None:
            block = matrix[rows[start:stop]]
            if issparse(block):
                starts, points, values = block.indptr.astype(np.int64), inverse[block.indices], block.data
            else:
                starts, points, values = np.arange(len(block) + 1) * n, np.tile(inverse, len(block)), block.ravel()
            _offer_entries(starts, points, values.astype(np.float64, copy=False), zero, lists[rows[start:stop]], found)

        map_chunks(offer, len(rows), n_jobs, 16384 if issparse(matrix) else 2**19 // n + 1)


def _check_signs(matrix: Any) -> float:
    """Refuse negative distances, and return the most that may be rounding error."""
    values = matrix.data if issparse(matrix) else matrix
    lowest, rounding = float(values.min(initial=0)), _ROUNDING * float(values.max(initial=0))
    if lowest < -rounding:
        raise ValueError(f'Negative values in data: metric="precomputed" takes distances, but X holds {lowest:g}.')
    return rounding


def _check_distances(matrix: Any) -> float:
    """Refuse what cannot be distances, and return the largest distance of a row from itself."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f'metric="precomputed" takes a square matrix of distances, but X has shape {matrix.shape}.')
    rounding, diagonal = _check_signs(matrix), matrix.diagonal()
    if diagonal.max() > rounding:
        row = diagonal.argmax()
        raise ValueError(
            f'metric="precomputed" takes distances, but row {row} of X is at {diagonal[row]:g} from itself. '
            "Turn similarities into distances first, for example as 1 - similarity."
        )
    return max(float(diagonal.max()), 0.0)


def _fingerprints(matrix: csr_array) -> np.ndarray:
    """A 64-bit hash of each row, whatever the order of its entries."""
    mixed = matrix.data.astype(np.float64).view(np.uint64) + matrix.indices.astype(np.uint64) * np.uint64(2**61 - 1)
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return np.diff(np.concatenate((np.zeros(1, np.uint64), mixed.cumsum()))[matrix.indptr])


@kernel(allocates=False)
def _offer_entries(
    starts: np.ndarray, points: np.ndarray, values: np.ndarray, zero: float, lists: np.ndarray, found: Nearest
) -> None:
    for row in range(len(lists)):
        for entry in range(starts[row], starts[row + 1]):
            offer_once(found, lists[row], values[entry] if values[entry] > zero else 0.0, points[entry])
