"""The searches in terms of the rows of an array, copies included."""

import numpy as np
from numpy.typing import ArrayLike

from coterie._runtime import kernel, map_chunks
from coterie.geometry._checks import check_count, one_each
from coterie.geometry._sorting import members
from coterie.geometry._space import Space


def nearest_neighbors(
    X: ArrayLike, k: int, *, queries: ArrayLike | None = None, n_jobs: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Find the exact `k` nearest rows to each row of `X`, or to each of `queries`.

    Among equally distant rows the lexicographically smallest comes first, and among identical ones the earliest.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers.
    k : int
        The number of neighbours.
    queries : array-like of shape (n_queries, n_columns), optional
        New points. By default the rows of `X` are the queries, and each is left out of its own neighbours.
    n_jobs : int, optional
        The number of threads; all usable cores by default.

    Returns
    -------
    distances : ndarray of shape (n_queries, k)
        Euclidean distances, nearest first.
    indices : ndarray of shape (n_queries, k)
        The rows of `X` at those distances.

    Examples
    --------
    >>> distances, indices = nearest_neighbors([[0, 0], [3, 4], [3, 5]], 1)
    >>> distances.ravel(), indices.ravel()
    (array([5., 1., 1.]), array([1, 2, 1]))
    """
    space = Space(X, n_jobs=n_jobs)
    n_rows, n_points, own_rows = len(space.inverse), len(space.points), queries is None
    k = check_count(k, n_rows - own_rows)
    found = space.neighbors(min(k, n_points - 1)) if queries is None else space.query(queries, min(k, n_points))
    rows, borders = members(space.inverse, len(space.points))
    shape = n_rows if own_rows else len(found[0]), k
    distances, indices = np.empty(shape), np.empty(shape, np.intp)
    map_chunks(
        lambda *chunk: _list_rows(*found, rows, borders, space.inverse, own_rows, distances, indices, *chunk),
        len(distances),
        n_jobs,
    )
    return distances, indices


def spanning_tree(X: ArrayLike, *, core_neighbors: int = 0, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Find the exact Euclidean minimum spanning tree of the rows of `X`.

    Among equally long edges the lexicographically smallest pair of rows wins. Copies of a row hang from its first.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers.
    core_neighbors : int, default=0
        If positive, use mutual reachability: an edge is no shorter than the distance from either of its ends to that
        end's `core_neighbors`-th nearest other row. scikit-learn's HDBSCAN has ``min_samples = core_neighbors + 1``.
    n_jobs : int, optional
        The number of threads; all usable cores by default.

    Returns
    -------
    lengths : ndarray of shape (n_rows - 1,)
        Shortest first.
    edges : ndarray of shape (n_rows - 1, 2)
        The rows that each edge joins.

    Examples
    --------
    >>> lengths, edges = spanning_tree([[0, 0], [3, 4], [3, 5]])
    >>> lengths, edges.tolist()
    (array([1., 5.]), [[1, 2], [0, 1]])
    """
    space = Space(X, n_jobs=n_jobs)
    core_neighbors = check_count(core_neighbors, len(space.inverse) - 1, "core_neighbors")
    cores = _core_distances(space, core_neighbors) if core_neighbors else None
    lengths, edges = space.spanning_tree(cores)
    rows, borders = members(space.inverse, len(space.points))
    if len(rows) == len(space.points):
        return lengths, rows.take(edges)
    firsts = rows[borders[:-1]]
    copies = np.delete(rows, borders[:-1])
    copied = space.inverse[copies]
    edges = np.concatenate([np.column_stack([firsts[copied], copies]), firsts.take(edges)])
    if cores is None:
        return np.concatenate([np.zeros(len(copies)), lengths]), edges
    lengths = np.concatenate([cores[copied], lengths])
    order = np.argsort(lengths, kind="stable")
    return lengths[order], edges[order]


def nearest_denser(X: ArrayLike, density: ArrayLike, *, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Find each row's nearest denser row, exactly.

    Of two rows with equal density the lexicographically smaller counts as denser, and of two identical ones the
    earlier. So the links form one tree, rooted at the densest row.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers.
    density : array-like of shape (n_rows,)
        Any score; only its order matters.
    n_jobs : int, optional
        The number of threads; all usable cores by default.

    Returns
    -------
    distances : ndarray of shape (n_rows,)
        Infinity for the densest row.
    indices : ndarray of shape (n_rows,)
        -1 for the densest row.

    Examples
    --------
    >>> nearest_denser([[0], [1], [3]], density=[1, 5, 2])
    (array([ 1., inf,  2.]), array([ 1, -1,  1]))
    """
    space = Space(X, n_jobs=n_jobs)
    inverse, n_rows = space.inverse, len(space.inverse)
    density = one_each(density, n_rows, "density")
    peaks, densest_copy = np.full(len(space.points), -np.inf), np.full(len(space.points), n_rows)
    np.maximum.at(peaks, inverse, density)
    at_peak = np.flatnonzero(density == peaks[inverse])
    np.minimum.at(densest_copy, inverse[at_peak], at_peak)
    lengths, targets = space.nearest_denser(peaks)
    distances, indices = np.zeros(n_rows), densest_copy[inverse]
    distances[densest_copy], indices[densest_copy] = lengths, np.where(targets < 0, -1, densest_copy[targets])
    return distances, indices


def _core_distances(space: Space, k: int) -> np.ndarray:
    """Each point's distance to its k-th nearest other row."""
    distances, indices = space.neighbors(min(k, len(space.points) - 1))
    if len(space.points) == len(space.inverse):
        return distances[:, -1]
    cores, passed = np.zeros(len(distances)), space.weights - 1
    for distance, index in zip(distances.T, indices.T, strict=True):
        cores = np.where(passed < k, distance, cores)
        passed += space.weights[index]
    return cores


@kernel(allocates=False)
def _list_rows(
    point_distances: np.ndarray,
    point_indices: np.ndarray,
    rows: np.ndarray,
    borders: np.ndarray,
    inverse: np.ndarray,
    own_rows: bool,
    distances: np.ndarray,
    indices: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Turn lists of points into lists of rows. With `own_rows`, a row's list starts with its own copies."""
    k, no_copies = distances.shape[1], len(rows) == len(borders) - 1
    for place in range(start, stop):
        query = rows[place] if own_rows else place
        if no_copies:
            for at in range(k):
                distances[query, at] = point_distances[place, at]
                indices[query, at] = rows[np.uint32(point_indices[place, at])]
            continue
        source = np.int64(inverse[query]) if own_rows else place
        filled, at = 0, -1 if own_rows else 0
        while filled < k:
            point = source if at < 0 else np.int64(point_indices[source, at])
            member = borders[point]
            while member < borders[point + 1] and filled < k:
                if at >= 0 or member != place:
                    distances[query, filled] = 0.0 if at < 0 else point_distances[source, at]
                    indices[query, filled] = rows[member]
                    filled += 1
                member += 1
            at += 1
