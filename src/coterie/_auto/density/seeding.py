"""The first patches: runs of the spanning tree, halved until none is too large."""

import numpy as np

from coterie._auto.density.gaussians import Gaussians, Members, longest_axis
from coterie._runtime import kernel


def seed_size(n_rows: float | np.ndarray, dimensions: int) -> np.ndarray:
    return np.maximum(max(8, 2 * dimensions), n_rows**0.5 / 2)


@kernel(allocates=False)
def halve_large_seeds(
    gaussians: Gaussians, members: Members, most: float, seeds: np.ndarray, scratch: np.ndarray
) -> int:
    """Cut each seed of more than `most` rows across its longest axis. Returns the new number of seeds."""
    count, axis = len(gaussians.masses), scratch[0]
    for k in range(len(gaussians.masses)):
        start, stop, moved = members.starts[k], members.starts[k + 1], 0
        if stop - start > most:
            longest_axis(gaussians.covariances[k], scratch)
            for entry in range(start, stop):
                along = 0.0
                for a in range(len(axis)):
                    along += axis[a] * (members.columns[a, entry] - gaussians.means[k, a])
                if along > 0 and moved < stop - start - 1:
                    seeds[members.rows[entry]] = count
                    moved += 1
        count += moved > 0
    return count
