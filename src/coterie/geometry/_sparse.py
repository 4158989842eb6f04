"""Exact neighbours of sparse rows, through the list of the rows in each column."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from coterie._runtime import kernel, map_chunks
from coterie.geometry._graph_space import GraphSpace, averaging, tree_of
from coterie.geometry._scanning import Nearest, nothing_found, offer

_FARTHEST_QUERY = 1e140  # In units of the largest fitted value. Its square is finite.


def tidy_rows(X: Any) -> csr_array:
    """A float64 copy with sorted columns, and with no repeated or zero entries."""
    rows = csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


class SparseSpace(GraphSpace):
    """The distinct rows of a sparse matrix, with an exact Euclidean search that never makes them dense.

    Every pair of rows is looked at, so the time grows with the square of the rows.
    """

    def __init__(self, X: Any, *, weights: ArrayLike | None = None, n_jobs: int | None = None) -> None:
        rows = tidy_rows(X)
        # Big-endian bytes sort by the columns first and then by the sizes of the values, whatever their unit.
        columns, values = rows.indices.astype(">i8"), rows.data.astype(">f8")
        spans = zip(rows.indptr[:-1], rows.indptr[1:], strict=True)
        keys = np.array([columns[start:stop].tobytes() + values[start:stop].tobytes() for start, stop in spans], object)
        _, kept, inverse = np.unique(keys, return_index=True, return_inverse=True)
        super().__init__(rows[kept], inverse.astype(np.int32), weights, n_jobs)
        self._shift = -math.frexp(np.abs(rows.data).max(initial=0))[1]

    def link_parts(self, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centres = averaging(parts) @ self._prepare(self.points)[0]
        products = (centres @ centres.T).toarray()
        squares = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        return tree_of(np.ldexp(np.sqrt(np.maximum(squares, 0)), -self._shift))

    @cached_property
    def _used_columns(self) -> np.ndarray:
        return np.unique(self.points.indices)

    @cached_property
    def _by_column(self) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        rows, norms = self._prepare(self.points)
        return _parts(rows.tocsc()), norms

    def _prepare(self, rows: csr_array) -> tuple[csr_array, np.ndarray]:
        """The scaled rows in the columns that the points use, and their whole squared norms."""
        with np.errstate(over="ignore"):
            values = np.ldexp(rows.data, self._shift).clip(-_FARTHEST_QUERY, _FARTHEST_QUERY)
        owners, used = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr)), self._used_columns
        places = np.searchsorted(used, rows.indices)
        shared = np.searchsorted(used, rows.indices, side="right") > places
        narrow = csr_array((values[shared], (owners[shared], places[shared])), shape=(rows.shape[0], len(used) + 1))
        # These sums run in the same order as the products in the search, so a row is at exactly 0 from itself.
        return narrow, np.bincount(owners, values * values, rows.shape[0]).astype(np.float64)

    def _search(self, Q: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        rows, query_norms = self._prepare(tidy_rows(Q))
        queries, (columns, norms), found = _parts(rows), self._by_column, nothing_found(Q.shape[0], k)

        def search(start: int, stop: int) -> None:
            _scan(queries, query_norms, columns, norms, np.zeros(len(norms)), found, start, stop)

        map_chunks(search, Q.shape[0], self.n_jobs, 128, "Nearest neighbours")
        return np.ldexp(np.sqrt(np.maximum(found.squares, 0)), -self._shift), found.indices


def _parts(matrix: Any) -> tuple[np.ndarray, ...]:
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


@kernel(allocates=False)
def _scan(
    queries: tuple,
    query_norms: np.ndarray,
    columns: tuple,
    norms: np.ndarray,
    products: np.ndarray,
    found: Nearest,
    start: int,
    stop: int,
) -> None:
    query_starts, query_columns, query_values = queries
    starts, points, values = columns
    for query in range(start, stop):
        for entry in range(query_starts[query], query_starts[query + 1]):
            column, value = query_columns[entry], query_values[entry]
            for at in range(starts[column], starts[column + 1]):
                products[points[at]] += value * values[at]
        limit, own = np.inf, query_norms[query]
        for point in range(len(norms)):
            square = own + norms[point] - 2 * products[point]
            products[point] = 0
            if square < limit:
                offer(found, query, square, point)
                limit = found.squares[query, -1]
