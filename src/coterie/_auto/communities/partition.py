"""Partitions that cut few links, at a given price on size.

The cost of a partition is the strength of the links that it cuts, plus ``price * volume**1.5`` for each group.
Modularity has the power 2, which glues small groups together however clear they are. An entropy, the limit at 1, has
no preferred scale at all, so that its answer leaps from one group to hundreds. The power 1.5 lies halfway.
"""

import numpy as np

from coterie._auto.communities.graph import Graph, contract
from coterie._runtime import inline, interruptibly, kernel

_MAX_SWEEPS = 12  # Later sweeps move only a few nodes along borders.
_CACHED_NODES, _RUN = 2**15, 64


@inline
def joining_cost(first: float, second: float) -> float:
    """What it costs, at a price of 1, to have two volumes in one group."""
    small, large = min(first, second), max(first, second)
    root, large_root = np.sqrt(small + large), np.sqrt(large)
    # (small + large)**1.5 - large**1.5 - small**1.5, in a form that stays positive however unequal they are.
    return small * (root + large / (root + large_root) - np.sqrt(small))


def partition(graph: Graph, price: float, seed: int = 0) -> np.ndarray:
    """A cheap partition, by the Louvain method: move nodes, then whole groups, then nodes again."""
    order = _visiting_order(len(graph.volumes), seed)
    labels, count = _move_nodes(graph, np.arange(len(order), dtype=np.int32), price, order)
    if count == len(labels):
        return labels
    return _move_nodes(graph, partition(contract(graph, labels), price, seed)[labels], price, order)[0]


def improve(graph: Graph, labels: np.ndarray, price: float) -> np.ndarray:
    """Move single nodes to neighbouring groups while that lowers the cost."""
    return _move_nodes(graph, labels.copy(), price, _visiting_order(len(labels), 0))[0]


def subdivide(graph: Graph, labels: np.ndarray, price: float) -> tuple[np.ndarray, np.ndarray]:
    """A partition at this price whose pieces each lie within one of the given groups, and each piece's group."""
    inside = labels[graph.sources()] == labels[graph.targets]
    pieces = partition(graph._replace(strengths=graph.strengths * inside), price)
    groups = np.empty(pieces.max() + 1, np.int32)
    groups[pieces] = labels
    return pieces, groups


def _visiting_order(n: int, seed: int) -> np.ndarray:
    """Shuffled nodes, or runs of nodes where the graph outgrows the cache."""
    rng = np.random.default_rng(seed)
    if n <= _CACHED_NODES:
        return rng.permutation(n)
    order = (rng.permutation(-(-n // _RUN))[:, None] * _RUN + np.arange(_RUN)).ravel()
    return order[order < n]


def _move_nodes(graph: Graph, labels: np.ndarray, price: float, order: np.ndarray) -> tuple[np.ndarray, int]:
    """Improve `labels` in place, and number them without gaps. Returns them, and the number of groups."""
    n = len(labels)
    scratch = np.zeros(n), np.zeros(n, np.bool_), np.zeros(n), np.zeros(n + 1, np.int32)
    return labels, interruptibly(len(graph.targets), _sweep, graph, price, order, labels, *scratch)


@kernel(allocates=False)
def _sweep(
    graph: Graph,
    price: float,
    order: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    settled: np.ndarray,
    pulls: np.ndarray,
    touched: np.ndarray,
) -> int:
    starts, targets, strengths, volumes = graph
    for node in range(len(labels)):
        totals[labels[node]] += volumes[node]
    for _ in range(_MAX_SWEEPS):
        moved = False
        for node in order:
            if settled[node]:
                continue
            settled[node] = True
            home, volume, n_touched = labels[node], volumes[node], 0
            for link in range(starts[node], starts[node + 1]):
                group = np.uint32(labels[np.uint32(targets[link])])
                touched[n_touched] = group
                n_touched += (pulls[group] == 0) & (strengths[link] > 0)
                pulls[group] += strengths[link]
            totals[home] = max(totals[home] - volume, 0.0)
            best, best_gain = home, pulls[home] - price * joining_cost(totals[home], volume) + 1e-6 * volume
            for group in touched[:n_touched]:
                if pulls[group] > best_gain:
                    gain = pulls[group] - price * joining_cost(totals[group], volume)
                    if gain > best_gain:
                        best, best_gain = group, gain
                pulls[group] = 0
            totals[best] += volume
            if best != home:
                labels[node], moved = best, True
                for link in range(starts[node], starts[node + 1]):
                    settled[targets[link]] &= labels[targets[link]] == best
        if not moved:
            break
    numbers, count = touched, 0  # From here on, `pulls` marks the labels that are in use.
    for node in range(len(labels)):
        pulls[labels[node]] = 1
    for label in range(len(labels)):
        numbers[label] = count
        count += pulls[label] > 0
    for node in range(len(labels)):
        labels[node] = numbers[labels[node]]
    return count
