"""The space that suits each kind of input."""

from typing import Any

from numpy.typing import ArrayLike
from scipy.sparse import issparse

from coterie.geometry._approximate import ApproximateSpace
from coterie.geometry._graph_space import GraphSpace
from coterie.geometry._precomputed import Columns, PrecomputedSpace
from coterie.geometry._space import Space
from coterie.geometry._sparse import SparseSpace


def open_space(
    X: Any,
    *,
    precomputed: bool = False,
    approximate: bool = False,
    weights: ArrayLike | None = None,
    n_jobs: int | None = None,
    overwrite: bool = False,
) -> Space | GraphSpace:
    """A space of `X`, which may be another space's `points`. Only dense rows are ever searched approximately."""
    if precomputed or isinstance(X, Columns):
        return PrecomputedSpace(X, weights=weights, n_jobs=n_jobs)
    if issparse(X):
        return SparseSpace(X, weights=weights, n_jobs=n_jobs)
    if approximate:
        return ApproximateSpace(X, weights=weights, n_jobs=n_jobs, overwrite=overwrite)
    return Space(X, weights=weights, n_jobs=n_jobs)
