"""The stages in order: rounding, gaps, patches, valleys, and a last look."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density.contacts import find_contacts
from coterie._auto.density.gaps import Gaps, find_gaps
from coterie._auto.density.levels import review_valleys
from coterie._auto.density.linking import link_patches
from coterie._auto.density.mixture import Mixture, best_patches, group_rows
from coterie._auto.density.patches import fit_patches
from coterie._auto.density.rounding import Sites, undo_rounding
from coterie._auto.density.seeding import seed_size
from coterie._auto.forest import join_small
from coterie._runtime import map_chunks
from coterie.geometry import Space
from coterie.geometry._tree import as_columns

SAMPLE = 24_000  # Patches are fitted on about this many points in all,
PIECE_SAMPLE = 150  # and on at least this many of each piece.
AMPLE = 8_000  # Past this many of one piece, more points cost much and show little: a quarter of them is enough.
MAX_DIMENSIONS = 8  # Patches are fitted in a piece's first principal components.
HEAVIEST = 4  # No point counts for more than this many times its typical neighbour: a spike is not a mode.
_THREADED_ROWS = 100  # Smaller pieces spend their time in Python, where threads only hold each other up.


class DensityTree(NamedTuple):
    patches: np.ndarray  # Each point's patch.
    links: np.ndarray  # A spanning tree over the patches.
    evidence: np.ndarray  # For each link; 1 is just enough for a cut.
    mixture: Mixture


class _Piece(NamedTuple):
    means: np.ndarray
    whiteners: np.ndarray
    heights: np.ndarray
    links: np.ndarray
    evidence: np.ndarray


def find_density_tree(space: Space, hidden_step: float = 0.0) -> DensityTree:
    """Cluster two or more points. `hidden_step` is any recording step that their columns no longer show."""
    sites = undo_rounding(space, hidden_step)
    gaps = find_gaps(sites.space)
    points, pieces = sites.space.points, gaps.pieces[gaps.fragments]
    fitted = _fit_pieces(sites, gaps, pieces)

    counts = np.array([len(piece.heights) for piece in fitted])
    firsts = counts.cumsum() - counts
    means, whiteners, heights, links, evidence = map(np.concatenate, zip(*fitted, strict=True))
    links += np.repeat(firsts, counts - 1)[:, None]
    owners = np.repeat(np.arange(len(counts)), counts)
    own_only = Mixture(means, whiteners, heights, owners, np.append(firsts, len(owners)), np.arange(len(owners)))
    ends = gaps.ends[gaps.cut].ravel()
    bridges = best_patches(own_only, points[ends], pieces[ends], 1).reshape(-1, 2) if len(ends) else links[:0]
    # Patches in different projections cannot be compared.
    mixture = _with_neighbors(own_only, gaps) if whiteners.shape[1] == points.shape[1] else own_only
    if sites.of_point is not None:
        mixture, pieces = mixture._replace(means=means + sites.origin), pieces[sites.of_point]
    # Every gap is cut. Where only some may be, wide gaps between large pieces go first, and then valleys.
    gap_heights = 1 + 3 * (gaps.evidence * np.sqrt(gaps.shares))[gaps.cut]
    patches = best_patches(mixture, space.points, pieces, space.n_jobs)
    masses = np.bincount(patches, space.weights, len(owners))
    valley_heights = review_valleys(links, np.minimum(evidence, np.sqrt(evidence)), bridges, masses)
    return DensityTree(patches, np.concatenate((links, bridges)), np.append(valley_heights, gap_heights), mixture)


def _fit_pieces(sites: Sites, gaps: Gaps, pieces: np.ndarray) -> list[_Piece]:
    points, weights = sites.space.points, _tame_spikes(sites)
    dimensions = min(points.shape[1], MAX_DIMENSIONS)
    sizes = np.bincount(gaps.pieces, gaps.sizes)
    most = np.maximum(AMPLE, sizes / 4)
    wanted = np.minimum(sizes, np.clip(sizes * SAMPLE / len(points), PIECE_SAMPLE, most))
    least = seed_size(wanted, dimensions) * sizes / wanted
    seeds = join_small(gaps.edges[~gaps.cut], gaps.sizes, least[gaps.pieces])[0]
    order, stops = group_rows(pieces), sizes.cumsum().astype(np.intp)

    enclosing_falls = np.full(len(sizes), np.inf if len(sizes) > 1 else 0.0)
    np.minimum.at(enclosing_falls, gaps.pieces[gaps.edges[gaps.cut]], gaps.falls[gaps.cut, None].clip(0))

    def fit(piece: int) -> _Piece:
        rows, masses = _thin(order[stops[piece] - int(sizes[piece]) : stops[piece]], weights, wanted[piece])
        labels = np.unique(seeds[gaps.fragments[rows]], return_inverse=True)[1]
        return _fit_piece(points[rows], masses, labels, enclosing_falls[piece])

    chunk_size = max(1, int(len(sizes) * 1000 / wanted.sum()))
    n_jobs = sites.space.n_jobs if wanted.mean() >= _THREADED_ROWS else 1
    chunks = map_chunks(
        lambda *chunk: [fit(piece) for piece in range(*chunk)],
        len(sizes),
        n_jobs,
        chunk_size,
        "Fitting patches",
    )
    return [piece for chunk in chunks for piece in chunk]


def _tame_spikes(sites: Sites) -> np.ndarray:
    weights = sites.weights
    if weights.max() <= HEAVIEST * weights.min():
        return weights
    indices = sites.space.neighbors(min(5, len(weights) - 1))[1]
    return np.minimum(weights, HEAVIEST * np.median(weights[indices], axis=1))


def _thin(rows: np.ndarray, weights: np.ndarray, wanted: float) -> tuple[np.ndarray, np.ndarray]:
    """About `wanted` of the rows, evenly spread over their weight, and the weight that each then stands for."""
    masses = weights[rows]
    if len(rows) <= wanted + 0.5:
        return rows, masses
    running = masses.cumsum()
    step = running[-1] / wanted
    marks = (np.arange(int(wanted)) + np.random.default_rng(0).random(int(wanted))) * step
    picks, repeats = np.unique(running.searchsorted(marks), return_counts=True)
    return rows[picks], repeats * step


def _fit_piece(points: np.ndarray, masses: np.ndarray, seeds: np.ndarray, enclosing_fall: float) -> _Piece:
    origin = points[0].astype(np.float64)
    columns = np.ascontiguousarray((points - origin).T)
    scale = np.abs(columns).max() or 1.0
    columns /= scale
    axes = np.eye(len(columns))
    if len(columns) > MAX_DIMENSIONS:
        origin += (centre := columns.mean(axis=1)) * scale
        columns -= centre[:, None]
        axes = _principal_axes(columns)
        columns = axes @ columns
    # Uneven weights hold less information than their sum suggests: count them as Kish's effective sample.
    weights = masses / masses.max()
    weights *= weights.sum() / (weights @ weights)
    patches = fit_patches(
        as_columns(columns.T), weights, seeds, seeds.max() + 1, 3 * seed_size(len(seeds), len(columns))
    )
    gaussians = patches.gaussians
    links, evidence = np.empty((0, 2), np.intp), np.empty(0)
    if len(gaussians.masses) > 1:
        links, evidence = link_patches(patches, weights, find_contacts(patches, columns, weights), enclosing_fall)
    heights = gaussians.heights + np.log(masses.sum() / weights.sum()) - len(columns) * np.log(scale)
    return _Piece(
        origin + scale * (gaussians.means @ axes), gaussians.whiteners @ axes / scale, heights, links, evidence
    )


def _principal_axes(columns: np.ndarray) -> np.ndarray:
    if len(columns) <= columns.shape[1]:
        return np.ascontiguousarray(np.linalg.eigh(columns @ columns.T)[1][:, -MAX_DIMENSIONS:].T)
    axes = np.linalg.svd(columns.T, full_matrices=False)[2][:MAX_DIMENSIONS]
    return np.pad(axes, ((0, MAX_DIMENSIONS - len(axes)), (0, 0)))


def _with_neighbors(mixture: Mixture, gaps: Gaps) -> Mixture:
    """Let the rows of each piece also choose the patches of the pieces next to it."""
    count, nearby = len(mixture.starts) - 1, gaps.pieces[gaps.neighbors]
    fragments, ranks = np.nonzero(nearby != gaps.pieces[:, None])
    first, second = gaps.pieces[fragments].astype(np.int64), nearby[fragments, ranks].astype(np.int64)
    keys = np.concatenate((first * count + second, second * count + first, np.arange(count) * (count + 1)))
    choosers, chosen = np.divmod(np.unique(keys), count)
    lengths = np.diff(mixture.starts)[chosen]
    stops = lengths.cumsum()
    rivals = np.arange(stops[-1]) + np.repeat(mixture.starts[chosen] - (stops - lengths), lengths)
    return mixture._replace(starts=np.append(0, np.bincount(choosers, lengths).cumsum()).astype(np.intp), rivals=rivals)
