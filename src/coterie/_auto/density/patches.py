"""Covering a piece with as few Gaussian patches as its points need: one for a blob, a row of them for a curve."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density.gaussians import (
    Gaussians,
    Members,
    empty_gaussians,
    expect,
    fast_exp,
    list_members,
    log_density,
    members_of,
    pool,
    rank_gaussians,
    shrink,
    take_moments,
)
from coterie._runtime import inline, kernel

STEPS = 4  # Steps of expectation-maximisation between two rounds of merging.
LAST_STEPS = 10
PATCH_COST = (
    0.9  # A little under the Bayesian information criterion's: a spare patch is joined later, a lost one is lost.
)
UNDERLYING = 1.7  # A patch lies under the centres that are within this many of its standard deviations.


class Patches(NamedTuple):
    gaussians: Gaussians
    members: Members
    leaders: np.ndarray  # Each row's best and second-best patch.
    log_totals: np.ndarray  # The mixture's log density at each row.


def seed_size(n_rows: float, dimensions: int) -> float:
    return max(8, 2 * dimensions, n_rows**0.5 / 2)


def fit_patches(columns: np.ndarray, weights: np.ndarray, seeds: np.ndarray) -> Patches:
    """Start with too many patches, and merge neighbours for as long as the Bayesian information criterion allows."""
    d = len(columns)
    prior_rows = d * (d + 1) / 2  # As many rows as a covariance has entries.
    gaussians = _halve_large_seeds(columns, weights, seeds, 3 * seed_size(len(seeds), d))
    shrink(gaussians, prior_rows, np.empty((2, d, d)))
    while len(gaussians.masses) > 1:
        patches = _refine(columns, weights, gaussians, prior_rows, STEPS)
        pairs = neighboring_pairs(patches.leaders, len(gaussians.masses), 0.15)
        losses = merge_losses(patches, weights, pairs)
        kept = _merge_cheap_pairs(gaussians, pairs, losses, prior_rows)
        if kept.all():
            break
        gaussians = Gaussians(*(part[kept] for part in gaussians))
    patches = _refine(columns, weights, gaussians, prior_rows, LAST_STEPS if len(gaussians.masses) > 1 else 1)
    if len(gaussians.masses) > 2 and (backdrop := _is_backdrop(gaussians)).any():
        return _refine(columns, weights, Gaussians(*(part[~backdrop] for part in gaussians)), prior_rows, 1)
    return patches


def neighboring_pairs(leaders: np.ndarray, count: int, least_share: float) -> np.ndarray:
    """The pairs of patches that are some rows' best two, and not far less often than their other pairs are."""
    rows = np.bincount(leaders[0] * count + leaders[1], minlength=count * count).reshape(count, count)
    rows = rows + rows.T
    most = least_share * rows.max(axis=0)
    first, second = np.nonzero(rows > np.minimum(most, most[:, None]))
    return np.column_stack((first, second))[first < second]


def _halve_large_seeds(columns: np.ndarray, weights: np.ndarray, seeds: np.ndarray, most: float) -> Gaussians:
    while True:
        counts = np.bincount(seeds)
        counts = counts[counts > 0]
        members = members_of(columns, np.append(0, counts.cumsum()), np.argsort(seeds, kind="stable"))
        gaussians = empty_gaussians(len(counts), len(columns))
        take_moments(gaussians, members, weights)
        if counts.max() <= most:
            return gaussians
        axes = np.linalg.eigh(gaussians.covariances)[1][..., -1]
        if not _halve(members, gaussians.means, axes, most, seeds := np.empty(len(seeds), np.int16)):
            return gaussians


@kernel(allocates=False)
def _halve(members: Members, means: np.ndarray, axes: np.ndarray, most: float, seeds: np.ndarray) -> bool:
    changed = False
    for k in range(len(means)):
        start, stop, moved = members.starts[k], members.starts[k + 1], 0
        for entry in range(start, stop):
            along = 0.0
            for a in range(means.shape[1]):
                along += axes[k, a] * (members.columns[a, entry] - means[k, a])
            moves = stop - start > most and along > 0
            seeds[members.rows[entry]] = 2 * k + moves
            moved += moves
        changed |= 0 < moved < stop - start
    return changed


def _refine(columns: np.ndarray, weights: np.ndarray, gaussians: Gaussians, prior_rows: float, steps: int) -> Patches:
    densities, leaders, tops = rank_gaussians(columns, gaussians.means, gaussians.whiteners, gaussians.heights)
    starts, rows = np.empty(len(densities) + 1, np.int64), np.empty(densities.size + 1, np.int64)
    list_members(densities, tops[0], starts, rows)
    members = members_of(columns, starts, rows[: starts[-1]])
    offsets, totals, scratch = tops[0], tops[1], np.empty((2, len(columns), len(columns)))
    for _ in range(steps):
        expect(gaussians, members, offsets, totals)
        take_moments(gaussians, members, weights)
        shrink(gaussians, prior_rows, scratch)
    expect(gaussians, members, offsets, totals)
    return Patches(gaussians, members, leaders, offsets + np.log(totals))


def merge_losses(patches: Patches, weights: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The log likelihood that each pair would lose as one patch."""
    losses, merged = np.zeros(len(pairs)), empty_gaussians(1, patches.gaussians.means.shape[1])
    _add_losses(patches, weights, pairs, np.zeros((3, len(weights))), merged, losses)
    return losses


@kernel(allocates=False, reorder_sums=True)
def _add_losses(
    patches: Patches, weights: np.ndarray, pairs: np.ndarray, scratch: np.ndarray, merged: Gaussians, losses: np.ndarray
) -> None:
    members, taken = patches.members, scratch[2]
    for pair in range(len(pairs)):
        pool(patches.gaussians, pairs[pair, 0], pairs[pair, 1], merged, 0)
        for side in range(2):
            for entry in range(members.starts[pairs[pair, side]], members.starts[pairs[pair, side] + 1]):
                taken[np.uint64(members.rows[entry])] += members.shares[entry]
        for side in range(2):
            start, stop = members.starts[pairs[pair, side]], members.starts[pairs[pair, side] + 1]
            rows, ratios = members.rows[start:stop], scratch[0, : stop - start]
            log_density(
                members.columns, start, merged.means[0], merged.whiteners[0], merged.heights[0], ratios, scratch[1]
            )
            for i in range(len(rows)):
                ratios[i] -= patches.log_totals[np.uint64(rows[i])]
            for i in range(len(rows)):
                ratios[i] = fast_exp(ratios[i])
            for i in range(len(rows)):
                row = np.uint64(rows[i])
                if taken[row] > 0:
                    losses[pair] -= weights[row] * _log(max(1 - taken[row], 0.0) + ratios[i])
                    taken[row] = 0.0


@inline
def _log(x: float) -> float:
    return (x - 1) * 2 / (x + 1) if 0.95 < x < 1.05 else np.log(x)


def _merge_cheap_pairs(gaussians: Gaussians, pairs: np.ndarray, losses: np.ndarray, prior_rows: float) -> np.ndarray:
    """Merge disjoint pairs that lose less than a patch costs. Returns a mask of the patches that remain."""
    masses = gaussians.masses[pairs]
    d = max(gaussians.means.shape[1], 2)  # In one column patches are so cheap that they would model chance gaps.
    together = masses.sum(axis=1)
    parameters = d + 2 + (d * (d + 1) / 2 - 1) * together / (together + 2 * prior_rows)
    relative = losses / (PATCH_COST * parameters / 2 * np.log(together + 2))
    relative[masses.min(axis=1) < max(4, d / 2 + 2)] -= 1e3  # Too light to stand, whatever it explains.
    kept = gaussians.masses > 1e-3
    _merge_in_order(gaussians, pairs, relative, relative.argsort(kind="stable"), np.zeros(len(kept), np.int8), kept)
    return kept


@kernel(allocates=False)
def _merge_in_order(
    gaussians: Gaussians,
    pairs: np.ndarray,
    relative: np.ndarray,
    order: np.ndarray,
    states: np.ndarray,
    kept: np.ndarray,
) -> None:
    untouched, passed_over, merged = 0, 1, 2
    for pair in order:
        a, b = pairs[pair, 0], pairs[pair, 1]
        state = max(states[a], states[b])
        # A close call waits for the next round unless it is the first choice of both.
        if kept[a] and kept[b] and state != merged and relative[pair] < (1.0 if state == untouched else 0.5):
            pool(gaussians, a, b, gaussians, a)
            states[a], states[b], kept[b] = merged, merged, False
        else:
            states[a], states[b] = max(states[a], passed_over), max(states[b], passed_over)


def _is_backdrop(gaussians: Gaussians) -> np.ndarray:
    """Patches that lie under two or more denser ones. They are noise or tails, and would bridge what they underlie."""
    offsets = (gaussians.means - gaussians.means[:, None]) @ gaussians.whiteners.mT
    denser = gaussians.heights > gaussians.heights[:, None] + np.log(2)
    return np.count_nonzero(denser & ((offsets**2).sum(axis=2) < UNDERLYING**2), axis=1) >= 2
