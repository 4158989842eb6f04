"""ASCA's automatic beta: the one that tells the most about a sample while its borders stay empty."""

import numpy as np

from coterie._methods.asca import largest_radius, scan
from coterie._methods.scaling import frame_of
from coterie._methods.sorting import read_only
from coterie._runtime import kernel
from coterie.geometry._lanes import WIDE, fill, load, minimum, store, where
from coterie.geometry._tree import as_columns, squared_distances

_SAMPLE_SIZE = 2048
_MOST_CLUSTERS = 200
_FEWEST_MEMBERS = 3  # distinct rows a cluster, on average: the steps of rounded data are no gaps
_MOST_TRIALS = 200
_STEP = 0.92  # each trial's beta, as a share of the largest distance to an anchor in the one before
_BORDER = 0.3  # a row is on a border if it is this near to it, on a scale where its centroid is at 1
_WORTHLESS_SHARE = 0.12  # of a cluster's rows on its border; cutting an even spread in two puts 0.15 there
_CLUSTER_COST = 2.5  # rows of each cluster that earn nothing, so that chance gaps among few rows do not pay
_HEADROOM = 0.75  # all the rows reach further than a sample does, so take a large beta among equals


def choose_beta(rows: np.ndarray, keys: np.ndarray, revisit: bool) -> float:
    """Scan a sample of the sorted rows at falling values of beta, and return the one that scores best.

    If none scores above a single cluster, the data have no gaps to find. Beta then cuts them into bands, as many
    as Sturges' rule gives a histogram.
    """
    n_bands = 1 + np.log2(len(rows))
    taken = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE_SIZE)).astype(np.intp)
    rows, keys = read_only(rows[taken]), read_only(keys[taken])
    n_distinct = 1 + int(np.diff(rows, axis=0).any(axis=1).sum())
    if n_distinct == 1:
        return 1.0
    columns = as_columns(frame_of(rows).enter(rows))
    most_clusters = min(max(n_distinct // _FEWEST_MEMBERS, _FEWEST_MEMBERS), _MOST_CLUSTERS)

    best_score, best, banding, beta = 0.0, 0.0, 0.0, 2 * np.ptp(rows, axis=0).sum()
    for _ in range(_MOST_TRIALS):
        labels, anchors = scan(rows, keys, beta, revisit, 1)
        if len(anchors) > most_clusters:
            break
        radius = largest_radius(rows, labels, anchors)  # any beta down to this gives the same labels
        choice = float(radius + _HEADROOM * (beta - radius))
        if (score := _score(columns, labels)) > best_score:
            best_score, best = score, choice
        if len(anchors) <= max(min(n_bands, n_distinct // _FEWEST_MEMBERS), 1):
            banding = choice
        if not (beta := _STEP * radius):
            break
    return best or banding


def _score(columns: np.ndarray, labels: np.ndarray) -> float:
    """Return the information in the labels, in nats a row, less that of clusters with crowded borders."""
    n, sizes = len(labels), np.bincount(labels)
    centroids, crowding = np.zeros((len(sizes), len(columns))), np.zeros(len(sizes))
    _count_border_rows(columns, labels, sizes, centroids, np.empty((3, WIDE)), crowding)
    return (sizes - _CLUSTER_COST - crowding / _WORTHLESS_SHARE) @ np.log(n / sizes) / n


@kernel(allocates=False)
def _count_border_rows(
    columns: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    centroids: np.ndarray,
    scratch: np.ndarray,
    crowding: np.ndarray,
) -> None:
    """Count the rows that are near, or past, the plane halfway to the next centroid: half for each of the two."""
    for row in range(len(labels)):
        for axis in range(len(columns)):
            centroids[np.uint64(labels[row]), axis] += columns[axis, row]
    for cluster in range(len(sizes)):
        for axis in range(len(columns)):
            centroids[cluster, axis] /= sizes[cluster]
    for first in range(0, len(labels), WIDE):
        count = min(WIDE, len(labels) - first)
        for at in range(count):
            scratch[0, at] = labels[first + at]
        own_labels, rivals, other = load(scratch, (0, 0)), load(scratch, (0, 0)), fill(np.inf)
        for cluster in range(len(sizes)):
            squares = squared_distances(columns, first, centroids.T, cluster)
            squares = where(own_labels == cluster, np.inf, squares)
            rivals, other = where(squares < other, cluster, rivals), minimum(squares, other)
        store(scratch, (1, 0), rivals)
        store(scratch, (2, 0), other)
        for at in range(count):
            label, rival, own, apart = np.uint64(labels[first + at]), np.uint64(scratch[1, at]), 0.0, 0.0
            for axis in range(len(columns)):
                own += (columns[axis, first + at] - centroids[label, axis]) ** 2
                apart += (centroids[rival, axis] - centroids[label, axis]) ** 2
            if scratch[2, at] - own < _BORDER * apart:
                crowding[label] += 0.5
                crowding[rival] += 0.5
