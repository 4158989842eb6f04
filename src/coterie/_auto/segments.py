"""Compact segments, for when more clusters are asked for than the data have."""

import heapq

import numpy as np
lazy from sklearn.metrics import silhouette_score

from coterie._auto.hierarchy import MAX_ALTERNATIVES
lazy from coterie._methods.lloyd import lloyd, nearest_center

SAMPLE = 20_000  # Centres are placed on at most about this many points.
_OFFERED = range(2, 8)
_OFFER_SAMPLE = 1000


def add_segments(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, count: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Halve the most scattered cluster until there are `count`. Returns the labels and the pairs that were split."""
    points, n_clusters = _unit_sized(points), labels.max() + 1
    queue: list[tuple[float, int, np.ndarray]] = []

    def enqueue(label: int, rows: np.ndarray) -> None:
        if len(rows) > 1:
            some = _some(rows)
            offsets = points[some] - np.average(points[some], axis=0, weights=weights[some])
            heapq.heappush(queue, (-weights[some] @ (offsets**2).sum(axis=1) * len(rows) / len(some), label, rows))

    for label, rows in enumerate(np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])):
        enqueue(label, rows)
    segments, splits = labels.copy(), []
    for new in range(n_clusters, count):
        _, label, rows = heapq.heappop(queue)
        moved = _halve(points, weights, rows, n_jobs)
        segments[rows[moved]] = new
        splits.append((label, new))
        enqueue(label, rows[~moved])
        enqueue(new, rows[moved])
    for label in {label for label, _ in splits if label < n_clusters}:
        rows = np.flatnonzero(labels == label)
        names, parts = np.unique(segments[rows], return_inverse=True)
        segments[rows] = names[_settle(points, weights, rows, parts, n_jobs)]
    return segments, np.array(splits[::-1])


def best_segment_counts(points: np.ndarray, weights: np.ndarray) -> list[int]:
    """A few numbers of segments, best silhouette first."""
    some = _some(np.arange(len(points)), _OFFER_SAMPLE)
    points, weights, whole = _unit_sized(points[some]), weights[some], np.zeros(len(some), np.intp)
    scores = {
        k: silhouette_score(points, add_segments(points, weights, whole, k, 1)[0]) for k in _OFFERED if k < len(some)
    }
    return sorted(scores, key=lambda k: -scores[k])[:MAX_ALTERNATIVES]


def _unit_sized(points: np.ndarray) -> np.ndarray:
    offsets = points - points[0]
    offsets /= max(offsets.max(), -offsets.min()) or 1
    return offsets


def _some(rows: np.ndarray, most: int = SAMPLE) -> np.ndarray:
    return rows[:: 1 + (len(rows) - 1) // most]


def _halve(points: np.ndarray, weights: np.ndarray, rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """A mask of one half of two or more points, never of none or all."""
    some = points[_some(rows)]
    centre = some.mean(axis=0)
    offsets = some - centre
    axis = offsets[(offsets**2).sum(axis=1).argmax()]
    for _ in range(10):  # Power iteration finds the longest axis, whatever the number of columns.
        axis = (offsets @ axis) @ offsets
        axis /= np.abs(axis).max() or 1
    beyond = points[rows] @ axis > centre @ axis
    if beyond.all() or not beyond.any():
        beyond = np.arange(len(rows)) >= len(rows) / 2
    return _settle(points, weights, rows, beyond.astype(np.intp), n_jobs) == 1


def _settle(
    points: np.ndarray, weights: np.ndarray, rows: np.ndarray, parts: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Improve the parts by k-means, unless that would empty one."""
    sizes = np.bincount(parts)
    inside = points[rows]
    centres = np.column_stack([np.bincount(parts, column) / sizes for column in inside.T])
    some = _some(rows, max(SAMPLE, 10 * len(sizes)))
    settled = nearest_center(inside, lloyd(points[some], weights[some], centres, n_jobs)[0], n_jobs).astype(np.intp)
    return settled if np.count_nonzero(np.bincount(settled)) == len(sizes) else parts
