"""TDMST, literally."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import cdist


def tdmst(X, rho):
    """Return each row's piece, and the class, cut flag and threshold of each edge, by the set of its ends."""
    points, inverse = np.unique(X, axis=0, return_inverse=True)
    n, D = len(points), cdist(points, points)
    joined = DisjointSet(range(n))
    pairs = sorted((D[a, b], a, b) for a in range(n) for b in range(a + 1, n))
    tree = [(a, b) for _, a, b in pairs if joined.merge(a, b)]
    shortest = [min((D[edge] for edge in tree if point in edge), default=0) for point in range(n)]
    kind = {edge: sum(int(D[edge] == shortest[end]) for end in edge) for edge in tree}

    labels, working, waiting = np.empty(n, dtype=int), {}, [(set(range(n)), tree)]
    while waiting:
        members, edges = waiting.pop()
        lengths = [D[edge] for edge in edges]
        threshold = np.mean(lengths) + rho * np.std(lengths) if edges else None
        longer = [edge for edge in edges if D[edge] > threshold * (1 + 1e-9)]
        cut = [edge for edge in longer if kind[edge] == 0] or [edge for edge in longer if kind[edge] == 1]
        for edge in edges:
            working[frozenset(tuple(points[end]) for end in edge)] = (kind[edge], edge in cut, threshold)
        if not cut:
            labels[list(members)] = min(members)
            continue
        kept, pieces = [edge for edge in edges if edge not in cut], DisjointSet(members)
        for edge in kept:
            pieces.merge(*edge)
        waiting += [(piece, [edge for edge in kept if edge[0] in piece]) for piece in pieces.subsets()]
    return labels[inverse], working
