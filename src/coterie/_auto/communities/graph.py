"""The weighted neighbour graph, and the graph of any grouping of its nodes."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import kernel
from coterie.geometry._sorting import members

REACH_RANK = 5  # A point's reach is the distance to this neighbour: near enough to lie within a small group.
_MAX_POPULARITY = 10  # Times the mean. The empty row of a sparse matrix, say, is every other row's neighbour.


class Graph(NamedTuple):
    """Links in compressed rows. Each stands at both of its ends, and none joins a node to itself."""

    starts: np.ndarray
    targets: np.ndarray
    strengths: np.ndarray
    volumes: np.ndarray  # The strength of all the links of a node's points, inner ones too. They add up to 1.

    def sources(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.volumes), dtype=np.int32), np.diff(self.starts))


def neighbor_graph(distances: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> Graph:
    """Link each point to its neighbours. An infinite distance marks a missing neighbour.

    Strength falls as 1 / rank, so that each doubling of the neighbourhood counts alike, and as 1 / distance² beyond
    the reach of the two ends, so that a small group is not tied to whatever fills up its lists. A link has the weight
    of its lighter end: a heavy region counts for more, but one much repeated row cannot capture its neighbours.
    """
    n, k = indices.shape
    known = np.isfinite(distances[:, :REACH_RANK])
    root_reach = np.sqrt(distances[:, :REACH_RANK].max(axis=1, initial=0, where=known), dtype=np.float64)
    outward = np.empty((n, k), np.float32)
    _weigh(distances, indices, root_reach, np.maximum(weights / weights.max(), 1e-12), outward)
    popularity = np.bincount(indices[outward > 0], minlength=n) / max(k, 1)
    if popularity.max() > _MAX_POPULARITY:
        outward *= (_MAX_POPULARITY / np.maximum(popularity, _MAX_POPULARITY)).astype(np.float32)[indices]
    starts = np.zeros(n + 2, np.int64)
    _join_directions(indices, outward, starts)
    np.cumsum(starts, out=starts)
    graph = Graph(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32), np.zeros(n))
    _list_both_ends(indices, outward, graph)
    total = graph.volumes.sum() or 1.0
    np.divide(graph.strengths, total, out=graph.strengths)
    return graph._replace(starts=starts[:-1], volumes=np.maximum(graph.volumes / total, 1e-30))


def contract(graph: Graph, labels: np.ndarray) -> Graph:
    """The graph whose node i is the group of the nodes labelled i."""
    volumes = np.bincount(labels, graph.volumes)
    n, size = len(volumes), min(len(graph.targets), len(volumes) ** 2)
    coarse = Graph(np.zeros(n + 1, np.int64), np.empty(size, np.int32), np.empty(size, np.float32), volumes)
    _contract(graph, labels, *members(labels, n), np.zeros(n), coarse)
    used = coarse.starts[-1]
    return Graph(coarse.starts, coarse.targets[:used], coarse.strengths[:used], volumes)


@kernel(allocates=False)
def cut_share(graph: Graph, labels: np.ndarray) -> float:
    """The share of all link strength that runs between groups."""
    total = 0.0
    for node in range(len(labels)):
        for link in range(graph.starts[node], graph.starts[node + 1]):
            total += graph.strengths[link] * (labels[np.uint32(graph.targets[link])] != labels[node])
    return total


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same groups in the same order, numbered without gaps."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


@kernel(allocates=False)
def _weigh(
    distances: np.ndarray, indices: np.ndarray, root_reach: np.ndarray, weights: np.ndarray, outward: np.ndarray
) -> None:
    for point in range(len(indices)):
        rank = 1
        for at in range(indices.shape[1]):
            other, distance = indices[point, at], distances[point, at]
            if at and distance > distances[point, at - 1] * (1 + 1e-6):  # Ties share a rank.
                rank = at + 1
            reach = root_reach[point] * root_reach[other]
            nearness = 1.0 if distance <= reach else max((reach / distance) ** 2, 1e-12)
            strength = nearness * min(weights[point], weights[other]) / (rank + 1)
            outward[point, at] = strength if distance < np.inf else 0.0


@kernel(allocates=False)
def _join_directions(indices: np.ndarray, outward: np.ndarray, counts: np.ndarray) -> None:
    """Leave the whole strength of a mutual link at one end, and count the links of point i in ``counts[i + 2]``."""
    for point in range(len(indices)):
        for at in range(indices.shape[1]):
            if outward[point, at] > 0:
                other = indices[point, at]
                counts[point + 2] += 1
                counts[other + 2] += 1
                for back in range(indices.shape[1] if other > point else 0):
                    if indices[other, back] == point:
                        outward[point, at] += outward[other, back]
                        outward[other, back] = 0


@kernel(allocates=False)
def _list_both_ends(indices: np.ndarray, outward: np.ndarray, graph: Graph) -> None:
    starts, targets, strengths, volumes = graph
    for point in range(len(indices)):
        for at in range(indices.shape[1]):
            if outward[point, at] > 0:
                for side in range(2):
                    source, target = (point, np.int64(indices[point, at])) if side else (indices[point, at], point)
                    link = starts[source + 1]
                    targets[link], strengths[link] = target, outward[point, at]
                    starts[source + 1] += 1
                    volumes[source] += outward[point, at]


@kernel(allocates=False)
def _contract(
    graph: Graph, labels: np.ndarray, nodes: np.ndarray, borders: np.ndarray, sums: np.ndarray, coarse: Graph
) -> None:
    starts, targets, strengths, _ = graph
    used = 0
    for group in range(len(sums)):
        for node in nodes[borders[group] : borders[group + 1]]:
            for link in range(starts[node], starts[node + 1]):
                other = labels[targets[link]]
                if other != group and strengths[link] > 0:
                    if sums[other] == 0:
                        coarse.targets[used] = other
                        used += 1
                    sums[other] += strengths[link]
        for link in range(coarse.starts[group], used):
            coarse.strengths[link] = sums[coarse.targets[link]]
            sums[coarse.targets[link]] = 0
        coarse.starts[group + 1] = used
