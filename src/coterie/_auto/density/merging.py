"""Merging neighbouring patches where the Bayesian information criterion prefers one to two."""

import numpy as np

from coterie._auto.density.elementary import fast_exp, fast_log
from coterie._auto.density.gaussians import Gaussians, Members, log_density, pool
from coterie._runtime import inline, kernel

PATCH_COST = 0.9  # A little under the criterion's: a spare patch is joined later, but a lost one is lost.


@kernel(allocates=False)
def list_pairs(leaders: np.ndarray, least_share: float, rows: np.ndarray, pairs: np.ndarray) -> int:
    """List the pairs of patches that are some rows' best two, and not far less often than their other pairs are.

    `rows` is a square of zeros, with a side for each patch. Returns the number of pairs.
    """
    for i in range(leaders.shape[1]):
        a, b = leaders[0, i], leaders[1, i]
        rows[a, b] = rows[b, a] = rows[a, b] + 1
        rows[a, a], rows[b, b] = max(rows[a, a], rows[a, b]), max(rows[b, b], rows[a, b])
    count = 0
    for a in range(len(rows)):
        for b in range(a + 1, len(rows)):
            if rows[a, b] > least_share * min(rows[a, a], rows[b, b]):
                pairs[count, 0], pairs[count, 1] = a, b
                count += 1
    return count


@kernel(allocates=False, reorder_sums=True)
def merge_loss(
    members: Members,
    log_totals: np.ndarray,
    weights: np.ndarray,
    pair: np.ndarray,
    merged: Gaussians,
    scratch: np.ndarray,
) -> float:
    """The log likelihood lost if ``merged[0]`` takes a pair's place. ``scratch[2]`` comes, and is left, as zeros."""
    loss, ratios, replaced, taken, counted = 0.0, scratch[0], scratch[1], scratch[2], scratch[3]
    mean, whitener, height = merged.means[0], merged.whiteners[0], merged.heights[0]
    for side in range(2):
        for entry in range(members.starts[pair[side]], members.starts[pair[side] + 1]):
            taken[np.uint64(members.rows[entry])] += members.shares[entry]
    for side in range(2):
        start, stop = members.starts[pair[side]], members.starts[pair[side] + 1]
        rows = members.rows[start:stop]
        log_density(members.columns, start, len(rows), mean, whitener, height, ratios, scratch[1])
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            ratios[i] -= log_totals[row]
            replaced[i], counted[i], taken[row] = taken[row], weights[row], 0.0  # So a row of both counts once.
        for i in range(len(rows)):
            change = fast_log(np.float32(max(1 - replaced[i], 0.0)) + fast_exp(ratios[i]))
            loss -= counted[i] * (replaced[i] > 0) * change
    return loss


@inline
def relative_loss(loss: float, first: float, second: float, dimensions: int, prior_rows: float) -> float:
    """The loss of merging patches of these two masses, over what a patch costs."""
    d, together = max(dimensions, 2), first + second  # In one column, patches are so cheap that they model chance gaps.
    parameters = d + 2 + (d * (d + 1) / 2 - 1) * together / (together + 2 * prior_rows)
    too_light = min(first, second) < max(4, d / 2 + 2)  # It cannot stand, whatever it explains.
    return loss / (PATCH_COST * parameters / 2 * np.log(together + 2)) - 1e3 * too_light


@kernel(allocates=False)
def merge_cheap_pairs(gaussians: Gaussians, pairs: np.ndarray, losses: np.ndarray, states: np.ndarray) -> None:
    """Merge disjoint pairs whose relative loss is under 1, cheapest first. Uses up `losses`, and `states`, zeros.

    A patch that is merged into another is left with no mass.
    """
    untouched, passed_over, merged = 0, 1, 2
    while True:
        pair, loss = 0, 1.0
        for other in range(len(losses)):
            if losses[other] < loss:
                pair, loss = other, losses[other]
        if loss == 1:
            return
        a, b, losses[pair] = pairs[pair, 0], pairs[pair, 1], 1.0
        state = max(states[a], states[b])
        # A close call waits for the next round unless it is the first choice of both.
        if state == untouched or (state == passed_over and loss < 0.5):
            pool(gaussians, a, b, gaussians, a)
            states[a], states[b], gaussians.masses[b] = merged, merged, 0.0
        else:
            states[a], states[b] = max(states[a], passed_over), max(states[b], passed_over)
