"""The patches of all pieces together, which place rows and give their probabilities."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coterie._auto.density.gaussians import rank_gaussians
from coterie._runtime import map_chunks

_BLOCK = 4096


class Mixture(NamedTuple):
    means: np.ndarray
    whiteners: np.ndarray
    heights: np.ndarray
    pieces: np.ndarray  # Each patch's piece.
    starts: np.ndarray  # The rows of piece p choose among ``rivals[starts[p]:starts[p + 1]]``.
    rivals: np.ndarray


def best_patches(mixture: Mixture, points: np.ndarray, pieces: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The most likely patch for each point, given its piece."""
    best = mixture.rivals[mixture.starts[pieces]]
    blocks = list(_blocks(mixture, pieces))

    def place(start: int, stop: int) -> None:
        for piece, rows in blocks[start:stop]:
            rivals, _, leaders = _rank(mixture, piece, points[rows])
            best[rows] = rivals[leaders]

    map_chunks(place, len(blocks), n_jobs, 8, "Placing rows")
    return best


def cluster_probabilities(
    mixture: Mixture, points: np.ndarray, patches: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """The posterior over the `clusters` of the patches, for points that lie near the given `patches`."""
    probabilities = np.zeros((len(points), clusters.max() + 1))
    probabilities[np.arange(len(points)), clusters[patches]] = 1e-300
    for piece, rows in _blocks(mixture, mixture.pieces[patches]):
        rivals, densities, _ = _rank(mixture, piece, points[rows])
        densities = np.nan_to_num(densities, nan=-1e300, neginf=-1e300)
        for cluster, shares in zip(clusters[rivals], np.exp(densities - densities.max(axis=0)), strict=True):
            probabilities[rows, cluster] += shares
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def _blocks(mixture: Mixture, pieces: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The rows that have a choice of patches, by piece."""
    order, counts = group_rows(pieces), np.bincount(pieces, minlength=len(mixture.starts) - 1)
    stops = counts.cumsum()
    for piece in np.flatnonzero((counts > 0) & (np.diff(mixture.starts) > 1)).tolist():
        for start in range(stops[piece] - counts[piece], stops[piece], _BLOCK):
            yield piece, order[start : min(start + _BLOCK, stops[piece])]


def group_rows(groups: np.ndarray) -> np.ndarray:
    """The rows in order of their group. NumPy sorts short integers in linear time."""
    return np.argsort(groups.astype(np.min_scalar_type(groups.max())), kind="stable")


def _rank(mixture: Mixture, piece: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rivals = mixture.rivals[mixture.starts[piece] : mixture.starts[piece + 1]]
    densities, leaders = rank_gaussians(
        points, mixture.means[rivals], mixture.whiteners[rivals], mixture.heights[rivals]
    )
    return rivals, densities, leaders[0]
