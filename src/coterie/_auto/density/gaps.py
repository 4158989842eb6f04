"""Cutting the spanning tree at its clear gaps, into pieces of any shape."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density import calibration as fitted
from coterie._auto.forest import branch_sums, components, join_small, merge_order
from coterie._runtime import kernel
from coterie.geometry import Space, nearest_neighbors

N_NEIGHBORS = 10
CORE_NEIGHBOR = 4  # Few enough to see a narrow lane, and enough that a chain of stray points is no bridge.
FRAGMENT_SIZE = 6
TINY = 14  # In a group this small every point is on the border, and the last neighbour may lie outside.
FACING_REACH = 3.0  # Fragments face each other across a gap if their centres are within this many gap widths.


class Gaps(NamedTuple):
    fragments: np.ndarray  # Each point's fragment: a handful of points that the tree joins first.
    sizes: np.ndarray  # The points in each fragment.
    edges: np.ndarray  # The tree over the fragments, lowest edge first.
    ends: np.ndarray  # The same edges, as pairs of points.
    evidence: np.ndarray  # For each edge; 1 is just enough for a cut.
    falls: np.ndarray  # In log density, from the sparser side to the edge.
    shares: np.ndarray  # Of all the points, on each edge's smaller side.
    cut: np.ndarray  # A mask of the edges that are cut.
    pieces: np.ndarray  # Each fragment's piece.
    neighbors: np.ndarray  # The fragments nearest to each.


def find_gaps(space: Space) -> Gaps:
    distances = space.neighbors(min(N_NEIGHBORS, len(space.points) - 1))[0]
    cores = np.ascontiguousarray(distances[:, min(CORE_NEIGHBOR, distances.shape[1]) - 1])
    levels, ends = space.spanning_tree(cores)
    fragments, standing = join_small(ends, np.ones(len(cores)), FRAGMENT_SIZE)
    ends = ends[standing]
    edges, sizes = fragments[ends], np.bincount(fragments).astype(np.float64)
    radii = _mean_log_radii(distances, fragments, sizes)
    if len(edges):
        centres = np.column_stack([np.bincount(fragments, column) / sizes for column in space.points.T])
        spacings, neighbors = nearest_neighbors(centres, min(N_NEIGHBORS, len(edges)), n_jobs=space.n_jobs)
        neighbors = neighbors.astype(np.int32)
        branches = merge_order(edges)
        facing = _facing_points(branches, levels[standing] * FACING_REACH, spacings, neighbors, sizes)
        evidence, falls, shares = _evidence(branches, levels[standing], sizes, radii, spacings, facing)
        cut = np.zeros(len(edges), np.bool_)
        _choose_cuts(branches, evidence, fitted.DWARFED, fitted.UNMISTAKABLE, np.zeros(2 * len(sizes)), cut)
    else:
        evidence = falls = shares = np.zeros(0)
        cut, neighbors = np.zeros(0, np.bool_), np.zeros((1, 0), np.int32)
    pieces = components(edges[~cut], len(sizes))
    return Gaps(fragments, sizes, edges, ends, evidence, falls, shares, cut, pieces, neighbors)


def _mean_log_radii(distances: np.ndarray, fragments: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each fragment's mean log distance to the first, the core and the last neighbour."""
    k = distances.shape[1]
    ranks = [0, min(CORE_NEIGHBOR, k) - 1, k - 1]
    sums = [np.bincount(fragments, np.log(distances[:, rank])) for rank in ranks]
    return np.array(sums) / sizes


# The expected log ratios of two neighbours' distances, times the dimension: sums of 1 / rank.
_LOG_10TH_OVER_5TH = sum(1 / rank for rank in range(5, 10))
_LOG_10TH_OVER_1ST = sum(1 / rank for rank in range(1, 10))
_LOG_CORE_OVER_1ST = sum(1 / rank for rank in range(1, CORE_NEIGHBOR))


def _evidence(
    branches: np.ndarray,
    levels: np.ndarray,
    sizes: np.ndarray,
    radii: np.ndarray,
    spacings: np.ndarray,
    facing: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each edge: its evidence, how far the density falls there, and its smaller side's share of the points."""
    k = spacings.shape[1]
    coarse = np.log(spacings[:, -1] / spacings[:, (k - 1) // 2]) / _LOG_10TH_OVER_5TH
    inverse_dimension = (radii[2] - radii[0]) / _LOG_10TH_OVER_1ST
    sums = branch_sums(
        branches, np.column_stack((np.ones(len(sizes)), radii[1], inverse_dimension, coarse)) * sizes[:, None]
    )
    sides = sums[branches]
    counts, means = sides[..., 0], sides[..., 1:] / sides[..., :1]
    total = sums[-1, 0]
    means[counts <= TINY, 1] = ((radii[1] - radii[0]) * sizes).sum() / total / _LOG_CORE_OVER_1ST
    dimensions = 1 / means[..., 1].clip(1 / 9, 1)
    fall = (dimensions * (np.log(levels)[:, None] - means[..., 0])).min(axis=1) - fitted.CHANCE_FALL

    smaller = counts.argmin(axis=1)
    size, means = counts.min(axis=1), means[np.arange(len(levels)), smaller]
    # A strip that is two-dimensional between points may be one-dimensional between fragments.
    border = size ** (1 - np.maximum(means[:, 1], means[:, 2]).clip(1 / 9, 1) * (size > TINY))
    border += fitted.FACING_WEIGHT * np.maximum(facing - fitted.FACING_FREE, 0)
    longest_chance_gap = max(np.log(np.log(total) / 7), 0)
    places_tried = 1 + fitted.SMALL_SHARE_COST * np.log(total / size)
    bar = (fitted.GAP_BAR + longest_chance_gap) * places_tried
    evidence = fall * np.maximum(np.sqrt(border) / bar, 1 / fitted.CLEAR_FALL)
    return np.maximum(evidence, fitted.UNMISTAKABLE * (fall > fitted.UNMISTAKABLE_FALL)), fall, size / total


def _facing_points(
    branches: np.ndarray, reaches: np.ndarray, spacings: np.ndarray, neighbors: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """For each edge, the points on one side that lie within its reach of the other side."""
    facing = np.zeros(len(branches))
    scratch = np.full((4, 2 * len(sizes)), len(sizes), np.int32)
    _count_facing(branches, reaches, spacings, neighbors, sizes, scratch, facing)
    return facing / 2


@kernel(allocates=False)
def _count_facing(
    branches: np.ndarray,
    reaches: np.ndarray,
    spacings: np.ndarray,
    neighbors: np.ndarray,
    sizes: np.ndarray,
    scratch: np.ndarray,
    facing: np.ndarray,
) -> None:
    # Hang the smaller branch's head under the larger one's, stamped with the edge. Such chains are short, and the
    # last stamp on the way to a common head is the edge that joined two fragments.
    n = len(sizes)
    heads, counts, above, stamps = scratch[0], scratch[1], scratch[2], scratch[3]
    for fragment in range(n):
        heads[fragment], counts[fragment] = fragment, 1
    for edge in range(n - 1):
        small, large = branches[edge, 0], branches[edge, 1]
        if counts[small] > counts[large]:
            small, large = large, small
        heads[n + edge], counts[n + edge] = heads[large], counts[small] + counts[large]
        above[heads[small]], stamps[heads[small]] = heads[large], edge
    last_counted = stamps[n:]
    for fragment in range(n):
        for rank in range(neighbors.shape[1]):
            a, b, edge = np.int32(fragment), neighbors[fragment, rank], -1
            while a != b:
                if stamps[a] > stamps[b]:
                    a, b = b, a
                edge, a = stamps[a], above[a]
            if edge >= 0 and last_counted[edge] != fragment and spacings[fragment, rank] < reaches[edge]:
                last_counted[edge] = fragment
                facing[edge] += sizes[fragment]


@kernel(allocates=False)
def _choose_cuts(
    branches: np.ndarray, evidence: np.ndarray, dwarfed: float, unmistakable: float, around: np.ndarray, cut: np.ndarray
) -> None:
    """Cut where there is evidence, unless a far clearer gap surrounds it. Then cut all that holds two cuts together."""
    n = len(branches) + 1
    for edge in range(n - 2, -1, -1):
        cut[edge] = evidence[edge] >= min(max(dwarfed * around[n + edge], 1.0), unmistakable)
        for side in range(2):
            around[branches[edge, side]] = evidence[edge] if cut[edge] else around[n + edge]
    inside = around
    for fragment in range(n):
        inside[fragment] = 0
    for edge in range(n - 1):
        a, b = inside[branches[edge, 0]], inside[branches[edge, 1]]
        if not cut[edge] and min(a, b) > 0:
            cut[edge], evidence[edge] = True, min(a, b)
        inside[n + edge] = max(a, b, evidence[edge] if cut[edge] else 0.0)
