"""The steps of expectation-maximisation for Gaussians with forgiving tails, each fitted on the rows near it.

Coordinates are stored column by column, so that every inner loop runs over rows and is vectorised. The arrays that
`log_density` reads and writes have MEDIUM spare places at the end of each row, so that its lanes can overrun.
"""

from typing import NamedTuple

import numpy as np

from coterie._auto.density.elementary import fast_exp
from coterie._runtime import inline, kernel
from coterie.geometry._lanes import MEDIUM, fill_medium, load_medium, minimum, sqrt, store

TAIL = 1.2  # This many standard deviations past the typical radius, log density turns from quadratic to linear.
THINNEST = 3e-4  # The least variance in any direction, as a share of the mean: a bent hairline needs few patches.
NEGLIGIBLE = -6.0  # A row belongs to no Gaussian whose log density is this far below the best one's.


class Gaussians(NamedTuple):
    masses: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    whiteners: np.ndarray  # Map an offset from the mean to standard deviations.
    heights: np.ndarray  # The log density at the mean, up to a constant.


class Members(NamedTuple):
    """Gaussian k has the entries from ``starts[k]`` to ``starts[k + 1]``. A row may have several entries."""

    starts: np.ndarray
    rows: np.ndarray
    columns: np.ndarray  # The entries' coordinates.
    shares: np.ndarray  # The Gaussian's share of the row.
    radii: np.ndarray  # In standard deviations. A row in the tail has less say.


@inline
def empty_gaussians(count: int, d: int) -> Gaussians:
    square = (count, d, d)
    return Gaussians(np.empty(count), np.empty((count, d)), np.empty(square), np.empty(square), np.empty(count))


@inline
def first_gaussians(gaussians: Gaussians, count: int) -> Gaussians:
    masses, means, covariances, whiteners, heights = gaussians
    return Gaussians(masses[:count], means[:count], covariances[:count], whiteners[:count], heights[:count])


@kernel(allocates=False)
def drop_empty(gaussians: Gaussians) -> int:
    """Move the Gaussians that have any mass to the front, and count them."""
    masses, means, covariances, whiteners, heights = gaussians
    count = 0
    for k in range(len(masses)):
        masses[count], heights[count] = masses[k], heights[k]
        for a in range(means.shape[1]):
            means[count, a] = means[k, a]
            for b in range(means.shape[1]):
                covariances[count, a, b], whiteners[count, a, b] = covariances[k, a, b], whiteners[k, a, b]
        count += masses[count] > 1e-3
    return count


@kernel(allocates=False)
def longest_axis(covariance: np.ndarray, scratch: np.ndarray) -> None:
    """Make ``scratch[0]`` the direction of most variance, by power iteration. Among near equals, any will do."""
    axis, image = scratch[0], scratch[1]
    for a in range(len(axis)):
        axis[a] = 1 / (a + np.pi)  # No grid or diagonal is at right angles to this.
    for _ in range(16):
        length = 1e-300
        for a in range(len(axis)):
            image[a] = 0.0
            for b in range(len(axis)):
                image[a] += covariance[a, b] * axis[b]
            length += abs(image[a])
        for a in range(len(axis)):
            axis[a] = image[a] / length


@kernel(allocates=False)
def whiten(covariance: np.ndarray, whitener: np.ndarray) -> float:
    """Invert the Cholesky factor, by Gram-Schmidt. Returns the log of the product of the standard deviations."""
    d, log_volume = len(covariance), 0.0
    for a in range(d):
        variance = covariance[a, a]
        for b in range(d):
            whitener[a, b] = a == b
        for b in range(a):
            shared = 0.0
            for c in range(b + 1):
                shared += whitener[b, c] * covariance[a, c]
            variance -= shared * shared
            for c in range(b + 1):
                whitener[a, c] -= shared * whitener[b, c]
        deviation = np.sqrt(max(variance, 1e-12 * covariance[a, a], 1e-30))
        log_volume += np.log(deviation)
        for c in range(a + 1):
            whitener[a, c] /= deviation
    return log_volume


@kernel(allocates=False, reorder_sums=True)
def log_density(
    columns: np.ndarray,
    start: int,
    count: int,
    mean: np.ndarray,
    whitener: np.ndarray,
    height: float,
    out: np.ndarray,
    radii: np.ndarray,
) -> None:
    """For `count` entries from `start`, fill `out`, and `radii` with their distances in standard deviations."""
    knee, triangular = _knee(len(whitener)), len(whitener) == len(mean)
    for at in range(0, count, MEDIUM):
        squares = fill_medium(0.0)
        for a in range(len(whitener)):
            along = fill_medium(0.0)
            for b in range(a + 1 if triangular else len(mean)):
                along = along + (load_medium(columns, (b, start + at)) - mean[b]) * whitener[a, b]
            squares = squares + along * along
        distances = sqrt(squares)
        inner = minimum(distances, knee)
        store(out, at, height - inner * (distances - inner * 0.5))
        store(radii, at, distances)


@inline
def _knee(dimensions: int) -> float:
    return np.sqrt(dimensions) + TAIL


@kernel(allocates=False)
def all_log_densities(
    columns: np.ndarray,
    means: np.ndarray,
    whiteners: np.ndarray,
    heights: np.ndarray,
    out: np.ndarray,
    leaders: np.ndarray,
    tops: np.ndarray,
) -> None:
    """Fill `out`, a row for each Gaussian; each column's two best Gaussians; and ``tops[:2]``, their log densities."""
    n = leaders.shape[1]
    for i in range(n):
        tops[0, i], tops[1, i], leaders[0, i], leaders[1, i] = -np.inf, -np.inf, 0, 0
    for k in range(len(heights)):
        row = out[k]
        log_density(columns, 0, n, means[k], whiteners[k], heights[k], row, tops[2])
        best, second, top, runner_up = leaders[0], leaders[1], tops[0], tops[1]
        for i in range(n):
            # In arithmetic, because choices would become branches or masked stores, which are far slower.
            leads, places = np.int64(row[i] > top[i]), np.int64(row[i] > runner_up[i])
            second[i] += -places & (k + (-leads & (best[i] - k)) - second[i])
            best[i] += -leads & (k - best[i])
            runner_up[i], top[i] = max(runner_up[i], min(top[i], row[i])), max(top[i], row[i])


@inline
def members_of(columns: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> Members:
    """Each row wholly in each of its Gaussians."""
    room = len(rows) + MEDIUM
    members = Members(starts, rows, np.empty((len(columns), room)), np.empty(room), np.empty(room))
    for a in range(len(columns)):
        for entry in range(len(rows)):
            members.columns[a, entry] = columns[a, np.uint64(rows[entry])]
        for entry in range(len(rows), room):
            members.columns[a, entry] = 0.0
    for entry in range(room):
        members.shares[entry], members.radii[entry] = 1.0, 0.0
    return members


@kernel(allocates=False)
def list_members(densities: np.ndarray, top: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> None:
    count = 0
    for k in range(len(densities)):
        starts[k] = count
        for i in range(len(top)):
            rows[count] = i
            count += densities[k, i] - top[i] > NEGLIGIBLE
    starts[len(densities)] = count


@kernel(allocates=False, reorder_sums=True)
def expect(gaussians: Gaussians, members: Members, offsets: np.ndarray, totals: np.ndarray) -> None:
    """Share each row among its Gaussians. The mixture's density at row i is ``exp(offsets[i]) / totals[i]``."""
    starts, rows, columns, shares, radii = members
    _, means, _, whiteners, heights = gaussians
    for k in range(len(starts) - 1):
        start, stop = starts[k], starts[k + 1]
        log_density(columns, start, stop - start, means[k], whiteners[k], heights[k], shares[start:], radii[start:])
    for i in range(len(totals)):
        totals[i] = 0.0
    for entry in range(len(rows)):
        shares[entry] -= offsets[np.uint64(rows[entry])]
    for entry in range(len(rows)):
        shares[entry] = fast_exp(shares[entry])
    for entry in range(len(rows)):
        totals[np.uint64(rows[entry])] += shares[entry]
    for i in range(len(totals)):
        totals[i] = 1 / totals[i]
    for entry in range(len(rows)):
        shares[entry] *= totals[np.uint64(rows[entry])]


@kernel(allocates=False, reorder_sums=True)
def take_moments(gaussians: Gaussians, members: Members, weights: np.ndarray) -> None:
    """Set each mass, mean and covariance from the members. Uses up their radii."""
    masses, means, covariances = gaussians.masses, gaussians.means, gaussians.covariances
    knee = _knee(means.shape[1])
    for k in range(len(masses)):
        start, stop = members.starts[k], members.starts[k + 1]
        rows, shares, say = members.rows[start:stop], members.shares[start:stop], members.radii[start:stop]
        mass, total = 1e-9, 1e-9
        for i in range(len(rows)):
            say[i] = knee / max(say[i], knee)
        for i in range(len(rows)):
            weight = shares[i] * weights[np.uint64(rows[i])]
            say[i] *= weight
            mass, total = mass + weight, total + say[i]
        masses[k] = mass
        for a in range(means.shape[1]):
            x, moment = members.columns[a, start:stop], 0.0
            for i in range(len(rows)):
                moment += say[i] * x[i]
            means[k, a] = moment / total
            for b in range(a + 1):
                y, mean_x, mean_y, moment = members.columns[b, start:stop], means[k, a], means[k, b], 0.0
                for i in range(len(rows)):
                    moment += say[i] * (x[i] - mean_x) * (y[i] - mean_y)
                covariances[k, a, b] = covariances[k, b, a] = moment / mass


@kernel(allocates=False)
def shrink(gaussians: Gaussians, prior_rows: float, scratch: np.ndarray) -> None:
    """Pull each covariance towards the shape that they share, at its own size; then set whiteners and heights."""
    masses, _, covariances, whiteners, heights = gaussians
    d, pooled, unpool = covariances.shape[1], scratch[0], scratch[1]
    for a in range(d):
        for b in range(d):
            pooled[a, b] = 0.0
    for k in range(len(masses)):
        trace = 1e-24
        for a in range(d):
            trace += covariances[k, a, a]
        for a in range(d):
            covariances[k, a, a] += THINNEST * trace / d
            for b in range(d):
                pooled[a, b] += masses[k] * covariances[k, a, b] / trace
    whiten(pooled, unpool)
    for k in range(len(masses)):
        size = 0.0
        for a in range(d):
            for b in range(a + 1):
                for c in range(a + 1):
                    size += unpool[a, b] * covariances[k, b, c] * unpool[a, c] / d
        own = masses[k] / (masses[k] + prior_rows)
        for a in range(d):
            for b in range(d):
                covariances[k, a, b] = own * covariances[k, a, b] + (1 - own) * size * pooled[a, b]
        heights[k] = np.log(masses[k]) - whiten(covariances[k], whiteners[k])


@kernel(allocates=False)
def pool(source: Gaussians, a: int, b: int, target: Gaussians, k: int) -> None:
    """Make ``target[k]`` the Gaussian with the moments of two together. It may be one of them."""
    mass = source.masses[a] + source.masses[b]
    share, means, d = source.masses[a] / mass, source.means, source.means.shape[1]
    for i in range(d):
        for j in range(d):
            between = share * (1 - share) * (means[a, i] - means[b, i]) * (means[a, j] - means[b, j])
            target.covariances[k, i, j] = (
                share * source.covariances[a, i, j] + (1 - share) * source.covariances[b, i, j] + between
            )
    for i in range(d):
        target.means[k, i] = share * means[a, i] + (1 - share) * means[b, i]
    target.masses[k] = mass
    target.heights[k] = np.log(mass) - whiten(target.covariances[k], target.whiteners[k])
