"""What the rows show where two patches meet."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from coterie._auto.density.gaussians import Gaussians, Members, longest_axis
from coterie._auto.density.merging import list_pairs
from coterie._auto.density.patches import Patches
from coterie._auto.forest import components
from coterie._runtime import kernel
from coterie.geometry import nearest_neighbors, spanning_tree

N_NEIGHBORS = 10
_FEW_POINTS = 48  # Comparing all pairs of these takes less time than setting up a tree.
# The expected log ratio of the last neighbour's distance to the first's, times the dimension.
_LOG_LAST_OVER_FIRST = sum(1 / rank for rank in range(1, N_NEIGHBORS))


class Contacts(NamedTuple):
    pairs: np.ndarray  # Neighbouring patches. They connect the piece.
    flux: np.ndarray  # The rows that a pair shares, with more weight where they are dense.
    crossing: np.ndarray  # The mutual near neighbours that it parts.
    saddles: np.ndarray  # The log density on the way from one to the other.
    heights: np.ndarray  # Each patch's mean log density.
    dimension: float
    flatness: float  # How far the patches' kurtosis is below a Gaussian's: 1.2 if they are evenly filled.


def find_contacts(patches: Patches, points: np.ndarray, weights: np.ndarray, n_jobs: int | None) -> Contacts:
    count, (best, second) = len(patches.gaussians.masses), patches.leaders
    pairs = np.empty((len(weights), 2), np.int64)
    pairs = pairs[: list_pairs(patches.leaders, 0.0, np.zeros((count, count)), pairs)]
    if count > 2 and components(pairs, count).any():
        pairs = np.unique(np.concatenate((pairs, np.sort(spanning_tree(patches.gaussians.means, n_jobs=1)[1]))), axis=0)

    forwards, backwards = np.array([[count, 1], [1, count]]) @ pairs.T

    def pair_sums(keys: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        sums = np.bincount(keys, values, count**2)
        return sums[forwards] + sums[backwards]

    shares = np.zeros(len(weights))
    np.maximum.at(shares, patches.members.rows, patches.members.shares[: len(patches.members.rows)])
    shared = weights * shares * (1 - shares) * np.exp((patches.log_totals - patches.log_totals.max()) / 2)
    flux = pair_sums(best * count + second, shared)

    distances, indices = _neighbors(points, min(N_NEIGHBORS, len(points) - 1), n_jobs)
    mutual = distances <= distances[:, -1][indices] * (1 + 1e-9)
    crossing = pair_sums((best[:, None] * count + best[indices])[mutual]) / 2

    log_radii = np.log(distances[:, -1] + 1e-12)
    dimension = 1 / min((log_radii - np.log(distances[:, 0] + 1e-12)).mean() / _LOG_LAST_OVER_FIRST + 1e-9, 1)
    log_densities = np.log(weights[indices].sum(axis=1)) - dimension * log_radii
    sizes = np.bincount(best, minlength=count)
    heights = np.where(sizes, np.bincount(best, log_densities, count) / np.maximum(sizes, 1), log_densities.min())
    along = np.where(flux > 0, pair_sums(best * count + second, shared * log_densities) / (flux + 1e-300), np.inf)
    saddles = np.minimum(along, heights[pairs].min(axis=1))
    flatness = _flatness(patches.gaussians, patches.members, weights, np.empty((2, points.shape[1])))
    return Contacts(pairs, flux + 1e-12, crossing, saddles, heights, float(dimension), flatness)


def _neighbors(points: np.ndarray, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    if len(points) > _FEW_POINTS:
        return nearest_neighbors(points, k, n_jobs=n_jobs)
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    return np.sort(distances)[:, :k], distances.argsort(kind="stable")[:, :k]


@kernel(allocates=False)
def _flatness(gaussians: Gaussians, members: Members, weights: np.ndarray, scratch: np.ndarray) -> float:
    total, flatness, axis = 0.0, 0.0, scratch[0]
    for k in range(len(gaussians.masses)):
        longest_axis(gaussians.covariances[k], scratch)
        zeroth = second = fourth = 0.0
        for entry in range(members.starts[k], members.starts[k + 1]):
            along, mass = 0.0, members.shares[entry] * weights[members.rows[entry]]
            for a in range(len(axis)):
                along += axis[a] * (members.columns[a, entry] - gaussians.means[k, a])
            zeroth, second, fourth = zeroth + mass, second + mass * along**2, fourth + mass * along**4
        total += gaussians.masses[k]
        flatness += gaussians.masses[k] * max(3 - fourth * zeroth / (second**2 + 1e-200), 0.0)
    return flatness / total
