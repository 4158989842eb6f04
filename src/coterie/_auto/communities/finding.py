"""The stages in order: graph, fragments, scale, necks, tree."""

from typing import NamedTuple

import numpy as np

from coterie._auto.communities.graph import contract, neighbor_graph
from coterie._auto.communities.joining import closest_pairs, keep_distinct_groups
from coterie._auto.communities.merging import merge_tree
from coterie._auto.communities.necks import Necks
from coterie._auto.communities.partition import improve, partition
from coterie._auto.communities.scale import most_typical_partition

N_NEIGHBORS = 20
_FRAGMENT_PRICE = 6.0  # Fine enough that every partition of the ladder can be built from the fragments.


class Communities(NamedTuple):
    fragments: np.ndarray  # Each point's fragment.
    clusters: np.ndarray  # Each fragment's cluster.
    merges: np.ndarray  # Pairs of fragments whose groups merge, in order. Unconnected parts never do.
    prices: np.ndarray  # The price on size below which each merge pays.
    pairs: np.ndarray  # Neighbouring clusters.
    evidence: np.ndarray  # The depth of the neck between each pair, in units of its chance scatter.


def find_communities(
    distances: np.ndarray, indices: np.ndarray, weights: np.ndarray, n_jobs: int | None = None
) -> Communities:
    """Cluster distinct points, given their nearest neighbours. An infinite distance marks a missing neighbour."""
    graph = neighbor_graph(distances, indices, weights)
    fragments = partition(graph, _FRAGMENT_PRICE)
    clusters, price = most_typical_partition(contract(graph, fragments), n_jobs)
    necks = Necks(graph, distances, n_jobs)
    labels = keep_distinct_groups(necks, improve(graph, clusters[fragments], price))

    _, firsts, fragments = np.unique(labels.astype(np.int64) << 32 | fragments, return_index=True, return_inverse=True)
    fragments, clusters = fragments.astype(np.int32), labels[firsts]
    coarse = contract(graph, fragments)
    pairs = closest_pairs(contract(coarse, clusters))
    return Communities(fragments, clusters, *merge_tree(coarse, clusters), pairs, necks.evidence(labels, pairs))
