"""The choice of scale: of the partitions over a wide range of prices, the one that agrees best with the others."""

import numpy as np

from coterie._auto.communities.graph import Graph, contract, members
from coterie._auto.communities.partition import partition
from coterie._runtime import kernel

# Two halves of the data stay apart at the lowest price if under 3% of their links cross. At the highest, no more than
# 4% of the data stay together across a border that takes a tenth of their links. Eight prices to each doubling.
PRICES = 0.05 * 2 ** (np.arange(38) / 8)
# A partition has a say if it keeps three quarters of the links, or three times as many as the fragments keep. In many
# dimensions, no partition of structureless data does either.
_ENOUGH_KEPT = 0.75
_ENOUGH_GAIN = 3.0


def most_typical_partition(graph: Graph) -> tuple[np.ndarray, float]:
    """The labels and their price. Real groups outlast changes of price and of seed, while arbitrary cuts wander."""
    ladder = [(partition(graph, price, seed), price) for seed, price in enumerate(PRICES)]
    enough = min(_ENOUGH_KEPT, _ENOUGH_GAIN * _kept(graph))
    tight = [(labels, price) for labels, price in ladder if _kept(contract(graph, labels)) >= enough]
    if not tight:
        return np.zeros(len(graph.volumes), np.int32), PRICES[0]
    return tight[_agreements(np.array([labels for labels, _ in tight]), graph.volumes).sum(axis=1).argmax()]


def _kept(graph: Graph) -> float:
    """The share of the links that lie within the nodes."""
    return 1 - float(graph.strengths.sum(dtype=np.float64))


def _agreements(partitions: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The adjusted Rand index of every two partitions of nodes with these shares of the data; 0 for a single group."""
    together = np.empty((len(partitions), len(partitions)))  # The chance that both put two random points together.
    for labels, row in zip(partitions, together, strict=True):
        _chance_together(*members(labels), partitions, shares, np.zeros(len(shares)), row)
    each = together.diagonal()
    chance = np.outer(each, each)
    return (together - chance) / np.maximum(np.add.outer(each, each) / 2 - chance, 1e-6)


@kernel(allocates=False)
def _chance_together(
    nodes: np.ndarray, borders: np.ndarray, others: np.ndarray, shares: np.ndarray, cells: np.ndarray, out: np.ndarray
) -> None:
    for other in range(len(others)):
        total = 0.0
        for group in range(len(borders) - 1):
            for node in nodes[borders[group] : borders[group + 1]]:
                cells[others[other, node]] += shares[node]
            for node in nodes[borders[group] : borders[group + 1]]:
                total += cells[others[other, node]] ** 2
                cells[others[other, node]] = 0
        out[other] = total
