"""From the rows as given to the space in which they are clustered, whose kind picks the method.

An exact `Space` is clustered by density, and a `GraphSpace` by the communities of its neighbour graph.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from coterie._auto.axes import MAX_AXES, Axes, project, reduce_to_axes
from coterie._auto.opinions import FEWEST_POINTS, is_survey
from coterie._auto.sphere import on_sphere
from coterie.geometry import ApproximateSpace, Space
from coterie.geometry._cosine import unit_rows
from coterie.geometry._factory import open_space
from coterie.geometry._graph_space import GraphSpace
from coterie.geometry._tree import MAX_TREE_COLUMNS

METRICS = ("euclidean", "cosine", "haversine", "precomputed")
_THIN = 4  # Below this dimension the data are curves and sheets, whose gaps show in any number of columns.
_THICK = 10  # From this dimension on, an exact search compares nearly all pairs,
_MAX_TREE_POINTS = 200_000  # which is too slow for more points than these in a tree,
_MAX_PAIRED_POINTS = 20_000  # or than these in many columns.
_PROBES = 128


class Frame(NamedTuple):
    """What takes new rows to the coordinates of the fitted points."""

    metric: str
    sparse: bool
    columns: np.ndarray | None = None  # Of precomputed distances: the fitted rows that had any weight.
    axes: Axes | None = None

    def coordinates(self, X: Any, n_jobs: int | None) -> Any:
        if self.metric == "precomputed":
            return X if self.columns is None else X[:, self.columns]
        if issparse(X) != self.sparse:
            X = csr_array(X.astype(np.float64)) if self.sparse else X.toarray()
        if self.metric != "euclidean":
            X = unit_rows(X, n_jobs) if self.metric == "cosine" else on_sphere(X)
        return X if self.axes is None else project(X, self.axes, n_jobs)


def open_rows(
    X: Any, weights: np.ndarray | None, metric: str, n_jobs: int | None, plain_space: Callable[[], Space]
) -> tuple[Space | GraphSpace, np.ndarray, Frame]:
    """The space of the rows that have any weight, the point of each of them, and the frame.

    `plain_space` gives the exact space of `X` as it is, which other estimators may share.
    """
    rows, frame = X, Frame(metric, issparse(X) and metric != "haversine")
    if weights is not None and not weights.all():
        counted = np.flatnonzero(weights)
        rows, weights = X[counted], weights[counted]
        if metric == "precomputed" and X.shape[0] == X.shape[1]:
            frame = frame._replace(columns=counted)
    rows = frame.coordinates(rows, n_jobs)
    wide, precomputed = rows.shape[1] > MAX_TREE_COLUMNS, metric == "precomputed"
    if rows is X and not (wide or precomputed or frame.sparse):
        space: Space | GraphSpace = plain_space()
    else:
        options: dict[str, Any] = {"weights": weights, "n_jobs": n_jobs, "overwrite": rows is not X}
        space = open_space(rows, precomputed=precomputed, approximate=wide, **options)
    inverse = space.inverse
    if precomputed or frame.sparse or rows.shape[1] <= _THIN:
        return space, inverse, frame

    survey = is_survey(space.points)
    if not survey and (reduced := reduce_to_axes(space.points, n_jobs)):
        frame, space = frame._replace(axes=reduced[0]), Space(reduced[1], weights=space.weights, n_jobs=n_jobs)
        inverse = space.inverse[inverse]
    kind = Space if not survey and _suits_density(space) else ApproximateSpace
    if not isinstance(space, kind):
        space = kind(space.points, weights=space.weights, n_jobs=n_jobs)
        inverse = space.inverse[inverse]
    return space, inverse, frame


def _suits_density(space: Space | GraphSpace) -> bool:
    n, width = space.points.shape
    if n <= FEWEST_POINTS or (width <= MAX_AXES + 1 and n <= _MAX_TREE_POINTS):
        return True
    if width > MAX_TREE_COLUMNS and n > _MAX_PAIRED_POINTS:
        return False
    return _dimension(space) < (_THICK if width <= MAX_AXES + 1 else _THIN)


def _dimension(space: Space | GraphSpace) -> float:
    """How fast neighbours multiply with distance, from the 5th to the 20th, which near copies do not disturb."""
    distances = space.query(space.points[:: 1 + len(space.points) // _PROBES], 21)[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.log(20 / 5) / np.log(np.median(distances[:, 20] / distances[:, 5])))
