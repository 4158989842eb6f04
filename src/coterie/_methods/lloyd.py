"""Lloyd's k-means, run until no label changes, with the same result for any number of threads."""

import numpy as np

from coterie._runtime import inline, kernel, map_chunks

_CLOSER = 1 - 1e-9  # on squared distances: of two centres that only rounding tells apart, the earlier wins
_MARGIN = 1 - 1e-8  # keeps the bounds on the safe side of that rule
_CHUNK = 1 << 15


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
        _assign(points[part], centers, decay, labels[part], slack[part])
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


def nearest_center(points: np.ndarray, centers: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Return each point's centre, by the rule that ``lloyd`` uses."""
    labels, slack, decay = np.zeros(len(points), dtype=np.uint32), np.zeros(len(points)), np.zeros(len(centers))
    centers = np.array(centers)
    map_chunks(lambda a, b: _assign(points[a:b], centers, decay, labels[a:b], slack[a:b]), len(points), n_jobs, _CHUNK)
    return labels


@kernel(allocates=False, reorder_sums=True)
def _assign(points: np.ndarray, centers: np.ndarray, decay: np.ndarray, labels: np.ndarray, slack: np.ndarray) -> None:
    for i in range(len(points)):
        slack[i] -= decay[labels[i]]
        if slack[i] > 0:
            continue
        best = second = 1e308
        nearest = 0
        for center in range(len(centers)):
            square = _square(points, i, centers, center)
            closer = square < best * _CLOSER
            second = min(second, best if closer else square)
            best, nearest = (square, center) if closer else (best, nearest)
        labels[i], slack[i] = nearest, np.sqrt(second) * _MARGIN - np.sqrt(best)


@inline
def _square(points: np.ndarray, i: int, centers: np.ndarray, center: int) -> float:
    square = 0.0
    for axis in range(points.shape[1]):
        square += (points[i, axis] - centers[center, axis]) ** 2
    return square


@kernel(allocates=False)
def _add_up(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, totals: np.ndarray) -> None:
    n_columns = points.shape[1]
    for i in range(len(points)):
        label, weight = labels[i], weights[i]
        for axis in range(n_columns):
            totals[label, axis] += weight * points[i, axis]
        totals[label, n_columns] += weight
