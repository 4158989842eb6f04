"""The neighbour graph as a dense matrix, and the cost of a partition of it."""

import numpy as np
from scipy.spatial.distance import cdist


def neighbors(X, k):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    indices = np.argsort(distances, axis=1, kind="stable")[:, : min(k, len(X) - 1)]
    return np.take_along_axis(distances, indices, axis=1), indices.astype(np.int32)


def strengths(distances, indices, weights):
    matrix = np.zeros((len(indices), len(indices)))
    for point, at in np.ndindex(indices.shape):
        other, distance = indices[point, at], distances[point, at]
        rank = 1 + (distances[point] < distance).sum()
        nearness = min(1, distances[point, 4] * distances[other, 4] / distance**2)
        matrix[point, other] = nearness * min(weights[point], weights[other]) / (rank + 1)
    return (matrix + matrix.T) / (2 * matrix.sum())


def as_matrix(graph):
    matrix = np.zeros((len(graph.volumes), len(graph.volumes)))
    np.add.at(matrix, (graph.sources(), graph.targets), graph.strengths)
    return matrix


def cost(matrix, labels, price):
    cut = matrix[labels[:, None] != labels].sum() / 2
    return cut + price * (np.bincount(labels, matrix.sum(axis=1)) ** 1.5).sum()
