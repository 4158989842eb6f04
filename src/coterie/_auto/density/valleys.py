"""The test for a valley between two groups of patches: a dip in their histogram along the line that parts them best."""

import numpy as np

from coterie._auto.density.gaussians import Gaussians, Members, whiten
from coterie._runtime import kernel

BINS = 20  # Between the two centres.
MARGIN = 14  # Bins beyond each centre.
REACHES = (2.5, 4.5, 8.0)  # Of the smoothing kernel, in bins: for a narrow lane, a neck and a broad saddle.
MISFIT = 0.06  # Counts are uncertain by this share on top of chance, so no number of rows makes a ripple a dip.
_KERNEL_VARIANCE = 0.8  # Of a count under Epanechnikov's kernel, as a share of its mean.


@kernel(allocates=False)
def discriminant(groups: Gaussians, a: int, b: int, scratch: np.ndarray, direction: np.ndarray) -> float:
    """Fill in Fisher's direction, scaled to go from 0 at `a` to 1 at `b`. Returns their distance in deviations."""
    d, within, whitener = len(direction), scratch[0], scratch[1]
    for i in range(d):
        direction[i] = 0.0
        for j in range(d):
            within[i, j] = (groups.covariances[a, i, j] + groups.covariances[b, i, j]) / 2
    whiten(within, whitener)
    squared = 1e-12
    for i in range(d):
        step = 0.0
        for j in range(d):
            step += whitener[i, j] * (groups.means[b, j] - groups.means[a, j])
        squared += step * step
        for j in range(d):
            direction[j] += step * whitener[i, j]
    for i in range(d):
        direction[i] /= squared
    return np.sqrt(squared)


@kernel(allocates=False)
def project(
    members: Members,
    weights: np.ndarray,
    owners: np.ndarray,
    a: int,
    b: int,
    origin: np.ndarray,
    direction: np.ndarray,
    taken: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count the rows of the patches that `a` and `b` own along `direction`, scaled to vary as Poisson counts do."""
    for place in range(len(counts)):
        counts[place] = 0.0
    total, squares = 1e-9, 1e-9
    for k in range(len(owners)):
        if owners[k] == a or owners[k] == b:
            for entry in range(members.starts[k], members.starts[k + 1]):
                along, row = 0.0, members.rows[entry]
                for j in range(len(origin)):
                    along += direction[j] * (members.columns[j, entry] - origin[j])
                if 0 <= along * BINS + MARGIN < len(counts):
                    weight = members.shares[entry] * weights[row]
                    counts[int(along * BINS + MARGIN)] += weight
                    total, squares = total + weight, squares + weight * (weight + 2 * taken[row])
                    taken[row] += weight
    for k in range(len(owners)):
        if owners[k] == a or owners[k] == b:
            for entry in range(members.starts[k], members.starts[k + 1]):
                taken[members.rows[entry]] = 0.0
    for place in range(len(counts)):
        counts[place] *= total / squares


@kernel(allocates=False)
def deepest_dip(counts: np.ndarray, scratch: np.ndarray) -> float:
    """The most by which the smoothed counts between the centres fall short of the lower peak, in standard errors."""
    n, deepest, smooth, peak_after = len(counts), 0.0, scratch[0], scratch[1]
    for reach in REACHES:
        peak = 0.0
        for i in range(n - 1, -1, -1):
            smooth[i] = 0.0
            for j in range(max(i - int(reach), 0), min(i + int(reach) + 1, n)):
                smooth[i] += (1 - (j - i) ** 2 * reach**-2) * counts[j]
            peak = peak_after[i] = max(peak, smooth[i])
        peak = 0.0
        for i in range(MARGIN + BINS):
            peak = max(peak, smooth[i])
            if i >= MARGIN:  # The square root of a count has a variance of a quarter, whatever its mean.
                lower = min(peak, peak_after[i])
                deepest = max(deepest, (np.sqrt(lower) - np.sqrt(smooth[i])) / np.sqrt(1 + lower * MISFIT**2))
    return deepest * np.sqrt(2 / _KERNEL_VARIANCE)
