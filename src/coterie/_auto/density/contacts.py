"""What the rows show where two patches meet."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density.patches import Patches, neighboring_pairs
from coterie._auto.forest import components
from coterie.geometry import nearest_neighbors, spanning_tree

N_NEIGHBORS = 10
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


def find_contacts(patches: Patches, columns: np.ndarray, weights: np.ndarray) -> Contacts:
    count, (best, second) = len(patches.gaussians.masses), patches.leaders
    pairs = neighboring_pairs(patches.leaders, count, 0.0)
    if components(pairs, count).any():
        pairs = np.unique(np.concatenate((pairs, np.sort(spanning_tree(patches.gaussians.means, n_jobs=1)[1]))), axis=0)

    def pair_sums(keys: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        sums = np.bincount(keys, values, count**2)
        return sums[pairs @ (count, 1)] + sums[pairs @ (1, count)]

    shares = np.zeros(len(weights))
    np.maximum.at(shares, patches.members.rows, patches.members.shares)
    shared = weights * shares * (1 - shares) * np.exp((patches.log_totals - patches.log_totals.max()) / 2)
    flux = pair_sums(best * count + second, shared)

    distances, indices = nearest_neighbors(columns.T, min(N_NEIGHBORS, len(weights) - 1), n_jobs=1)
    mutual = distances <= distances[:, -1][indices] * (1 + 1e-9)
    crossing = pair_sums((best[:, None] * count + best[indices])[mutual]) / 2

    log_radii = np.log(distances[:, -1] + 1e-12)
    dimension = 1 / min((log_radii - np.log(distances[:, 0] + 1e-12)).mean() / _LOG_LAST_OVER_FIRST + 1e-9, 1)
    log_densities = np.log(weights[indices].sum(axis=1)) - dimension * log_radii
    sizes = np.bincount(best, minlength=count)
    heights = np.where(sizes, np.bincount(best, log_densities, count) / np.maximum(sizes, 1), log_densities.min())
    along = np.where(flux > 0, pair_sums(best * count + second, shared * log_densities) / (flux + 1e-300), np.inf)
    saddles = np.minimum(along, heights[pairs].min(axis=1))
    return Contacts(pairs, flux + 1e-12, crossing, saddles, heights, float(dimension), _flatness(patches, weights))


def _flatness(patches: Patches, weights: np.ndarray) -> float:
    gaussians, members = patches.gaussians, patches.members
    owners = np.repeat(np.arange(len(gaussians.masses)), np.diff(members.starts))
    longest = np.linalg.eigh(gaussians.covariances)[1][..., -1]
    squares = np.einsum("ij,ji->i", longest[owners], members.columns - gaussians.means.T[:, owners]) ** 2
    masses = members.shares * weights[members.rows]
    zeroth, second, fourth = (np.bincount(owners, masses * squares**power, len(longest)) for power in range(3))
    return float(np.maximum(3 - fourth * zeroth / (second**2 + 1e-200), 0) @ gaussians.masses / gaussians.masses.sum())
