"""Choosing the two directions from which the clusters are best seen."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from .._columns import Column
from .._data import Clustering, Sample
from .._nearness import distances, points_of
from ._axis import Axis

N_CANDIDATES = 6
N_JUDGED = 600
N_DIRECTIONS = 30
N_LANDMARKS = 100
PROJECTION_PENALTY = 0.08  # Real columns are easier to read, so a blend of them must be clearly better.


class View(NamedTuple):
    """`y` is None if there is only one column. A `projected` view blends columns and has no units."""

    x: Column
    y: Column | None
    projected: bool


def best_view(data: Clustering, sample: Sample, shown: np.ndarray, ranked: list[int]) -> View | None:
    """A view of the rows at the positions `shown` of the sample; None if they have no coordinates."""
    if len(shown) < 2 or (data.metric == "precomputed" and sparse.issparse(data.features)):
        return None
    groups = sample.groups[shown]
    candidates = [sample.columns[j] for j in ranked if sample.columns[j].categories is None]
    order = {column.name: j for j, column in enumerate(sample.columns)}
    numeric = [column.take(shown) for column in sorted(candidates[:N_CANDIDATES], key=lambda one: order[one.name])]
    if len(numeric) == len(sample.columns) in (1, 2):
        return View(numeric[0], numeric[1] if numeric[1:] else None, False)

    x, y = _projection(_coordinates(data, sample.rows[shown]), groups).T
    projection = View(Column("", x), Column("", y), True)
    if not groups.any() or len(numeric) < 2:
        return projection
    judged = slice(None, None, len(shown) // N_JUDGED + 1)
    places = [Axis(column).place(column.values[judged]) for column in numeric]
    pairs = list(combinations(range(len(numeric)), 2))
    clarity = [_clarity(places[i], places[j], groups[judged]) for i, j in pairs]
    if max(clarity) < _clarity(x[judged], y[judged], groups[judged]) - PROJECTION_PENALTY:
        return projection
    i, j = pairs[int(np.argmax(clarity))]
    return View(numeric[i], numeric[j], False)


def _clarity(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    """The share of dots that lie nearer to their own cluster than to another, with a little credit for the margin."""
    dots = np.column_stack([x, y])
    between = np.nan_to_num(cdist(dots, dots), nan=1e9)
    np.fill_diagonal(between, 1e9)
    same = groups[:, None] == groups
    own, other = between.min(axis=1, where=same, initial=1e9), between.min(axis=1, where=~same, initial=1e9)
    return float(np.mean(own < other) + 0.01 * np.mean(other / (own + other + 1e-12)))


def _coordinates(data: Clustering, rows: np.ndarray) -> np.ndarray:
    """Centred coordinates along at most N_DIRECTIONS directions of greatest spread."""
    points: Any
    if data.metric == "precomputed":
        points = distances(data, rows, rows[:: len(rows) // N_LANDMARKS + 1])
    else:
        points = points_of(data, rows)
    if sparse.issparse(points):
        points = points[:, np.unique(points.indices)]
        points = points.toarray() if points.shape[1] <= N_DIRECTIONS else points
    if not sparse.issparse(points):
        points = points - points.mean(axis=0)
        points /= np.abs(points).max(initial=0) or 1
    if points.shape[1] > N_DIRECTIONS:
        basis = np.random.default_rng(0).normal(size=(points.shape[1], N_DIRECTIONS))
        for _ in range(3):
            basis = np.linalg.qr(points.T @ (points @ basis))[0]
        points = points @ basis
    return np.pad(points - points.mean(axis=0), ((0, 0), (0, max(2 - points.shape[1], 0))))


def _projection(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Fisher's discriminant directions; where they run out, those of greatest spread."""
    members = groups == np.unique(groups)[:, None]
    means = (members @ points / members.sum(axis=1, keepdims=True))[members.argmax(axis=0)]
    within, between = (points - means).T @ (points - means), means.T @ means
    # With few rows for each direction, an unshrunken fit would draw gaps that are not there.
    shrinkage = np.trace(within) * (0.001 + 1 / len(points)) + 1e-9
    spreads, turn = np.linalg.eigh(within + shrinkage * np.eye(len(within)))
    whitening = turn / np.sqrt(spreads)
    directions = np.linalg.eigh(whitening.T @ (between + 0.001 * within) @ whitening)[1]
    projected = points @ whitening @ directions[:, [-1, -2]]
    return projected / np.maximum(np.ptp(projected, axis=0), 1e-12)
