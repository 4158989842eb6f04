"""From a space to all that a fit learns, and from that to clusters."""

from typing import Any, NamedTuple

import numpy as np

from coterie._auto import communities
from coterie._auto.borders import Contacts, find_contacts, intrinsic_dimension
from coterie._auto.density import Mixture
from coterie._auto.hierarchy import FAINT, SMALLEST, Hierarchy, cut, possible_cuts
from coterie._auto.opinions import best_opinion
from coterie._auto.outliers import N_NEIGHBORS, outlier_scores, radii_of, typical_radii
from coterie._auto.segments import add_segments
from coterie._methods.numbering import number_by_size
from coterie.geometry import ApproximateSpace, Space
from coterie.geometry._graph_space import GraphSpace


class Structure(NamedTuple):
    """All that does not depend on where the hierarchy is cut."""

    points: Any  # The distinct rows.
    weights: np.ndarray
    hierarchy: Hierarchy
    mixture: Mixture | None  # A Gaussian for each leaf, where there is one.
    contacts: Contacts
    typical_radii: np.ndarray  # For each leaf.
    approximate: bool  # Whether the points are in the order of an ApproximateSpace.

    @property
    def has_coordinates(self) -> bool:
        return isinstance(self.points, np.ndarray)


class Clusters(NamedTuple):
    labels: np.ndarray  # Of the points.
    of_leaves: np.ndarray  # Where a leaf was cut into segments, this is one of them.
    links: np.ndarray  # A spanning tree over the clusters, weakest evidence first.
    evidence: np.ndarray
    segmented: bool


def learn_structure(space: Space | GraphSpace, hidden_step: float) -> tuple[Structure, np.ndarray]:
    """The structure, and each point's outlier score. `hidden_step` is a recording step that a projection hides."""
    k = N_NEIGHBORS if isinstance(space, Space) else communities.N_NEIGHBORS
    distances, indices = space.neighbors(min(k, len(space.weights) - 1))
    hierarchy, clusters, mixture = best_opinion(space, hidden_step)
    leaves = hierarchy.leaves
    radii = radii_of(distances)
    typical = typical_radii(radii, space.weights, clusters[leaves], clusters.max() + 1)[clusters]
    contacts = find_contacts(leaves, distances, indices, intrinsic_dimension(distances))
    approximate = isinstance(space, ApproximateSpace)
    structure = Structure(space.points, space.weights, hierarchy, mixture, contacts, typical, approximate)
    return structure, outlier_scores(radii, typical[leaves])


def allowed_cuts(structure: Structure, min_size: float | None) -> np.ndarray:
    """The links that may be cut, strongest first."""
    return possible_cuts(structure.hierarchy, min_size or SMALLEST * min(structure.weights.min(), 1.0))


def choose_clusters(
    structure: Structure, n_clusters: int | None, resolution: float, min_size: float | None, n_jobs: int | None
) -> Clusters:
    hierarchy, weights = structure.hierarchy, structure.weights
    cuts = allowed_cuts(structure, min_size)
    evidence = hierarchy.evidence[cuts]
    if n_clusters is None:
        cuts = cuts[evidence * resolution > 1]
    elif structure.has_coordinates:
        cuts = cuts[(evidence > FAINT) & (evidence > 1).any()][: n_clusters - 1]
    else:
        cuts = _strongest_cuts(hierarchy, cuts, n_clusters)
    of_leaves = cut(hierarchy, cuts)
    labels, links, evidence = (
        of_leaves[hierarchy.leaves],
        of_leaves[hierarchy.links[cuts[::-1]]],
        hierarchy.evidence[cuts[::-1]],
    )
    segmented = n_clusters is not None and n_clusters > len(cuts) + 1
    if n_clusters is not None and segmented:
        labels, splits = add_segments(structure.points, weights, labels, n_clusters, n_jobs)
        links, evidence = np.concatenate((splits, links)), np.append(np.zeros(len(splits)), evidence)
    numbered = number_by_size(labels, weights)
    numbers = np.empty(len(links) + 1, np.intp)
    numbers[labels] = numbered
    return Clusters(numbered, numbers[of_leaves], numbers[links], evidence, segmented)


def _strongest_cuts(hierarchy: Hierarchy, allowed: np.ndarray, n_clusters: int) -> np.ndarray:
    """Without dense coordinates there are no segments, so the tree must supply every cluster."""
    if n_clusters > len(hierarchy.masses):
        raise ValueError(
            f"n_clusters={n_clusters} is more than the {len(hierarchy.masses)} smallest groups in the neighbour graph. "
            "Only dense coordinates can be cut finer."
        )
    others = np.setdiff1d(np.arange(len(hierarchy.links)), allowed)[::-1]
    return np.sort(np.concatenate((allowed, others))[: n_clusters - 1])[::-1]
