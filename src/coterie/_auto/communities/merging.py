"""The merge tree of the fragments, which passes through the chosen clusters."""

import numpy as np

from coterie._auto.communities.graph import Graph, contract, renumber
from coterie._auto.communities.partition import joining_cost
from coterie._runtime import kernel


def merge_tree(graph: Graph, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The merges in order, each as a link between two nodes, and the price below which each one pays.

    Merges inside clusters come first. Parts that no link joins never merge.
    """
    coarse, heads, ceilings = graph, np.arange(len(clusters)), np.full(len(clusters), np.inf)
    parents, prices, across = heads.copy(), np.zeros(len(heads)), np.full(len(heads), 2)
    rounds, n_rounds = np.zeros(len(heads), np.intp), 0
    for stage, fences in enumerate((clusters, np.zeros_like(clusters))):
        while len((pairs := _mutual_favourites(coarse, fences[heads]))[0]):
            kept, absorbed, offers = pairs
            ceilings[kept] = np.minimum.reduce([offers, ceilings[kept], ceilings[absorbed]])
            ended, n_rounds = heads[absorbed], n_rounds + 1
            parents[ended], prices[ended], across[ended], rounds[ended] = heads[kept], ceilings[kept], stage, n_rounds
            joins = np.arange(len(heads))
            joins[absorbed] = kept
            coarse = contract(coarse, renumber(joins))
            heads, ceilings = np.delete(heads, absorbed), np.delete(ceilings, absorbed)
        ceilings[:] = np.inf
    order = np.lexsort((rounds, -prices, across))
    links = np.empty((len(parents), 2), np.intp)
    _strongest_links(graph, parents, np.argsort(order), np.zeros(len(parents)), links)
    merged = order[: len(parents) - len(heads)]
    return links[merged], prices[merged]


def _mutual_favourites(graph: Graph, fences: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of nodes, within one fence, that would pay more to join each other than anyone else, and that price."""
    nodes = np.arange(len(fences))
    partners, prices = nodes.copy(), np.zeros(len(nodes))
    _best_partners(graph, fences, partners, prices)
    first = np.flatnonzero((partners > nodes) & (partners[partners] == nodes))
    return first, partners[first], prices[first]


@kernel(allocates=False)
def _best_partners(graph: Graph, fences: np.ndarray, partners: np.ndarray, prices: np.ndarray) -> None:
    """Each link is priced once and ties go to the first, so the dearest link is always mutual."""
    for node in range(len(partners)):
        for link in range(graph.starts[node], graph.starts[node + 1]):
            other = graph.targets[link]
            if other > node and fences[other] == fences[node]:
                price = graph.strengths[link] / joining_cost(graph.volumes[node], graph.volumes[other])
                if price > prices[node]:
                    partners[node], prices[node] = other, price
                if price > prices[other]:
                    partners[other], prices[other] = node, price


@kernel(allocates=False)
def _strongest_links(graph: Graph, parents: np.ndarray, times: np.ndarray, best: np.ndarray, links: np.ndarray) -> None:
    """For each node, the strongest link between the two groups that merged when it joined its parent."""
    for node in range(len(parents)):
        for link in range(graph.starts[node], graph.starts[node + 1]):
            first, second, last = node, int(np.int64(graph.targets[link])), node
            while first != second:
                if times[first] > times[second]:
                    first, second = second, first
                last, first = first, parents[first]
            if graph.strengths[link] > best[last]:
                best[last], links[last, 0], links[last, 1] = graph.strengths[link], node, graph.targets[link]
