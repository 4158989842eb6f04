"""The stages in order: graph, fragments, scale, necks, tree."""

import numpy as np

from coterie._auto.borders import intrinsic_dimension
from coterie._auto.communities.graph import REACH_RANK, Graph, contract, neighbor_graph
from coterie._auto.communities.joining import keep_distinct_groups
from coterie._auto.communities.merging import merge_tree
from coterie._auto.communities.necks import Necks, single_steps
from coterie._auto.communities.partition import improve, partition, subdivide
from coterie._auto.communities.scale import most_typical_partition
from coterie._auto.forest import components
from coterie.geometry import Space
from coterie.geometry._approximate import link_means
from coterie.geometry._graph_space import GraphSpace

N_NEIGHBORS = 20
_FRAGMENT_PRICE = 6.0  # Five times the highest on the ladder, so that all its partitions can be built from fragments.
_PIECE_PRICE = 1.5  # Just above the ladder: the largest pieces that may still move from one cluster to another.
_REFUTED = 0.5  # The evidence left to a cut that the price would make but that has no neck.
_UNLINKED = 20.0  # The evidence between parts that no link joins.


def find_community_tree(space: Space | GraphSpace) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's fragment, a spanning tree of the fragments, and the evidence for cutting each link."""
    n = len(space.weights)
    if space.weights.min() > n:  # A few rows, each repeated many times, are their own neighbours.
        return np.arange(n), *_link_parts(space, np.arange(n), np.arange(n))
    neighbors = space.neighbors(min(N_NEIGHBORS, n - 1))
    distances, indices = _nearest_few(*neighbors)
    graph = neighbor_graph(distances, indices, space.weights)
    fragments = partition(graph, _FRAGMENT_PRICE)
    clusters, price = most_typical_partition(contract(graph, fragments), space.n_jobs)
    labels, fragments = _polish(graph, improve(graph, clusters[fragments], price), price)
    labels = keep_distinct_groups(Necks(graph, distances, single_steps(*neighbors), space.n_jobs), labels)

    _, firsts, fragments = np.unique(labels.astype(np.int64) << 32 | fragments, return_index=True, return_inverse=True)
    clusters = labels[firsts]
    links, prices = merge_tree(contract(graph, fragments.astype(np.int32)), clusters)
    far_links, far_evidence = _link_parts(space, fragments, components(links, len(clusters)))
    evidence = _evidence(np.sqrt(price / prices), clusters[links])
    return fragments, np.concatenate((links, far_links)), np.append(evidence, far_evidence)


def _nearest_few(distances: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Few rows make small groups, which long lists would drown. But short lists break curves and sheets by chance."""
    n = len(distances)
    k = max(round(n ** (1 / 3)), round(min(2 * N_NEIGHBORS / intrinsic_dimension(distances), n / 4)), REACH_RANK)
    return np.ascontiguousarray(distances[:, :k]), np.ascontiguousarray(indices[:, :k])


def _polish(graph: Graph, labels: np.ndarray, price: float) -> tuple[np.ndarray, np.ndarray]:
    """Better labels, and new fragments. The first fragments straddle borders that were not yet known."""
    fragments, clusters = subdivide(graph, labels, _FRAGMENT_PRICE)
    coarse = contract(graph, fragments)
    pieces, groups = subdivide(coarse, improve(coarse, clusters, price), _PIECE_PRICE)
    clusters = improve(coarse, improve(contract(coarse, pieces), groups, price)[pieces], price)
    return improve(graph, clusters[fragments], price), fragments


def _evidence(margins: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Bend each merge's margin over the chosen price so that it is above 1 between clusters and below 1 within."""
    inside = ends[:, 0] == ends[:, 1]
    tops = np.zeros(ends.max(initial=0) + 1)
    np.maximum.at(tops, ends[inside, 0], margins[inside])
    within = margins * np.where(tops < 1, 1, _REFUTED / np.maximum(tops, 1))[ends[:, 0]]
    return np.where(inside, within, 1 + 1 / (1 / margins**2 + 1 / (_UNLINKED - 1)))


def _link_parts(space: Space | GraphSpace, fragments: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Links between the largest fragments of the unconnected parts, with more evidence the farther apart they are."""
    if not parts.any():
        return np.empty((0, 2), np.intp), np.empty(0)
    lengths, edges = (
        link_means(space, parts[fragments]) if isinstance(space, Space) else space.link_parts(parts[fragments])
    )
    by_size = np.lexsort((-np.bincount(fragments), parts))
    largest = by_size[np.searchsorted(parts[by_size], np.arange(parts.max() + 1))]
    return largest[edges], _UNLINKED * (1 + lengths / (lengths.max() or 1))
