"""Undoing the recording step, so that rounding makes no gaps and repeated rows still count."""

from typing import NamedTuple

import numpy as np

from coterie.geometry import Space

FEW_POINTS = 32  # With fewer distinct rows than this, their spacing says little and their repeats say much.
FEW_VALUES = 4  # A column with fewer values than this does not show a step by itself.
COARSE_VALUES = 11  # As on a scale from 0 to 10.
MAX_COPIES = 20_000  # Enough sites to draw the histogram of a fully occupied grid.
HEAVY_COPIES = 12  # Enough sites for a much repeated row to be a cluster, if it lies apart.
SOFT_EDGE = 0.2  # In steps. With sharp edges, a full cell of a coarse grid stands apart from its neighbours.
_SAMPLE = 4096


class Sites(NamedTuple):
    """Where the rows may really have been. Every point has a site."""

    space: Space
    weights: np.ndarray
    of_point: np.ndarray | None  # None if the sites are the points themselves.
    origin: np.ndarray | float = 0.0  # Sites are measured from here, so that an offset costs no precision.


def undo_rounding(space: Space, hidden_step: float) -> Sites:
    """Scatter each point over the cell that it was rounded to, as several sites if it stands for many rows.

    `hidden_step` is the recording step of points that were since turned or projected, or 0.
    """
    points, weights = space.points, space.weights
    if hidden_step:
        widths = np.tile(hidden_step * (np.ptp(points, axis=0) > 0), (len(points), 1))
        return _scatter(space, _row_counts(weights), widths, SOFT_EDGE)
    even = weights.min() == weights.max()
    steps = _recording_steps(points, repeated=not even)
    if even and not steps and len(points) >= FEW_POINTS:
        return Sites(space, weights, None)

    spacing = space.neighbors(1)[0][:, 0]
    widths = np.zeros(points.shape)
    for column, step in steps.items():
        widths[:, column] = step
    varying = np.ptp(points, axis=0) > 0
    next_to_another = spacing <= 1.5 * widths.sum(axis=1)
    if len(steps) == varying.sum() and weights[next_to_another].sum() > weights.sum() / 2:
        copies = _row_counts(weights)
    else:
        few = len(points) < FEW_POINTS
        copies = np.minimum(weights // (1 if few else np.median(weights)), HEAVY_COPIES)
        copies[copies < HEAVY_COPIES / 2] = 1
        blur = spacing.min() / 100 if few else 4 * np.median(spacing)
        widths[copies > 1] = np.maximum(widths[copies > 1], blur * varying)
    if not widths.any():
        return Sites(space, weights, None)
    return _scatter(space, copies, widths, SOFT_EDGE if coarse_step(points[:: 1 + len(points) // _SAMPLE]) else 0)


def coarse_step(sample: np.ndarray) -> float:
    """The recording step, if most columns have as few values as a survey's, and otherwise 0."""
    steps = np.diff(np.sort(sample, axis=0), axis=0)
    n_values = 1 + np.count_nonzero(steps, axis=0)
    coarse = (n_values > 1) & (n_values <= COARSE_VALUES)
    if len(sample) < FEW_POINTS or coarse.sum() <= np.count_nonzero(n_values > 1) / 2:
        return 0.0
    return float(np.median(np.where(steps > 0, steps, np.inf)[:, coarse].min(axis=0)))


def _scatter(space: Space, copies: np.ndarray, widths: np.ndarray, softness: float) -> Sites:
    points, weights, rng = space.points, space.weights, np.random.default_rng(0)
    order = np.argsort(space.lexicographic_rank)  # Unlike the tree's order, this survives rescaling a grid.
    counts = np.maximum(copies[order], 1).astype(np.intp)
    sources = np.repeat(order, counts)
    shape = len(sources), points.shape[1]
    scatter = rng.random(shape) - 0.5 + softness * rng.standard_normal(shape)
    sites = Space(
        points[sources] - points[order[0]] + scatter * widths[sources],
        weights=np.repeat(weights[order] / counts, counts),
        n_jobs=space.n_jobs,
    )
    of_point = np.empty(len(points), np.intp)
    of_point[order] = sites.inverse[np.cumsum(counts) - 1]
    return Sites(sites, sites.weights, of_point, points[order[0]])


def _row_counts(weights: np.ndarray) -> np.ndarray:
    """The independent rows behind each point. A weight that many points share is one row, whatever is lighter."""
    values, counts = np.unique(weights, return_counts=True)
    shared = counts.max() >= max(len(weights) / 4, FEW_POINTS)
    return np.rint(weights / max(values[counts.argmax() if shared else 0], weights.sum() / MAX_COPIES))


def _recording_steps(points: np.ndarray, *, repeated: bool) -> dict[int, np.ndarray]:
    """For each column in which most values recur, every point's distance to the nearest other value."""
    ordered = np.sort(points[:: 1 + len(points) // _SAMPLE], axis=0)
    n_values = 1 + np.count_nonzero(ordered[1:] != ordered[:-1], axis=0)
    tied = (n_values > 1) & (n_values <= len(ordered) / 2)
    if repeated and np.count_nonzero(n_values > 1) == 1:
        tied = n_values > 1  # Distinct points cannot tie in their only column: the ties are in the weights.
    if len(points) <= 2 * FEW_VALUES or tied.sum() <= np.count_nonzero(n_values > 1) / 2:
        tied &= n_values >= FEW_VALUES
    steps = {}
    for column in np.flatnonzero(tied).tolist():
        values, places = np.unique(points[:, column], return_inverse=True)
        gaps = np.diff(values)
        steps[column] = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))[places]
    return steps
