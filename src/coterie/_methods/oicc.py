"""OICC: seed k-means with well-spread centroids of dense regions, which also fixes k."""

from math import ceil

import numpy as np
from scipy.spatial.distance import cdist

from coterie._methods.capped_linkage import retired_centroids
from coterie.geometry._sorting import sort_rows

EXACT_LIMIT = 10_000  # distinct rows; their matrix of distances takes 800 MB
_SMALLEST_SUMMARY = 2_000
_SUMMARY_PER_CLUSTER = 50  # rows that a retiring cluster should have, for its centroid to be steady
_DIGITS = 9  # so that 0.29 * 100 is 29, and 0.55 * 100 is 55
_FARTHER = 1 + 1e-9


def find_candidates(points: np.ndarray, copies: np.ndarray, m: float, q: float, n_jobs: int | None) -> np.ndarray:
    """Return the centroids of the first clusters to retire, densest first. The points are those of a Space."""
    if len(points) > EXACT_LIMIT:
        size = int(np.clip(_SUMMARY_PER_CLUSTER / m, _SMALLEST_SUMMARY, EXACT_LIMIT))
        points, copies = _summarize(points, copies, size)
    order = sort_rows(points)[0]
    queue = retired_centroids(points[order], copies[order], round(m * copies.sum(), _DIGITS), n_jobs)
    return queue[: max(ceil(round(q * len(queue), _DIGITS)), 1)]


def _summarize(points: np.ndarray, copies: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Take rows at even steps. Along the order of a k-d tree, that gives each region its due share."""
    reached = np.cumsum(copies)
    taken, counts = np.unique(reached.searchsorted((np.arange(size) + 0.5) * reached[-1] / size), return_counts=True)
    return points[taken], counts.astype(np.float64)


def choose_seeds(candidates: np.ndarray, theta: float) -> np.ndarray:
    """Return the positions of the candidates that max-min selection takes, in the order in which it does."""
    if not len(candidates):
        return np.empty(0, dtype=np.intp)
    seeds, gaps, span = [0], cdist(candidates[:1], candidates)[0], 0.0
    while (widest := gaps.max()) > theta * span * _FARTHER:
        tied = np.flatnonzero(gaps * _FARTHER >= widest)
        seeds.append(int(tied[coordinate_order(candidates[tied])[0]]))
        gaps = np.minimum(gaps, cdist(candidates[seeds[-1:]], candidates)[0])
        span = span or widest
    return np.array(seeds)


def coordinate_order(centroids: np.ndarray) -> np.ndarray:
    """Return the lexicographic order of points within [-1, 1], ignoring the rounding of their means."""
    return np.lexsort(centroids.round(12).T[::-1])
