"""The stages in order: rounding, gaps, patches, valleys, and a last look."""

from typing import NamedTuple

import numpy as np

from coterie._auto.density.gaps import Gaps, find_gaps
from coterie._auto.density.levels import review_valleys
from coterie._auto.density.mixture import Mixture, best_patches
from coterie._auto.density.pieces import fit_pieces
from coterie._auto.density.rounding import undo_rounding
from coterie.geometry import Space


class DensityTree(NamedTuple):
    patches: np.ndarray  # Each point's patch.
    links: np.ndarray  # A spanning tree over the patches.
    evidence: np.ndarray  # For each link; 1 is just enough for a cut.
    mixture: Mixture


def find_density_tree(space: Space, hidden_step: float = 0.0) -> DensityTree:
    """Cluster two or more points. `hidden_step` is any recording step that their columns no longer show."""
    sites = undo_rounding(space, hidden_step)
    gaps = find_gaps(sites.space)
    points, pieces = sites.space.points, gaps.pieces[gaps.fragments]
    own_only, links, evidence = fit_pieces(sites, gaps)
    ends = gaps.ends[gaps.cut].ravel()
    bridges = best_patches(own_only, points[ends], pieces[ends], 1).reshape(-1, 2) if len(ends) else links[:0]
    # Patches in different projections cannot be compared.
    mixture = _with_neighbors(own_only, gaps) if own_only.whiteners.shape[1] == points.shape[1] else own_only
    if sites.of_point is not None:
        mixture, pieces = mixture._replace(means=mixture.means + sites.origin), pieces[sites.of_point]
    # Every gap is cut. Where only some may be, wide gaps between large pieces go first, and then valleys.
    gap_heights = 1 + 3 * (gaps.evidence * np.sqrt(gaps.shares))[gaps.cut]
    patches = best_patches(mixture, space.points, pieces, space.n_jobs)
    masses = np.bincount(patches, space.weights, len(mixture.pieces))
    valley_heights = review_valleys(links, np.minimum(evidence, np.sqrt(evidence)), bridges, masses)
    return DensityTree(patches, np.concatenate((links, bridges)), np.append(valley_heights, gap_heights), mixture)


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
