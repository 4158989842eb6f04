"""Fitting and linking the patches of every piece, each on a sample and in a frame of its own.

There may be thousands of tiny pieces, so whatever can be is done for all of them at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coterie._auto.density.contacts import find_contacts
from coterie._auto.density.gaps import Gaps
from coterie._auto.density.gaussians import Gaussians
from coterie._auto.density.linking import link_patches
from coterie._auto.density.mixture import Mixture
from coterie._auto.density.patches import fit_patches
from coterie._auto.density.rounding import Sites
from coterie._auto.density.seeding import seed_size
from coterie._auto.forest import join_small
from coterie._runtime import interruptibly, map_chunks
from coterie.geometry._sorting import members
from coterie.geometry._tree import as_columns

SAMPLE = 24_000  # Patches are fitted on about this many points in all,
PIECE_SAMPLE = 150  # and on at least this many of each piece.
AMPLE = 8_000  # Past this many of one piece, more points cost much and show little: a quarter of them is enough.
MAX_DIMENSIONS = 8  # Patches are fitted in a piece's first principal components.
HEAVIEST = 4  # No point counts for more than this many times its typical neighbour: a spike is not a mode.
_THREADED_ROWS = 100  # Smaller pieces spend their time in Python, where threads only hold each other up.
_NO_LINKS = np.empty((0, 2), np.intp), np.empty(0)


class _Sample(NamedTuple):
    """Piece p has the entries from ``borders[p]`` to ``borders[p + 1]``."""

    rows: np.ndarray
    masses: np.ndarray  # The weight that each stands for.
    seeds: np.ndarray  # Numbered within the piece.
    pieces: np.ndarray
    borders: np.ndarray


def fit_pieces(sites: Sites, gaps: Gaps) -> tuple[Mixture, np.ndarray, np.ndarray]:
    """The patches, among which each piece has only its own; a spanning tree over each piece's; and its evidence."""
    rows, masses, seeds, pieces, borders = _draw_sample(sites, gaps)
    firsts, sizes, points = borders[:-1], np.diff(borders), sites.space.points
    origins = points[rows[firsts]].astype(np.float64)
    offsets = points.take(rows, axis=0) - origins.take(pieces, axis=0)
    scales = np.maximum.reduceat(np.abs(offsets).ravel(), firsts * points.shape[1])
    scales[scales == 0] = 1
    offsets /= scales[pieces, None]
    # Uneven weights hold less information than their sum suggests: count them as Kish's effective sample.
    weights = masses / np.maximum.reduceat(masses, firsts)[pieces]
    weights *= (np.add.reduceat(weights, firsts) / np.add.reduceat(weights**2, firsts))[pieces]

    dimensions = min(points.shape[1], MAX_DIMENSIONS)
    n_seeds, largest_seeds = np.maximum.reduceat(seeds, firsts) + 1, 3 * seed_size(sizes, dimensions)
    enclosing_falls = np.full(len(sizes), np.inf if len(sizes) > 1 else 0.0)
    np.minimum.at(enclosing_falls, gaps.pieces[gaps.edges[gaps.cut]], gaps.falls[gaps.cut, None].clip(0))

    n_jobs = sites.space.n_jobs

    def fit_in_frame(piece: int, coordinates: np.ndarray, part: slice) -> tuple[Gaussians, np.ndarray, np.ndarray]:
        start = as_columns(coordinates), weights[part], seeds[part], n_seeds[piece], largest_seeds[piece]
        patches = interruptibly(len(coordinates) * n_seeds[piece], fit_patches, *start)
        if len(patches.gaussians.masses) == 1:
            return patches.gaussians, *_NO_LINKS
        contacts = find_contacts(patches, coordinates, weights[part], n_jobs)
        return patches.gaussians, *link_patches(patches, weights[part], contacts, enclosing_falls[piece])

    def fit(piece: int) -> tuple[np.ndarray, ...]:
        part = slice(borders[piece], borders[piece + 1])
        if dimensions == points.shape[1]:
            gaussians, *tree = fit_in_frame(piece, offsets[part], part)
            return gaussians.means, gaussians.whiteners, gaussians.heights, *tree
        centred = offsets[part] - (centre := offsets[part].mean(axis=0))
        axes = _principal_axes(centred)
        gaussians, *tree = fit_in_frame(piece, centred @ axes.T, part)
        return centre + gaussians.means @ axes, gaussians.whiteners @ axes, gaussians.heights, *tree

    parts = list(zip(*_largest_first(fit, sizes, n_jobs), strict=True))
    means, whiteners, heights, links, evidence = map(np.concatenate, parts)
    counts = np.fromiter(map(len, parts[0]), np.intp)
    owners, starts = np.repeat(np.arange(len(counts)), counts), np.append(0, counts.cumsum())
    log_units = np.log(np.add.reduceat(masses, firsts) / np.add.reduceat(weights, firsts)) - dimensions * np.log(scales)
    means, whiteners = origins[owners] + scales[owners, None] * means, whiteners / scales[owners, None, None]
    mixture = Mixture(means, whiteners, heights + log_units[owners], owners, starts, np.arange(len(owners)))
    return mixture, links + np.repeat(starts[:-1], counts - 1)[:, None], evidence


def _largest_first[T](fit: Callable[[int], T], sizes: np.ndarray, n_jobs: int | None) -> list[T]:
    """The fit of each piece, made so that no thread is left alone with a large one at the end."""
    order = np.argsort(-sizes)
    n_large = int(np.count_nonzero(sizes >= _THREADED_ROWS))
    fitted = map_chunks(lambda place, _: fit(order[place]), n_large, n_jobs, 1, "Fitting patches")
    fitted += map(fit, order[n_large:])
    return [fitted[place] for place in np.argsort(order)]


def _draw_sample(sites: Sites, gaps: Gaps) -> _Sample:
    weights, pieces = _tame_spikes(sites), gaps.pieces[gaps.fragments]
    sizes = np.bincount(gaps.pieces, gaps.sizes)
    wanted = np.minimum(sizes, np.clip(sizes * SAMPLE / len(weights), PIECE_SAMPLE, np.maximum(AMPLE, sizes / 4)))
    rows, borders = members(pieces, len(sizes))
    masses = weights[rows]
    for piece in np.flatnonzero(sizes > wanted + 0.5):
        _thin(masses[borders[piece] : borders[piece + 1]], wanted[piece])
    rows, masses = rows[masses > 0], masses[masses > 0]
    pieces = pieces[rows].astype(np.int64)
    borders = np.append(0, np.bincount(pieces).cumsum())

    least = seed_size(wanted, min(sites.space.points.shape[1], MAX_DIMENSIONS)) * sizes / wanted
    seeds = join_small(gaps.edges[~gaps.cut], gaps.sizes, least[gaps.pieces])[0]
    seeds = np.unique(pieces << 32 | seeds[gaps.fragments[rows]], return_inverse=True)[1]
    seeds -= np.minimum.reduceat(seeds, borders[:-1])[pieces]
    return _Sample(rows, masses, seeds.astype(np.int32), pieces, borders)


def _tame_spikes(sites: Sites) -> np.ndarray:
    weights = sites.weights
    if weights.max() <= HEAVIEST * weights.min():
        return weights
    indices = sites.space.neighbors(min(5, len(weights) - 1))[1]
    return np.minimum(weights, HEAVIEST * np.median(weights[indices], axis=1))


def _thin(masses: np.ndarray, wanted: float) -> None:
    """Move all the mass to about `wanted` of the rows, evenly spread over it."""
    running = masses.cumsum()
    step = running[-1] / wanted
    marks = (np.arange(int(wanted)) + np.random.default_rng(0).random(int(wanted))) * step
    masses[:] = np.bincount(running.searchsorted(marks), minlength=len(masses)) * step


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    if centred.shape[1] <= len(centred):
        return np.linalg.eigh(centred.T @ centred)[1][:, -MAX_DIMENSIONS:].T
    axes = np.linalg.svd(centred, full_matrices=False)[2][:MAX_DIMENSIONS]
    return np.concatenate((axes, np.zeros((MAX_DIMENSIONS - len(axes), centred.shape[1]))))
