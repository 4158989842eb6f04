"""Data that lie along a few axes, with nothing but noise in all other directions, are clustered along those axes."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density import coarse_step
from coterie._runtime import kernel, map_chunks, serial_blas

MAX_AXES = 20  # Up to here, Gaussians that are fitted to the data do as well as their neighbour graph.
_MIN_NOISE_AXES = 4  # Fewer cannot show that they are alike.
_SAMPLE = 2000
_GLANCE = 400  # This many rows are enough to show that embeddings and images have too many axes.
_PAIR_SAMPLE = 1000
_EDGE_SLACK = 1.2  # The largest variance of pure noise scatters this far past its expected value.
_MAX_STRAYS = 3  # More rows than this far off the axes may be a group.
_STANDS_OUT = 1.5  # The least ratio of the last axis's variance to the next. Without a step, there is no noise floor.


class Axes(NamedTuple):
    centre: np.ndarray
    directions: np.ndarray  # Orthonormal rows.
    unit: float  # Dividing by this keeps squares finite.
    reach: float  # Noise leaves no row farther than this from the axes.
    step: float = 0.0  # The recording step of coarse columns, which the axes hide.


class _Floor(NamedTuple):
    centre: np.ndarray
    unit: float
    directions: np.ndarray  # Of the axes above the noise.
    n_spare: int  # The axes of the noise,
    noise: float  # and its variance on each.
    is_rounding: bool
    stands_out: bool


def reduce_to_axes(points: np.ndarray, n_jobs: int | None) -> tuple[Axes, np.ndarray] | None:
    """The axes and the distinct rows' coordinates on them, if there are such axes."""
    with serial_blas():
        glance = len(points) > 2 * _GLANCE and points.shape[1] > 2 * MAX_AXES
        if glance and _find_floor(_some(points, _GLANCE).astype(np.float64)) is None:
            return None
        axes = _find_axes(_some(points, _SAMPLE).astype(np.float64), len(points))
    if axes is None:
        return None
    axes = axes._replace(step=coarse_step(_some(points, _GLANCE).astype(np.float64)) / axes.unit)
    coordinates = project(points, axes, n_jobs)
    return (axes, coordinates) if np.count_nonzero(coordinates[:, -1]) <= _MAX_STRAYS else None


def project(X: np.ndarray, axes: Axes, n_jobs: int | None) -> np.ndarray:
    """The coordinates on the axes, and last, to show outliers, any distance from them beyond the noise."""
    coordinates = np.empty((len(X), len(axes.directions) + 1))

    def convert(start: int, stop: int) -> None:
        with np.errstate(over="ignore"):
            offsets = np.subtract(X[start:stop], axes.centre, order="C") / axes.unit
        _project(offsets.clip(-1e100, 1e100), axes.directions, axes.reach, coordinates[start:stop])

    map_chunks(convert, len(X), n_jobs, 2**16 // X.shape[1] + 1)
    return coordinates


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: 1 + (len(rows) - 1) // most]


def _find_axes(sample: np.ndarray, n_rows: int) -> Axes | None:
    """The axes above the noise, if they stand out from it and it hides no groups."""
    floor = _find_floor(sample)
    if floor is None or not floor.stands_out:
        return None
    some, directions, spare = _some(sample, _PAIR_SAMPLE), floor.directions, floor.n_spare
    if not floor.is_rounding and _has_close_pairs((some - some @ directions.T @ directions) / floor.noise**0.5, spare):
        return None
    rarity = np.log(n_rows) + 5  # Laurent and Massart's bound on a chi-square, which under one set in 100 passes.
    reach = np.sqrt(floor.noise * (spare + 2 * np.sqrt(spare * rarity) + 2 * rarity))
    return Axes(floor.centre, directions, floor.unit, float(reach))


def _find_floor(sample: np.ndarray) -> _Floor | None:
    """The fewest principal axes that leave round noise. Centres and scales `sample` in place."""
    m, width = len(sample), int(np.count_nonzero(np.ptp(sample, axis=0)))
    most = min(MAX_AXES, width - _MIN_NOISE_AXES, m - 1)
    if most < 1:
        return None
    largest, centre = np.abs(sample).max(), sample.mean(axis=0)
    with np.errstate(over="ignore"):
        precision = np.finfo(np.float32 if (sample.astype(np.float32) == sample).all() else np.float64).eps
    sample -= centre
    unit = float(np.abs(sample).max())
    sample /= unit
    rounding = (precision * (largest / unit + 64)) ** 2
    variances, directions = _principal_axes(sample, most + 1)
    # Adding up from the small end keeps the precision when the noise is tiny.
    beyond = np.square(sample - sample @ directions.T @ directions).sum() / (m - 1) + variances[::-1].cumsum()[::-1]
    for count in range(most + 1):
        spare, freedom = width - count, max(m - count - 1, 1)
        noise = max(beyond[count] * (m - 1) / (freedom * spare), rounding)
        # Marchenko and Pastur's edge is the largest variance that a sample of round noise shows.
        if variances[count] <= _EDGE_SLACK * noise * (1 + np.sqrt(spare / freedom)) ** 2:
            stands_out = count > 0 and variances[count - 1] >= _STANDS_OUT * variances[count]
            above = np.ascontiguousarray(directions[:count])
            return _Floor(centre, unit, above, spare, noise, noise <= rounding, stands_out)
    return None


def _principal_axes(sample: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The variances and directions of at least `count` axes of centred rows."""
    basis = np.eye(sample.shape[1]) if sample.shape[1] <= 2 * MAX_AXES else _leading_span(sample, count + 7)
    scores = sample @ basis
    turns = np.linalg.eigh(scores.T @ scores)[1]
    scores = scores @ turns
    squares = scores * scores  # Unlike the eigenvalues, these stay precise on the smallest axes.
    variances = squares.sum(axis=0) / (len(sample) - 1)
    signs = np.where((squares * scores).sum(axis=0) < 0, -1, 1)  # So that rounding does not pick the signs.
    order = np.argsort(-variances, kind="stable")
    return variances[order], (basis @ (turns * signs)).T[order]


def _leading_span(sample: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal columns that span about the first `count` axes, by subspace iteration."""
    basis = np.random.default_rng(0).normal(size=(sample.shape[1], min(count, *sample.shape)))
    for _ in range(3):
        basis = np.linalg.qr(sample.T @ np.linalg.qr(sample @ basis)[0])[0]
    return basis


def _has_close_pairs(rest: np.ndarray, n_axes: int) -> bool:
    """Whether rows of unit variance clump, as many small groups do although they spread evenly over all axes."""

    def closest(rows: np.ndarray) -> float:
        products = rows @ rows.T
        squares = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        np.fill_diagonal(squares, np.inf)
        return float(np.quantile(squares.min(axis=1), 0.05))

    expected = closest(np.random.default_rng(0).normal(size=(len(rest), n_axes)))
    return closest(rest) < expected * (1 - np.sqrt(1 / n_axes))  # Squared distances scatter by about this share.


@kernel(allocates=False, reorder_sums=True)
def _project(offsets: np.ndarray, directions: np.ndarray, reach: float, coordinates: np.ndarray) -> None:
    """Row by row, unlike BLAS, so that a fitted row lands on exactly its old place in any company."""
    for row in range(len(offsets)):
        rest = offsets[row]
        for axis in range(len(directions)):
            along = 0.0
            for column in range(len(rest)):
                along += rest[column] * directions[axis, column]
            for column in range(len(rest)):
                rest[column] -= along * directions[axis, column]
            coordinates[row, axis] = along
        square = 0.0
        for column in range(len(rest)):
            square += rest[column] ** 2
        coordinates[row, -1] = max(np.sqrt(square) - reach, 0.0)
