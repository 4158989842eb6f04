"""Rows that behave like the embeddings of texts."""

import numpy as np


def embeddings(rows, columns=384, topics=100, seed=0):
    """Unit float32 rows and their topics. Each topic is a noisy, curved sheet of 6 to 16 dimensions; sizes differ."""
    rng = np.random.default_rng(seed)
    shares = np.arange(1.0, topics + 1) ** -0.7
    labels = rng.choice(topics, rows, p=shares / shares.sum())
    X = np.empty((rows, columns), np.float32)
    for topic in range(topics):
        dimension = rng.integers(6, 17)
        axes = rng.standard_normal((dimension, columns), np.float32) / np.float32(dimension**0.5)
        centre = rng.standard_normal(columns, np.float32) * (0.5 if columns > 100 else 1.0)
        for some in np.array_split(np.flatnonzero(labels == topic), 1 + rows // 50_000):
            block = np.tanh(centre + rng.standard_normal((len(some), dimension), np.float32) @ axes)
            block += 0.15 * rng.standard_normal(block.shape, np.float32)
            X[some] = block / np.linalg.norm(block, axis=1, keepdims=True)
    return X, labels


def records(seed):
    """A standardised table of 9 to 60 columns and its classes, of which there may be only one.

    A few hidden factors, in which the classes lie apart, drive the columns. Classes differ in size and shape, and may
    be bent. Columns are correlated, some are skewed, and some are only noise.
    """
    rng = np.random.default_rng(seed)
    rows, columns = int(150 * 30 ** rng.random()), int(9 * 6.7 ** rng.random() ** 1.5)
    classes, factors = min(rng.choice([1, 2, 2, 3, 3, 4, 6, 8, 12]), rows // 40), rng.integers(3, min(columns, 13))
    shares = rng.lognormal(0, rng.choice([0.1, 0.6]), classes)
    labels = rng.choice(classes, rows, p=shares / shares.sum())
    centres = rng.normal(size=(classes, factors))
    if classes > 1:
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag(np.full(classes, np.inf))
        centres *= rng.uniform(3, 6) / np.median(gaps.min(axis=1))
    hidden, bend, unlike = np.empty((rows, factors)), rng.choice([0, 0, 0.5]), rng.choice([0, 0.5, 1])
    for label, centre in enumerate(centres):
        spread = rng.normal(size=((labels == label).sum(), factors))
        spread[:, 1:] += bend * (spread[:, :1] ** 2 - 1) * rng.normal(size=factors - 1) / factors**0.5
        lengths = np.exp(-2 * unlike * np.linspace(0, 1, factors))
        turn = np.linalg.qr(rng.normal(size=(factors, factors)))[0]
        size = rng.lognormal(0, 0.3 * unlike) / np.sqrt(np.mean(lengths**2))
        hidden[labels == label] = centre + (spread * lengths * size) @ turn
    loadings = rng.normal(size=(factors, columns)) * (rng.random((factors, columns)) < 0.6) / factors**0.5
    loadings *= rng.random(columns) > rng.choice([0, 0, 0.3])
    X = hidden @ loadings + rng.normal(size=(rows, columns)) * rng.choice([0.1, 0.3, 0.6]) * rng.lognormal(
        0, 0.5, columns
    )
    X /= X.std(axis=0)
    skewed = rng.random(columns) < rng.choice([0, 0.3, 0.8])
    X[:, skewed] = np.exp(X[:, skewed] * rng.uniform(0.2, 0.8, skewed.sum()))
    return (X - X.mean(axis=0)) / X.std(axis=0), labels
