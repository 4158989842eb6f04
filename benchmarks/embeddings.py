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
