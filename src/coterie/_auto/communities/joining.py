"""Undoing the cuts that pass through no neck."""

import numpy as np

from coterie._auto.communities.graph import Graph, contract, cut_share, renumber
from coterie._auto.communities.necks import Necks
from coterie._auto.forest import components

_CLEAR = 3.0  # Evidence that chance does not reach, however many necks are tried.
# The pieces of a cloud have more links with each other than with the rest: twice as many in many dimensions, where a
# neck is easily missed. The factor is the dimension over _INWARD_DIMENSION, within these limits.
_INWARD = 1, 2
_INWARD_DIMENSION = 5
_PARTNERS = 3  # A group that merges into none of this many closest neighbours will not merge into a farther one.
_MANY_CUT = 0.1  # As a share of all links. Generated groups that touch lose up to 0.07.
_MOST_DIMENSIONS = 12  # Beyond these, rows are crowded because they are central, whatever the groups.


def keep_distinct_groups(necks: Necks, labels: np.ndarray) -> np.ndarray:
    """Join the groups that are pieces of one cloud."""
    coarse = contract(necks.graph, labels)
    unions = _join_without_necks(necks, labels, coarse)
    # A loose group that touches everything has no neck either, but it makes no cloud with its neighbours.
    owners = unions[coarse.sources()]
    factor = np.clip(1 / max(necks.flatness.mean() * _INWARD_DIMENSION, 1e-9), *_INWARD)
    votes = np.where(owners == unions[coarse.targets], 1, -factor) * coarse.strengths
    inward = np.bincount(owners, votes, len(unions)) > 0
    unions = renumber(np.where(inward[unions], unions, len(unions) + np.arange(len(unions))))
    labels, coarse = unions[labels], contract(coarse, unions)
    labels = _join_without_clear_necks(necks, labels, coarse)[labels]
    return np.zeros_like(labels) if _are_corners(necks, labels) else labels


def _are_corners(necks: Necks, labels: np.ndarray) -> bool:
    """Whether the borders cut many links, and where rows are no sparser than elsewhere.

    Proportions fill a simplex. Any two of its corners share only a narrow face, which passes for a neck.
    """
    graph = necks.graph
    if necks.flatness.mean() < 1 / _MOST_DIMENSIONS or cut_share(graph, labels) <= _MANY_CUT:
        return False
    sources = graph.sources()
    cut = np.bincount(sources, graph.strengths * (labels[sources] != labels[graph.targets]), len(labels))
    return bool(np.average(necks.log_radii, weights=cut) < np.average(necks.log_radii, weights=graph.volumes))


def _closest_pairs(coarse: Graph) -> np.ndarray:
    """Each group, followed by each of the few larger groups to which it has the strongest links."""
    sources, ranks = coarse.sources(), np.argsort(np.argsort(coarse.volumes, kind="stable"))
    links = np.flatnonzero(ranks[sources] < ranks[coarse.targets])
    links = links[np.lexsort((-coarse.strengths[links], sources[links]))]
    links = links[np.arange(len(links)) - np.searchsorted(sources[links], sources[links]) < _PARTNERS]
    return np.column_stack((sources[links], coarse.targets[links]))


def _join_without_necks(necks: Necks, labels: np.ndarray, coarse: Graph) -> np.ndarray:
    """Let each group join the larger neighbour from which it is least distinct, until all are distinct."""
    unions: np.ndarray = np.arange(len(coarse.volumes), dtype=np.int32)
    while True:
        pairs = _closest_pairs(coarse)
        evidence = necks.evidence(unions[labels], pairs)
        if not (evidence < 1).any():
            return unions
        joins, free = np.arange(len(coarse.volumes)), np.ones(len(coarse.volumes), bool)
        for small, large in pairs[np.argsort(evidence, kind="stable")[: (evidence < 1).sum()]]:
            if free[small] and joins[large] == large:
                joins[small], free[small], free[large] = large, False, False
        unions, coarse = renumber(joins)[unions], contract(coarse, renumber(joins))


def _join_without_clear_necks(necks: Necks, labels: np.ndarray, coarse: Graph) -> np.ndarray:
    """Join each connected part that unclear necks alone hold together: among many necks, some pass by chance."""
    n, pairs = len(coarse.volumes), _closest_pairs(coarse)
    parts, unions = components(pairs, n), components(pairs[necks.evidence(labels, pairs) < _CLEAR], n)
    whole = np.bincount(parts)[parts] == np.bincount(unions)[unions]
    return renumber(np.where(whole, unions, n + np.arange(n)))
