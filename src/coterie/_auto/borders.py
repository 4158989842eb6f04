"""Which clusters are neighbours, and whether they touch."""

from typing import NamedTuple

import numpy as np

from coterie._auto.forest import merge_order
from coterie._runtime import kernel

N_NEIGHBORS = 4
# Two clusters are separated if this share of the links, or fewer, cross between them that would cross a cut through
# the smaller one. Round Gaussians reach it at about six standard deviations apart.
SEPARATED = 0.05


class Border(NamedTuple):
    """Two neighbouring clusters.

    Attributes
    ----------
    first, second : int
        The clusters, the lower number first.
    evidence : float
        That they are distinct, as a multiple of what `AutoCluster` needs. 0 between segments of one group.
    separated : bool
        True if the space between them is as good as empty, False if they touch or overlap.
    """

    first: int
    second: int
    evidence: float
    separated: bool


class Contacts(NamedTuple):
    pairs: np.ndarray  # Of leaves.
    counts: np.ndarray  # The links between near neighbours that cross from one to the other.
    dimension: float  # The intrinsic dimension of the data.


def find_contacts(leaves: np.ndarray, distances: np.ndarray, indices: np.ndarray, dimension: float) -> Contacts:
    n_leaves = int(leaves.max()) + 1
    leaves, indices = leaves.astype(np.int64, copy=False), indices.astype(np.int32, copy=False)
    distances = distances.astype(np.float64, copy=False)
    keys = np.empty(len(leaves) * N_NEIGHBORS, np.int64)
    keys, counts = np.unique(keys[: _list_crossings(leaves, n_leaves, distances, indices, keys)], return_counts=True)
    return Contacts(np.column_stack(np.divmod(keys, n_leaves)), counts, dimension)


def intrinsic_dimension(distances: np.ndarray) -> float:
    """Levina and Bickel's estimate, from how fast the distances to the neighbours grow."""
    some = distances[:: 1 + len(distances) // 2000]
    some = some[(some[:, 0] > 0) & (some[:, -1] < np.inf)] if some.shape[1] > 1 else some[:0]
    growth = np.log(some[:, -1:] / some[:, :-1]).mean() if len(some) else 1.0
    return float(1 / min(max(growth, 0.01), 1))


def find_borders(
    contacts: Contacts, clusters: np.ndarray, sizes: np.ndarray, links: np.ndarray, evidence: np.ndarray
) -> list[Border]:
    """The pairs of clusters that touch or are linked. `clusters` labels the leaves, and `sizes` counts points."""
    count = len(sizes)
    pairs = np.sort(np.concatenate((clusters[contacts.pairs], links)), axis=1)
    apart = pairs[:, 0] != pairs[:, 1]
    keys, places = np.unique(pairs[apart] @ np.array([count, 1]), return_inverse=True)
    crossing = np.bincount(places, np.append(contacts.counts, np.zeros(len(links)))[apart])
    first, second = np.divmod(keys, count)
    through = N_NEIGHBORS * np.minimum(sizes[first], sizes[second]) ** (1 - 1 / contacts.dimension)
    heights = _joining_heights(links, evidence, first.tolist(), second.tolist())
    separated = (crossing <= SEPARATED * through) & (np.array(heights) > 0)
    return list(map(Border, first.tolist(), second.tolist(), heights, separated.tolist(), strict=True))


def _joining_heights(links: np.ndarray, evidence: np.ndarray, first: list[int], second: list[int]) -> list[float]:
    """The evidence at the link that joins the branches of each pair."""
    count = len(links) + 1
    parents = np.empty(2 * count, np.intp)
    parents[merge_order(links)] = np.arange(count, 2 * count - 1)[:, None]
    a, b = np.array(first, np.intp), np.array(second, np.intp)
    while (a != b).any():
        a, b = np.where(a < b, parents[a], a), np.where(b < a, parents[b], b)
    return evidence[a - count].tolist()


@kernel(allocates=False)
def _list_crossings(
    leaves: np.ndarray, n_leaves: int, distances: np.ndarray, indices: np.ndarray, keys: np.ndarray
) -> int:
    count, k = 0, min(N_NEIGHBORS, indices.shape[1])
    for point in range(len(leaves)):
        for rank in range(k):
            other = indices[point, rank]
            # A stray row that reaches across from afar is no contact: its neighbour must be about as near.
            if leaves[other] != leaves[point] and distances[point, rank] / 2 < distances[other, k - 1]:
                keys[count] = leaves[point] * n_leaves + leaves[other]
                count += 1
    return count
