"""ASCA, literally."""

import numpy as np
from scipy.spatial.distance import cdist


def key(row):
    return np.cumsum(row)[-1], tuple(row)


def nearest_anchor(row, anchors, beta, revisit):
    """Return the number of the anchor that takes the row, or -1."""
    if not len(anchors):
        return -1
    distances = cdist([row], anchors, "cityblock")[0]
    nearest = distances.argmin() if revisit else len(anchors) - 1
    return nearest if distances[nearest] < beta else -1


def asca(X, beta, revisit):
    """Return each row's anchor and the anchors, in the order in which they open."""
    labels, anchors = np.empty(len(X), dtype=int), X[:0]
    for i in sorted(range(len(X)), key=lambda i: key(X[i])):
        labels[i] = nearest_anchor(X[i], anchors, beta, revisit)
        if labels[i] < 0:
            labels[i], anchors = len(anchors), np.vstack([anchors, X[i]])
    return labels, anchors


def predict(X, anchors, beta, revisit):
    keys = [key(anchor) for anchor in anchors]
    n_earlier = [sum(other <= own for other in keys) for own in map(key, X)]
    return np.array([nearest_anchor(row, anchors[:n], beta, revisit) for row, n in zip(X, n_earlier, strict=True)])


def score(X, labels):
    sizes = np.bincount(labels)
    centroids = [X[labels == label].mean(axis=0) for label in range(len(sizes))]
    earned = sizes - 2.5
    for row, own in zip(X, labels, strict=True):
        squares = [((row - centroid) ** 2).sum() for centroid in centroids]
        for rival in sorted(set(range(len(sizes))) - {own}, key=squares.__getitem__)[:1]:
            if squares[rival] - squares[own] < 0.3 * ((centroids[rival] - centroids[own]) ** 2).sum():
                earned[[own, rival]] -= 0.5 / 0.12
    return earned @ np.log(len(X) / sizes) / len(X)
