"""The tree of groups by the method that suits the space, or by the other one, if that sees more.

In tables of middling width, both methods are cautious and each misses groups that the other finds: density looks along
eight axes only, and a graph needs many rows to show a shallow neck.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from coterie._auto.communities import find_community_tree
from coterie._auto.density import Mixture, coarse_step, find_density_tree
from coterie._auto.density.pieces import MAX_DIMENSIONS
from coterie._auto.hierarchy import FAINT, SMALLEST, Hierarchy, cut, hierarchy_of, possible_cuts
from coterie.geometry import Space
from coterie.geometry._graph_space import GraphSpace

FEWEST_POINTS = 20  # A graph of no more than these says nothing.
_FEW_POINTS = 1000  # With no more than these, "no groups" gets a second opinion at any width.
_TABLE_POINTS, _TABLE_COLUMNS = 20_000, 63  # Past these, a second opinion costs much and seldom differs.
_GLANCE = 400


class Opinion(NamedTuple):
    hierarchy: Hierarchy
    clusters: np.ndarray  # Of the leaves, by default.
    mixture: Mixture | None

    def information(self) -> float:
        """The entropy of the clusters' shares, to which a few stray rows add little."""
        masses = np.bincount(self.clusters, self.hierarchy.masses)
        return float(entr(masses / masses.sum()).sum())


def is_survey(points: np.ndarray) -> bool:
    """Whether there are many columns, most of few values. Density takes the repeated answers for peaks."""
    n, width = points.shape
    return n > FEWEST_POINTS and width > MAX_DIMENSIONS and coarse_step(points[:: 1 + n // _GLANCE]) > 0


def best_opinion(space: Space | GraphSpace, hidden_step: float) -> Opinion:
    n = len(space.weights)
    if n == 1:
        return _opinion(space, np.zeros(1, np.intp), np.empty((0, 2), np.intp), np.empty(0))
    if not isinstance(space.points, np.ndarray):
        return _opinion(space, *find_community_tree(space))
    table = FEWEST_POINTS < n <= _TABLE_POINTS and MAX_DIMENSIONS < space.points.shape[1] <= _TABLE_COLUMNS
    if isinstance(space, Space):
        first = _opinion(space, *find_density_tree(space, hidden_step))
        one_gaussian_each = 0 < first.clusters.max() == len(first.clusters) - 1  # That leaves nothing to find.
        narrowly_none = FEWEST_POINTS < n <= _FEW_POINTS and FAINT < first.hierarchy.evidence.max(initial=0) <= 1
        if one_gaussian_each or not (table or narrowly_none):
            return first
        second = _opinion(space, *find_community_tree(space))
    else:
        first = _opinion(space, *find_community_tree(space))
        if not (table or (n <= _FEW_POINTS and not first.clusters.any())) or is_survey(space.points):
            return first
        exact = Space(space.points, weights=space.weights, n_jobs=space.n_jobs)
        tree = find_density_tree(exact, hidden_step)
        second = _opinion(space, *tree._replace(patches=tree.patches[exact.inverse]))
    return max(first, second, key=Opinion.information)


def _opinion(
    space: Space | GraphSpace,
    leaves: np.ndarray,
    links: np.ndarray,
    evidence: np.ndarray,
    mixture: Mixture | None = None,
) -> Opinion:
    hierarchy = hierarchy_of(leaves, space.weights, links, evidence)
    cuts = possible_cuts(hierarchy, SMALLEST * space.weights.min())
    return Opinion(hierarchy, cut(hierarchy, cuts[hierarchy.evidence[cuts] > 1]), mixture)
