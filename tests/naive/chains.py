"""Chain distance, literally, with n x n matrices."""

import math
from collections import Counter

import numpy as np
from scipy.spatial.distance import cdist


class Chains:
    def __init__(self, X, n_neighbors):
        self.points, self.inverse = np.unique(X, axis=0, return_inverse=True)
        n, self.D = len(self.points), cdist(self.points, self.points)
        rho = 1 / np.sort(self.D, axis=1)[:, 1 : min(n_neighbors, n - 1) + 1].copy().sum(axis=1)
        order = sorted(range(n), key=lambda i: (-rho[i], i))
        self.link = {i: min(order[:place], key=lambda j: (self.D[i, j], j)) for place, i in enumerate(order) if place}
        sigma = [self.D[i, self.link[i]] if i in self.link else self.D[i].max() for i in range(n)]
        self.by_gamma = sorted(range(n), key=lambda i: (-rho[i] * sigma[i], i))
        self.eps = 0.1 * np.sqrt(((self.points - self.points.mean(axis=0)) ** 2).sum(axis=1).mean())

    def key_of_each(self, c):
        def climb(i):
            return i if i in self.by_gamma[:c] else climb(self.link[i])

        return np.array([climb(i) for i in range(len(self.points))])

    def chain_distance(self, K):
        keys = self.key_of_each(K)
        return self.D[np.ix_(keys, keys)]

    def cvi(self, K):
        """CVI(c) for c = 2..K."""
        distance = self.chain_distance(K)
        together = [groups[:, None] == groups for groups in map(self.key_of_each, range(2, K + 1))]
        return [distance[~same].min() / (distance[same].max() + self.eps) for same in together]

    def curves(self):
        """c_op and F, as dictionaries by K."""
        tried = range(2, math.isqrt(len(self.points)) + 1)
        c = {1: 1} | {K: 2 + int(np.argmax(self.cvi(K))) for K in [*tried, tried[-1] + 1]}
        F = {K: (c[K + 1] + c[K - 1] - 2 * c[K]) ** 2 / (1 + (c[K + 1] - c[K]) ** 2) ** 1.5 for K in tried}
        return {K: c[K] for K in tried}, F

    def labels(self, rule):
        c_op, F = self.curves()
        scores = Counter(c_op.values()) if rule == "vote" else F
        return self.key_of_each(min(scores, key=lambda c: (-scores[c], c)))[self.inverse]
