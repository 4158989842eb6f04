"""The patches of all pieces together, which place rows and give their probabilities."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density.gaussians import log_density
from coterie._runtime import inline, kernel, map_chunks
from coterie.geometry._lanes import MEDIUM
from coterie.geometry._sorting import members
from coterie.geometry._tree import as_columns

_RUN = 512  # Rows that meet each patch together, and stay in the cache.
_CHUNK = 8192


class Mixture(NamedTuple):
    means: np.ndarray
    whiteners: np.ndarray
    heights: np.ndarray
    pieces: np.ndarray  # Each patch's piece.
    starts: np.ndarray  # The rows of piece p choose among ``rivals[starts[p]:starts[p + 1]]``.
    rivals: np.ndarray


def best_patches(mixture: Mixture, points: np.ndarray, pieces: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The most likely patch for each point, given its piece."""
    best, order = mixture.rivals[mixture.starts[pieces]], members(pieces, len(mixture.starts) - 1)[0]
    order = order[(np.diff(mixture.starts) > 1)[pieces[order]]]

    def place(start: int, stop: int) -> None:
        rows = order[start:stop]
        best[rows] = _rank(mixture, as_columns(points.take(rows, axis=0)), pieces[rows].astype(np.intp))[0]

    map_chunks(place, len(order), n_jobs, _CHUNK, "Placing rows")
    return best


def cluster_probabilities(
    mixture: Mixture, points: np.ndarray, patches: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """The posterior over the patches' `clusters`, up to a factor, for points that lie near the given `patches`."""
    shares, pieces = np.zeros((len(points), clusters.max() + 1)), mixture.pieces[patches]
    shares[np.arange(len(points)), clusters[patches]] = 1e-300  # All that a point has if it is too far to measure.
    order = members(pieces, len(mixture.starts) - 1)[0]
    columns, pieces = as_columns(points.take(order, axis=0)), pieces[order]
    tops = _rank(mixture, columns, pieces)[1]
    _add_shares(mixture, columns, pieces, tops, order, clusters.astype(np.intp), np.empty((2, _RUN + MEDIUM)), shares)
    return shares


def _rank(mixture: Mixture, columns: np.ndarray, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rows in order of their pieces, the best patch and its log density."""
    best, tops = mixture.rivals[mixture.starts[pieces]], np.full(len(pieces), -np.inf)
    _find_best(mixture, columns, pieces, np.empty((2, _RUN + MEDIUM)), best, tops)
    return best, tops


@inline
def _run_length(pieces: np.ndarray, first: int) -> int:
    count = 1
    while count < _RUN and first + count < len(pieces) and pieces[first + count] == pieces[first]:
        count += 1
    return count


@kernel(allocates=False)
def _find_best(
    mixture: Mixture, columns: np.ndarray, pieces: np.ndarray, scratch: np.ndarray, best: np.ndarray, tops: np.ndarray
) -> None:
    means, whiteners, heights, _, starts, rivals = mixture
    first, densities = 0, scratch[0]
    while first < len(pieces):
        count, leaders, top = _run_length(pieces, first), best[first:], tops[first:]
        for place in range(starts[pieces[first]], starts[pieces[first] + 1]):
            k = rivals[place]
            log_density(columns, first, count, means[k], whiteners[k], heights[k], densities, scratch[1])
            for i in range(count):
                leaders[i] += -np.int64(densities[i] > top[i]) & (k - leaders[i])
                top[i] = np.fmax(top[i], densities[i])
        first += count


@kernel(allocates=False)
def _add_shares(
    mixture: Mixture,
    columns: np.ndarray,
    pieces: np.ndarray,
    tops: np.ndarray,
    rows: np.ndarray,
    clusters: np.ndarray,
    scratch: np.ndarray,
    shares: np.ndarray,
) -> None:
    means, whiteners, heights, _, starts, rivals = mixture
    first, densities = 0, scratch[0]
    while first < len(pieces):
        count = _run_length(pieces, first)
        for place in range(starts[pieces[first]], starts[pieces[first] + 1]):
            k = rivals[place]
            log_density(columns, first, count, means[k], whiteners[k], heights[k], densities, scratch[1])
            for i in range(count):
                if densities[i] > -np.inf:
                    shares[rows[first + i], clusters[k]] += np.exp(densities[i] - tops[first + i])
        first += count
