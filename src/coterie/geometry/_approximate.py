"""Approximate neighbours of dense rows with many columns."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from coterie._runtime import map_chunks
from coterie.geometry._cells import Cells
from coterie.geometry._checks import as_rows, magnitude
from coterie.geometry._graph_space import GraphSpace, averaging
from coterie.geometry._rows import spanning_tree
from coterie.geometry._scanning import Nearest
from coterie.geometry._sorting import sort_rows
from coterie.geometry._space import Space
from coterie.geometry._squares import aligned_rows

_MIN_EXPONENT = -20  # Smaller points are scaled up, lest the squares of their differences underflow.


class ApproximateSpace(GraphSpace):
    """The distinct rows of `X`, with an approximate Euclidean search that takes near-linear time.

    The distances are true, but a point's list may miss some of its nearest neighbours. A fitted row always finds
    itself. Results are the same for any order of the rows and any number of threads.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers. They are kept as float32 if that loses nothing.
    weights : array-like of shape (n_rows,), optional
        The weight of each row; 1 by default.
    n_jobs : int, optional
        The number of threads; all usable cores by default.
    overwrite : bool, default False
        Whether the memory of `X` may be used for `points`.

    Attributes
    ----------
    points, inverse, weights : ndarray
        As for `Space`.

    Examples
    --------
    >>> space = ApproximateSpace([[5.0], [0.0], [1.0], [5.0]])
    >>> space.neighbors(1)[0].ravel()
    array([1., 1., 4.])
    """

    def __init__(
        self, X: ArrayLike, *, weights: ArrayLike | None = None, n_jobs: int | None = None, overwrite: bool = False
    ) -> None:
        rows = X if isinstance(X, np.ndarray) and X.dtype == np.float16 and X.ndim == 2 else as_rows(X)
        if not len(rows):
            raise ValueError("X has no rows.")
        exponent = math.frexp(magnitude(rows))[1]
        order, differs = sort_rows(rows)
        inverse = np.empty(len(rows), np.int32)
        inverse[order] = np.cumsum(differs) - 1
        super().__init__(_gather(rows, order[differs], overwrite, n_jobs), inverse, weights, n_jobs)
        top = np.finfo(self.points.dtype).maxexp // 2 - 16  # Squared distances are finite up to a little above 2**top.
        self._shift, self._farthest = 0 if _MIN_EXPONENT <= exponent <= top else top - exponent, 2.0 ** (top + 4)

    @property
    def exact(self) -> bool:
        """Whether there are so few points that all pairs are compared."""
        return self._cells.centres is None

    def link_parts(self, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return link_means(self, parts)

    @cached_property
    def _cells(self) -> Cells:
        return Cells(np.ldexp(self.points, self._shift) if self._shift else self.points, self.n_jobs)

    def _search(self, Q: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        largest = magnitude(Q, "queries")
        if self._shift or largest > self._farthest:
            with np.errstate(over="ignore"):
                Q = np.ldexp(Q, self._shift, dtype=np.float64).clip(-self._farthest, self._farthest)
        Q = np.require(Q, self.points.dtype, ["C", "A", "W"])
        return self._distances(self._cells.search(Q, np.arange(len(Q), dtype=np.int32), k))

    def _search_own(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        return self._distances(self._cells.search_own(k))

    def _distances(self, found: Nearest) -> tuple[np.ndarray, np.ndarray]:
        distances = np.sqrt(found.squares, out=found.squares)
        return np.ldexp(distances, -self._shift) if self._shift else distances, found.indices


def link_means(space: Space | ApproximateSpace, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lengths and edges of the spanning tree of the parts' mean points."""
    means = averaging(parts, space.points.dtype) @ space.points
    return spanning_tree(means.astype(np.float64), n_jobs=space.n_jobs)  # Its kernels are compiled for that already.


def _gather(rows: np.ndarray, kept: np.ndarray, overwrite: bool, n_jobs: int | None) -> np.ndarray:
    """``rows[kept]`` in the narrowest type that holds it, so that equal values give equal results in any type."""
    blocks = (rows[start : start + 1024] for start in range(0, len(rows), 1024))
    with np.errstate(over="ignore"):
        narrow = rows.dtype != np.float64 or all((block.astype(np.float32) == block).all() for block in blocks)
    dtype = np.float32 if narrow else np.float64
    if overwrite and rows.dtype == dtype and rows.flags.carray:
        for start in range(0, rows.shape[1], 32):
            rows[: len(kept), start : start + 32] = rows[kept, start : start + 32]
        return rows if len(kept) == len(rows) else rows[: len(kept)].copy()
    points = aligned_rows(len(kept), rows.shape[1], dtype)

    def copy(start: int, stop: int) -> None:
        points[start:stop] = rows[kept[start:stop]]

    map_chunks(copy, len(kept), n_jobs, 1024)
    return points
