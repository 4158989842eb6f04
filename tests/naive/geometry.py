"""Slow, obvious twins of the exact searches, on the full matrix of distances."""

import numpy as np


def distances(A, B):
    A, B = np.asarray(A, float), np.asarray(B, float)
    steps = A[:, None] - B[None]
    unit = np.ldexp(1.0, np.frexp(np.abs(steps).max(axis=2))[1])  # Each pair's own scale, so that nothing overflows.
    return np.sqrt(sum((steps[:, :, column] / unit) ** 2 for column in range(A.shape[1]))) * unit


def lexicographic_rank(X):
    return np.argsort(np.lexsort(np.asarray(X).T[::-1]))


def nearest_neighbors(X, k, queries=None):
    D = distances(X if queries is None else queries, X)
    if queries is None:
        np.fill_diagonal(D, np.inf)
    indices = np.lexsort((np.broadcast_to(lexicographic_rank(X), D.shape), D))[:, :k]
    return np.take_along_axis(D, indices, axis=1), indices


def spanning_tree(X, cores=None):
    """Kruskal's algorithm."""
    D, rank = distances(X, X), lexicographic_rank(X)
    if cores is not None:
        D = np.maximum(D, np.maximum.outer(cores, cores))
    first, second = np.nonzero(rank[:, None] < rank)
    order = np.lexsort((rank[second], rank[first], D[first, second]))
    component, edges = list(range(len(X))), []
    for a, b in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if component[a] != component[b]:
            component = [component[a] if c == component[b] else c for c in component]
            edges.append((a, b))
    edges = np.array(edges, int).reshape(-1, 2)
    return D[edges[:, 0], edges[:, 1]], edges


def nearest_denser(X, density):
    D, rank = distances(X, X), lexicographic_rank(X)
    order = np.lexsort((rank, -np.asarray(density)))
    lengths, targets = np.full(len(X), np.inf), np.full(len(X), -1)
    for place, row in enumerate(order[1:], 1):
        denser = order[:place]
        targets[row] = denser[np.lexsort((rank[denser], D[row, denser]))[0]]
        lengths[row] = D[row, targets[row]]
    return lengths, targets
