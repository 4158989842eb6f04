"""Rows seen as the estimator saw them: which are central, which are close to each other."""

from typing import Any

import numpy as np
from scipy import sparse
lazy from scipy.spatial.distance import cdist

from .._auto.sphere import on_sphere
from ._data import Clustering, Sample

N_TYPICAL = 3
_CELLS_AT_ONCE = 1 << 20
_MAX_MEDOID_ROWS = 500


def typical_positions(data: Clustering, sample: Sample) -> list[np.ndarray]:
    """Where in the sample each cluster's most central rows are, leaving out ties such as copies."""
    typical = []
    for members in sample.members():
        if data.metric == "precomputed":
            members = members[:: len(members) // _MAX_MEDOID_ROWS + 1]
        _, first = np.unique(_remoteness(data, sample.rows[members]), return_index=True)
        typical.append(members[first[:N_TYPICAL]])
    return typical


def _remoteness(data: Clustering, rows: np.ndarray) -> np.ndarray:
    if data.metric == "precomputed":
        between = distances(data, rows, rows)
        known = np.isfinite(between)  # In a neighbour graph, a central row is one that many others list.
        return between.sum(axis=0) if known.all() else -known.sum(axis=0)
    points = points_of(data, rows)
    if sparse.issparse(points):
        return _squared_norms(points) - 2 * (points @ np.asarray(points.mean(axis=0)).ravel())
    middle = np.sort(points, axis=0)[[(len(rows) - 1) // 2, len(rows) // 2]].mean(axis=0)
    return _squared_norms(points - middle)


def points_of(data: Clustering, rows: np.ndarray | slice) -> Any:
    """Rows between which Euclidean distance has the order of the estimator's metric."""
    points = data.features[rows].astype(np.float64, copy=False)
    if data.metric == "haversine":
        return on_sphere(points)
    if data.metric != "cosine":
        return points
    norms = np.sqrt(_squared_norms(points))
    scale = 1 / np.where(norms > 0, norms, 1)
    return sparse.diags_array(scale) @ points if sparse.issparse(points) else points * scale[:, None]


def distances(data: Clustering, rows: np.ndarray, others: np.ndarray | slice) -> np.ndarray:
    """From each of `rows` to each of `others`; infinite where a neighbour graph has no edge."""
    if data.metric == "precomputed":
        if not sparse.issparse(data.features):
            return np.asarray(data.features[np.ix_(rows, np.arange(len(data.labels))[others])], dtype=np.float64)
        edges = data.features[rows][:, others].tocoo()
        between = np.full(edges.shape, np.inf)
        between[edges.row, edges.col] = edges.data
        return between
    first, second = points_of(data, rows), points_of(data, others)
    if sparse.issparse(first):
        squares = _squared_norms(first)[:, None] + _squared_norms(second) - 2 * (first @ second.T).toarray()
        return np.sqrt(np.maximum(squares, 0))
    return cdist(first, second)


def distances_from(data: Clustering, row: int) -> np.ndarray:
    """From one row to every row; infinite to itself."""
    narrow = data.metric == "precomputed" or sparse.issparse(data.features)
    step = _CELLS_AT_ONCE // (8 if narrow else data.features.shape[1]) + 1
    parts = [distances(data, np.array([row]), slice(at, at + step))[0] for at in range(0, len(data.labels), step)]
    found = np.concatenate(parts)
    found[row] = np.inf
    return found


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the smallest finite values, in order; ties go to the first."""
    count = min(count, len(values))
    candidates = np.flatnonzero((values <= np.partition(values, count - 1)[count - 1]) & np.isfinite(values))
    return candidates[np.argsort(values[candidates], kind="stable")[:count]]


def _squared_norms(points: Any) -> np.ndarray:
    if sparse.issparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)
