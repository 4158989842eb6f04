"""The tree of groups that a fit finds, and the ways to cut it."""

from typing import NamedTuple

import numpy as np

from coterie._auto.forest import branch_sums, components, join_small, merge_order

FAINT = 0.5  # Below this, a link is no better a place to cut than k-means finds, on generated data.
SMALLEST = 4  # Rows in a cluster, unless the user says otherwise.
MAX_ALTERNATIVES = 3


class Hierarchy(NamedTuple):
    """A spanning tree over small groups of points, the leaves. Cutting some of its links makes the clusters."""

    leaves: np.ndarray  # Each point's leaf.
    masses: np.ndarray  # The weight of each leaf's rows.
    links: np.ndarray  # Pairs of leaves, weakest evidence first.
    evidence: np.ndarray  # That the link lies between two clusters; above 1, it is cut.


def hierarchy_of(leaves: np.ndarray, weights: np.ndarray, links: np.ndarray, evidence: np.ndarray) -> Hierarchy:
    order = np.argsort(evidence, kind="stable")
    return Hierarchy(leaves, np.bincount(leaves, weights, len(links) + 1), links[order], evidence[order])


def possible_cuts(hierarchy: Hierarchy, least: float) -> np.ndarray:
    """The links that leave at least this much weight on both sides, strongest first."""
    return np.flatnonzero(join_small(hierarchy.links, hierarchy.masses, least)[1])[::-1]


def cut(hierarchy: Hierarchy, links: np.ndarray) -> np.ndarray:
    """Each leaf's cluster when the given links are cut."""
    kept = np.ones(len(hierarchy.links), np.bool_)
    kept[links] = False
    return components(hierarchy.links[kept], len(hierarchy.masses))


def next_best_counts(evidence: np.ndarray, chosen: int) -> list[int]:
    """Counts other than 1 and `chosen`, by how far the `evidence`, strongest first, drops after their last cut."""
    logs = np.log(np.append(evidence[evidence > FAINT], FAINT))
    counts = (np.argsort(np.diff(logs), kind="stable")[: MAX_ALTERNATIVES + 1] + 2).tolist()
    return [count for count in counts if count != chosen][:MAX_ALTERNATIVES]


def linkage_matrix(links: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """SciPy's form of a spanning tree whose links are in rising order."""
    branches = merge_order(links)
    counts = branch_sums(branches, np.ones((len(links) + 1, 1)))[len(links) + 1 :]
    return np.column_stack((np.sort(branches, axis=1), evidence, counts))
