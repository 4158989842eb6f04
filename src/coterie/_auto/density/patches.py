"""Covering a piece with as few Gaussian patches as its points need: one for a blob, a row of them for a curve."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density.elementary import fast_log
from coterie._auto.density.gaussians import (
    Gaussians,
    Members,
    all_log_densities,
    drop_empty,
    empty_gaussians,
    expect,
    first_gaussians,
    list_members,
    members_of,
    pool,
    shrink,
    take_moments,
)
from coterie._auto.density.merging import list_pairs, merge_cheap_pairs, merge_loss, relative_loss
from coterie._auto.density.seeding import halve_large_seeds
from coterie._runtime import kernel
from coterie.geometry._lanes import MEDIUM
from coterie.geometry._sorting import counting_sort

STEPS = 4  # Steps of expectation-maximisation between two rounds of merging.
LAST_STEPS = 10
RARE_PAIR = 0.15  # Two patches that share under this much of what each shares with its closest are not merged.
UNDERLYING = 1.7  # A patch lies under the centres that are within this many of its standard deviations.


class Patches(NamedTuple):
    gaussians: Gaussians
    members: Members
    leaders: np.ndarray  # Each row's best and second-best patch.
    log_totals: np.ndarray  # The mixture's log density at each row.


@kernel
def fit_patches(columns: np.ndarray, weights: np.ndarray, seeds: np.ndarray, count: int, most: float) -> Patches:
    """Start from `count` seeds, halved until they have at most `most` rows, and merge while that loses little.

    One kernel does it all, because the steps on a small piece are far shorter than a call from Python.
    The `columns` are padded as a tree's are. Uses up `seeds`.
    """
    d, n, room = len(columns), len(weights), len(weights) + MEDIUM
    prior_rows, squares, scratch = d * (d + 1) / 2, np.empty((2, d, d)), np.zeros((4, room))
    rows, halved = np.empty(n, np.int64), 0
    while count > halved:
        starts, gaussians = np.zeros(count + 2, np.int64), empty_gaussians(count, d)
        counting_sort(seeds, starts, rows)
        members = members_of(columns, starts[:-1], rows)
        take_moments(gaussians, members, weights)
        count, halved = halve_large_seeds(gaussians, members, most, seeds, np.empty((2, d))), count
    shrink(gaussians, prior_rows, squares)

    leaders, tops, merged = np.empty((2, n), np.int64), np.empty((3, room)), empty_gaussians(1, d)
    densities, rows = np.empty((count, room)), np.empty(count * n + 1, np.int64)
    log_totals, totals, steps = tops[0, :n], tops[1, :n], STEPS
    while True:
        steps = steps if count > 1 else 1
        densities, starts = densities[:count], np.empty(count + 1, np.int64)
        all_log_densities(columns, gaussians.means, gaussians.whiteners, gaussians.heights, densities, leaders, tops)
        list_members(densities, log_totals, starts, rows)
        members = members_of(columns, starts, rows[: starts[count]])
        for step in range(steps + 1):
            expect(gaussians, members, log_totals, totals)
            if step < steps:
                take_moments(gaussians, members, weights)
                shrink(gaussians, prior_rows, squares)
        for i in range(n):
            log_totals[i] -= fast_log(totals[i])

        if steps == STEPS:
            pairs = np.empty((n, 2), np.int64)
            losses = np.empty(list_pairs(leaders, RARE_PAIR, np.zeros((count, count)), pairs))
            for pair in range(len(losses)):
                a, b = pairs[pair, 0], pairs[pair, 1]
                pool(gaussians, a, b, merged, 0)
                loss = merge_loss(members, log_totals, weights, pairs[pair], merged, scratch)
                losses[pair] = relative_loss(loss, gaussians.masses[a], gaussians.masses[b], d, prior_rows)
            merge_cheap_pairs(gaussians, pairs, losses, np.zeros(count, np.int64))
        elif steps == 1 or not _empty_backdrops(gaussians):
            return Patches(gaussians, members, leaders, log_totals)
        count, before = drop_empty(gaussians), count
        gaussians = first_gaussians(gaussians, count)
        steps = 1 if steps == LAST_STEPS else STEPS if count < before else LAST_STEPS


@kernel(allocates=False)
def _empty_backdrops(gaussians: Gaussians) -> bool:
    """Take the mass of the patches under two denser ones: noise or tails, which would bridge what they underlie."""
    masses, means, _, whiteners, heights = gaussians
    found = False
    for k in range(len(masses)):
        above = 0
        for other in range(len(masses)):
            square = 0.0
            for a in range(means.shape[1]):
                along = 0.0
                for b in range(means.shape[1]):
                    along += whiteners[k, a, b] * (means[other, b] - means[k, b])
                square += along * along
            above += heights[other] > heights[k] + np.log(2.0) and square < UNDERLYING**2
        if above >= 2:
            masses[k], found = 0.0, True
    return found
