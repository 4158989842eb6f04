"""Generated rows for the speed benchmarks. Each function takes a random generator and the shape."""

import numpy as np


def blobs(rng, n, d):
    return rng.uniform(-10, 10, (20, d))[rng.integers(20, size=n)] + rng.normal(size=(n, d))


def uniform(rng, n, d):
    return rng.random((n, d))


def heavy_tails(rng, n, d):
    return rng.standard_cauchy((n, d))


def half_duplicates(rng, n, d):
    return rng.permutation(np.tile(blobs(rng, n // 2, d), (2, 1)))


def grid(rng, n, d):
    return rng.permutation(np.indices([round(n ** (1 / d))] * d, float).reshape(d, -1).T).copy()


def line(rng, n, d):
    return np.outer(rng.random(n), rng.normal(size=d))


def geometric(rng, n, d):
    return 2.0 ** rng.uniform(-100, 100, (n, d))


def many_clusters(rng, n, d):
    return rng.uniform(0, 1000, (5000, d))[rng.integers(5000, size=n)] + rng.normal(0, 0.1, (n, d))


def thin_curve(rng, n, d):
    return np.sin(np.outer(rng.uniform(0, 2 * np.pi, n), np.arange(3, 3 + d)) + np.arange(d))


def sorted_rows(rng, n, d):
    X = blobs(rng, n, d)
    return X[np.argsort(X[:, 0])]


def offset(rng, n, d):
    return blobs(rng, n, d) + 1e9


def rounded(rng, n, d):
    return blobs(rng, n, d).round(2 if d < 4 else 0)


def far_layers(rng, n, d):
    """A column of timestamps with three values. All distances between two layers round to the same number."""
    return np.column_stack([rng.integers(3, size=n) * 1e12, rng.normal(size=(n, d - 1))])


def mostly_duplicates(rng, n, d):
    return blobs(rng, n // 10, d)[rng.permutation(n) % (n // 10)]


def integers(rng, n, d):
    """Cells of a grid that has at least as many cells as there are rows."""
    return rng.integers(max(int(np.ceil(n ** (1 / d))), 2), size=(n, d)).astype(float)


def one_giant(rng, n, d):
    """Nine tenths of the rows in one group, and the rest in groups of about ten."""
    X, tiny = rng.normal(size=(n, d)), np.flatnonzero(rng.random(n) < 0.1)
    X[tiny] = X[tiny] * 0.01 + rng.uniform(-100, 100, (n // 100 + 1, d))[rng.integers(n // 100 + 1, size=len(tiny))]
    return X
