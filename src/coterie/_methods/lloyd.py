"""Lloyd's k-means, run until no label changes, with the same result for any number of threads."""

import numpy as np

from coterie._methods.scaling import Frame
from coterie._methods.sorting import read_only
from coterie._runtime import kernel, map_chunks
from coterie.geometry._lanes import WIDE, aligned_lanes, fill, load, minimum, sqrt, store, where
from coterie.geometry._tree import squared_distances

_CLOSER = 1 - 1e-9  # on squared distances: of two centres that only rounding tells apart, the earlier wins
_MARGIN = 1 - 1e-8  # keeps the bounds on the safe side of that rule
_CHUNK = 1 << 15
_CHUNK_CELLS = 1 << 17


def lloyd(
    points: np.ndarray, weights: np.ndarray, centers: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the final centres, without those left empty, each point's centre, and the number of iterations.

    A point's slack is how much nearer its centre is than any other. It is looked at again only when the centres
    have moved far enough to use that up (Hamerly, "Making k-means even faster", 2010).
    """
    labels, slack = np.zeros(len(points), dtype=np.uint32), np.zeros(len(points))
    decay, n_iter = np.zeros(len(centers)), 0
    weights = np.array(weights)

    def step(start: int, stop: int) -> np.ndarray:
        totals, part = np.zeros((len(centers), points.shape[1] + 1)), slice(start, stop)
        _assign(points[part], None, centers, decay, labels[part], slack[part])
        _add_up(points[part], weights[part], labels[part], totals)
        return totals

    while True:
        n_iter += 1
        totals = np.sum(map_chunks(step, len(points), n_jobs, _CHUNK), axis=0)
        used = totals[:, -1] > 0
        moved = totals[used, :-1] / totals[used, -1:]
        if np.array_equal(moved, centers):
            return centers, labels.astype(np.intp), n_iter
        shifts = np.linalg.norm(moved - centers[used], axis=1)
        if not used.all():
            labels[:] = (np.cumsum(used) - 1)[labels]
        centers, decay = moved, (shifts + shifts.max()) / _MARGIN


def nearest_center(X: np.ndarray, centers: np.ndarray, n_jobs: int | None, frame: Frame | None = None) -> np.ndarray:
    """Return each row's centre, by the rule that ``lloyd`` uses. The centres are in the given frame."""
    labels, slack, decay = np.zeros(len(X), dtype=np.uint32), np.zeros(len(X)), np.zeros(len(centers))
    centers = np.array(centers)

    def label(start: int, stop: int) -> None:
        _assign(X[start:stop], frame, centers, decay, labels[start:stop], slack[start:stop])

    map_chunks(label, len(X), n_jobs, max(_CHUNK_CELLS // (X.shape[1] + 4), WIDE))
    return labels


def _assign(
    X: np.ndarray, frame: Frame | None, centers: np.ndarray, decay: np.ndarray, labels: np.ndarray, slack: np.ndarray
) -> None:
    """Find the centre and the slack of each row whose slack the `decay` uses up."""
    origin, unit = frame or Frame(np.zeros(X.shape[1]), 1.0)
    lane, rows = aligned_lanes(X.shape[1] + 2, 0.0), np.empty(WIDE, np.uint64)
    _assign_lanes(read_only(X), read_only(origin), unit, centers, decay, labels, slack, lane, rows)


@kernel(allocates=False)
def _assign_lanes(
    X: np.ndarray,
    origin: np.ndarray,
    unit: float,
    centers: np.ndarray,
    decay: np.ndarray,
    labels: np.ndarray,
    slack: np.ndarray,
    lane: np.ndarray,
    rows: np.ndarray,
) -> None:
    n_columns, row = X.shape[1], np.uint64(0)
    while row < len(X):
        count = 0
        while count < WIDE and row < len(X):
            slack[row] -= decay[labels[row]]
            rows[count] = row
            count += not slack[row] > 0
            row += np.uint64(1)
        for at in range(count):
            values = X[rows[at]]
            for axis in range(n_columns):
                lane[axis, at] = values[axis]
        for axis in range(n_columns):
            store(lane, (axis, 0), (load(lane, (axis, 0)) - origin[axis]) / unit)
        nearest, best, second = fill(0.0), fill(1e308), fill(1e308)
        for center in range(len(centers)):
            squares = squared_distances(lane[:n_columns], 0, centers.T, center)
            closer = squares < best * _CLOSER
            second = minimum(second, where(closer, best, squares))
            best, nearest = where(closer, squares, best), where(closer, center, nearest)
        store(lane, (n_columns, 0), nearest)
        store(lane, (n_columns + 1, 0), sqrt(second) * _MARGIN - sqrt(best))
        for at in range(count):
            labels[rows[at]], slack[rows[at]] = lane[n_columns, at], lane[n_columns + 1, at]


@kernel(allocates=False)
def _add_up(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, totals: np.ndarray) -> None:
    n_columns = points.shape[1]
    for i in range(len(points)):
        label, weight = labels[i], weights[i]
        for axis in range(n_columns):
            totals[label, axis] += weight * points[i, axis]
        totals[label, n_columns] += weight
