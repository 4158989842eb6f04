"""The merge tree of the fragments, which passes through the chosen clusters."""

import numpy as np

from coterie._auto.communities.graph import Graph, contract, renumber
from coterie._auto.communities.partition import joining_cost
from coterie._runtime import kernel


def merge_tree(graph: Graph, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The merges, as pairs of nodes that stand for their groups, and the price below which each one pays.

    Merges inside clusters come first. Groups with no link between them merge last, the smallest first, at price 0.
    """
    heads, last_prices = np.arange(len(clusters)), np.full(len(clusters), np.inf)
    merges, prices, stages = [np.empty((0, 2), np.int64)], [np.empty(0)], [np.empty(0)]
    for stage in range(2):
        while True:
            partners, offers = np.full(len(heads), -1), np.zeros(len(heads))
            _best_partners(graph, clusters[heads] * np.int32(stage == 0), partners, offers)
            first = np.flatnonzero((partners > np.arange(len(heads))) & (partners[partners] == np.arange(len(heads))))
            if not len(first):
                break
            second = partners[first]
            last_prices[first] = np.minimum.reduce([offers[first], last_prices[first], last_prices[second]])
            merges.append(np.column_stack((heads[first], heads[second])))
            prices.append(last_prices[first])
            stages.append(np.full(len(first), stage))
            joins = np.arange(len(heads))
            joins[second] = first
            graph, heads, last_prices = (
                contract(graph, renumber(joins)),
                np.delete(heads, second),
                np.delete(last_prices, second),
            )
        last_prices[:] = np.inf
    order = np.lexsort((-np.concatenate(prices), np.concatenate(stages)))
    return np.concatenate(merges)[order], np.concatenate(prices)[order]


@kernel(allocates=False)
def _best_partners(graph: Graph, clusters: np.ndarray, partners: np.ndarray, prices: np.ndarray) -> None:
    for node in range(len(partners)):
        for link in range(graph.starts[node], graph.starts[node + 1]):
            other = graph.targets[link]
            price = graph.strengths[link] / joining_cost(graph.volumes[node], graph.volumes[other])
            if clusters[other] == clusters[node] and price > prices[node]:
                partners[node], prices[node] = other, price
