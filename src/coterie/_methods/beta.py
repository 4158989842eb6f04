"""ASCA's automatic beta: the one that tells the most about a sample while its borders stay empty."""

import numpy as np
from scipy.spatial.distance import cdist

from coterie._methods.asca import scan
from coterie._methods.scaling import frame_of
from coterie._methods.sorting import read_only
from coterie._runtime import kernel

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
    n_distinct = 1 + np.count_nonzero(np.diff(rows, axis=0).any(axis=1))
    if n_distinct == 1:
        return 1.0
    columns = frame_of(rows).enter(rows).T.copy()

    best_score, best, banding, beta = 0.0, 0.0, 0.0, 2 * np.ptp(rows, axis=0).sum()
    for _ in range(_MOST_TRIALS):
        labels, anchors = scan(rows, keys, beta, revisit, 1)
        if len(anchors) > np.clip(n_distinct // _FEWEST_MEMBERS, _FEWEST_MEMBERS, _MOST_CLUSTERS):
            break
        radius = np.abs(rows - rows[anchors[labels]]).sum(axis=1).max()  # any beta down to this gives the same labels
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
    centroids = np.array([np.bincount(labels, column) for column in columns]) / sizes
    rivals, (own, other, scratch) = labels.copy(), np.full((3, n), np.inf)
    _find_rivals(columns, labels, centroids, rivals, own, other, scratch)
    # Near, or past, the plane halfway between the two centroids. Both clusters share the blame.
    on_border = other - own < _BORDER * cdist(centroids.T, centroids.T, "sqeuclidean")[labels, rivals]
    crowding = np.bincount(np.append(labels[on_border], rivals[on_border]), minlength=len(sizes)) / 2
    return (sizes - _CLUSTER_COST - crowding / _WORTHLESS_SHARE) @ np.log(n / sizes) / n


@kernel(allocates=False)
def _find_rivals(
    columns: np.ndarray,
    labels: np.ndarray,
    centroids: np.ndarray,
    rivals: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Find each row's nearest other centroid, and its squared distances to its own and to that one."""
    for cluster in range(centroids.shape[1]):
        for row in range(len(labels)):
            squares[row] = 0.0
        for axis in range(len(columns)):
            center = centroids[axis, cluster]
            for row in range(len(labels)):
                squares[row] += (columns[axis, row] - center) ** 2
        for row in range(len(labels)):
            square, is_own = squares[row], labels[row] == cluster
            nearer = (square < other[row]) & (not is_own)
            own[row] = square if is_own else own[row]
            other[row], rivals[row] = (square, cluster) if nearer else (other[row], rivals[row])
