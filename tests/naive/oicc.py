"""OICC k-means, literally. Values that only rounding tells apart are tied, and coordinates break ties."""

import math

import numpy as np
from scipy.spatial.distance import cdist


def first_smallest(values):
    return int(np.argmax(values <= values.min() + 1e-10 * abs(values.min())))


def by_coordinates(points):
    return np.array(sorted(points.tolist(), key=lambda point: np.round(point, 9).tolist()))


def candidates(X, m, q):
    rows = np.array(sorted(X.tolist()))
    D, active, queue = cdist(rows, rows), [[i] for i in range(len(rows))], []
    while len(active) >= 2:
        shares = np.array([np.bincount(cluster, minlength=len(rows)) / len(cluster) for cluster in active])
        firsts, seconds = np.triu_indices(len(active), 1)
        pair = first_smallest((shares @ D @ shares.T)[firsts, seconds])
        active[firsts[pair]] += active.pop(seconds[pair])
        if len(active[firsts[pair]]) > m * len(rows) + 1e-9:
            queue.append(rows[active.pop(firsts[pair])].mean(axis=0))
    return np.array(queue[: math.ceil(q * len(queue) - 1e-9)]).reshape(-1, X.shape[1])


def seeds(candidates, theta):
    chosen, ordered = list(candidates[:1]), by_coordinates(candidates)
    while chosen:
        gaps = cdist(ordered, chosen).min(axis=1)
        farthest = first_smallest(-gaps)
        if gaps[farthest] <= (theta * math.dist(*chosen[:2]) * (1 + 1e-9) if len(chosen) > 1 else 1e-12):
            break
        chosen.append(ordered[farthest])
    return np.array(chosen).reshape(-1, candidates.shape[1])


def lloyd(X, centers):
    labels = None
    while True:
        nearest = np.array([first_smallest(distances) for distances in cdist(X, centers)])
        if np.array_equal(nearest, labels):
            return labels
        labels = np.unique(nearest, return_inverse=True)[1]
        centers = [X[labels == label].mean(axis=0) for label in range(labels.max() + 1)]


def oicc(X, m, q, theta):
    """Return the labels, the candidates and the seeds."""
    found = candidates(X, m, q)
    chosen = seeds(found, theta)
    return lloyd(X, by_coordinates(chosen) if len(chosen) else X[:1]), found, chosen
