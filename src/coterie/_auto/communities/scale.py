"""The choice of scale: of the partitions over a wide range of prices, the one that agrees best with the others."""

import numpy as np

from coterie._auto.communities.graph import Graph, cut_share
from coterie._auto.communities.partition import partition
from coterie._runtime import kernel, map_chunks
from coterie.geometry._sorting import members

# The two halves of the data stay apart at the lowest price if under 1.5% of all links join them. At the highest, two
# groups of 1% each stay apart if under a tenth of their links join them.
PRICES = 0.05 * 2 ** (np.arange(28) / 6)
# A partition has a say if it keeps 3.5 times the links that the fragments keep, but at least half and at most three
# quarters of all. In many dimensions, where the test for necks is weakest, structureless data has no such partition.
_ENOUGH_GAIN = 3.5
_ENOUGH_KEPT = 0.5, 0.75
_CLOSENESS = 1.5  # Agreements count by this power: at 1 the choice may fall between two scales, and at 2 it is erratic.


def most_typical_partition(graph: Graph, n_jobs: int | None) -> tuple[np.ndarray, float]:
    """The labels and their price. Real groups outlast changes of price and of seed, while arbitrary cuts wander."""
    enough = np.clip(_ENOUGH_GAIN * (1 - graph.strengths.sum(dtype=np.float64)), *_ENOUGH_KEPT)

    def climb(start: int, stop: int) -> list[tuple[np.ndarray, float]]:
        rungs = [(partition(graph, PRICES[rung], seed=rung), PRICES[rung]) for rung in range(start, stop)]
        return [(labels, price) for labels, price in rungs if 1 - cut_share(graph, labels) >= enough]

    chunk_size = 1 if len(graph.targets) > 10_000 else len(PRICES)
    tight = [rung for chunk in map_chunks(climb, len(PRICES), n_jobs, chunk_size, "Communities") for rung in chunk]
    if not tight:
        return np.zeros(len(graph.volumes), np.int32), PRICES[0]
    agreements = _agreements(np.array([labels for labels, _ in tight]), graph.volumes)
    return tight[(agreements.clip(0) ** _CLOSENESS).sum(axis=1).argmax()]


def _agreements(partitions: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The adjusted Rand index of every two partitions of nodes with these shares of the data; 0 for a single group."""
    together = np.empty((len(partitions), len(partitions)))  # The chance that both put two random points together.
    for labels, row in zip(partitions, together, strict=True):
        _chance_together(*members(labels, labels.max() + 1), partitions, shares, np.zeros(len(shares)), row)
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
