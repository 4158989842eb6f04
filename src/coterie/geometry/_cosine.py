"""Cosine distance as Euclidean distance between rows of length 1, which ranks neighbours in the same way."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from coterie._runtime import map_chunks
from coterie.geometry._sparse import tidy_rows
from coterie.geometry._squares import aligned_rows


def unit_rows(X: Any, n_jobs: int | None = None) -> Any:
    """A copy of `X` with each row scaled to length 1. Rows of zeros stay at the origin, at distance 1 from the rest.

    Dense rows are rounded to float32, so that multiples of one row nearly always become one point.
    """
    if issparse(X):
        rows = tidy_rows(X)
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        rows.data /= abs(rows).max(axis=1).toarray().ravel()[owners]
        rows.data /= np.sqrt(np.bincount(owners, rows.data**2))[owners]
        return rows
    units = aligned_rows(X.shape[0], X.shape[1], np.float32)

    def scale(start: int, stop: int) -> None:
        block = X[start:stop].astype(np.float64, order="C")
        largest = np.abs(block).max(axis=1, keepdims=True)  # Dividing by this first keeps the squares finite.
        block /= np.where(largest > 0, largest, 1)
        units[start:stop] = block / np.maximum(np.sqrt(np.square(block).sum(axis=1, keepdims=True)), 1)

    map_chunks(scale, len(X), n_jobs, 2**16 // X.shape[1] + 1)
    return units
