"""Where a pilot sample says that the rows usually lie, and how far out of the way any other row is."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from coterie.dask._balls import Balls, split_evenly
from coterie.geometry import Space

MAX_COMMON = 256  # Anchors drawn by weight. Half as many again are drawn by their distance from those.
WELL_SAMPLED = 48  # An anchor with fewer rows in the plain sample may itself be in a rare group, and would hide it.
N_BANDS = 16
BAND_WIDTH = 2.0  # In excess.
N_PLANES = 3  # They tell directions apart, so that one remote group does not crowd out another.
LEAST_POWER = 4.0
_CHUNK_CELLS = 1 << 20


class Remote(NamedTuple):
    rows: np.ndarray
    strata: np.ndarray  # A stratum is an anchor, a band of distances from it and a direction.
    excess: np.ndarray  # The log of (distance / reach) ** power.


NO_ROWS = Remote(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


class Anchors:
    """Centres among the pilot rows, each with a reach, of the places that a plain sample of this size shows well."""

    def __init__(self, pilot: np.ndarray, sample_size: int) -> None:
        pilot = pilot.astype(np.promote_types(pilot.dtype, np.float32), copy=False)
        candidates = _place(pilot, min(sample_size // (4 * WELL_SAMPLED), MAX_COMMON))
        distances, owners = _nearest(candidates, pilot)
        counts = np.bincount(owners, minlength=len(candidates.points))
        kept = counts >= min(max(WELL_SAMPLED * len(pilot) / sample_size, 8), int(counts.max()))
        space = Space(candidates.points[kept])
        self.centres = space.points
        # The rows of the other candidates join no anchor: they would stretch its reach over their rare group.
        owners, distances = space.inverse[kept.cumsum()[owners[kept[owners]]] - 1], distances[kept[owners]]
        middle, edge = _quantiles(distances, owners, len(self.centres), (0.5, 0.8))
        # The more dimensions, the closer together a cell's distances lie, and the more a small excess means.
        spreads = np.log(edge[middle > 0] / middle[middle > 0])
        self.power = max(LEAST_POWER, 1 / max(np.median(spreads), 0.01)) if len(spreads) else LEAST_POWER
        spacing = space.neighbors(1)[0][:, 0] if len(self.centres) > 1 else np.finfo(np.float64).tiny * 1e9
        self.reaches = np.where(edge > 0, edge * np.exp(2 / self.power), spacing / 4)
        self.planes = np.random.default_rng(0).normal(size=(pilot.shape[1], N_PLANES))
        axes, cuts, central = split_evenly(pilot)
        nearest = _nearest(space, pilot[central])[1]
        self.balls = Balls(axes, cuts, self.centres[nearest], self.reaches[nearest])

    def remote(self, rows: np.ndarray) -> Remote:
        """The rows beyond the reach of their nearest anchor."""
        step = _CHUNK_CELLS // rows.shape[1] + 1
        parts = [self._remote(rows[first : first + step], first) for first in range(0, len(rows), step)]
        return Remote(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _space(self) -> Space:
        return Space(self.centres, n_jobs=1)

    def _remote(self, rows: np.ndarray, first: int) -> Remote:
        doubtful = np.flatnonzero(self.balls.holding(rows) < 0)
        distances, owners = _nearest(self._space, rows.take(doubtful, axis=0))
        beyond = distances > self.reaches[owners]
        far, distances, owners = doubtful[beyond], distances[beyond], owners[beyond]
        excess = self.power * (np.log(distances) - np.log(self.reaches[owners]))
        bands = np.minimum(excess // BAND_WIDTH, N_BANDS - 1).astype(np.int32)
        sides = ((rows[far] - self.centres[owners]) @ self.planes > 0) @ (1 << np.arange(N_PLANES))
        return Remote(far + first, (owners * N_BANDS + bands) << N_PLANES | sides, excess)


def _place(pilot: np.ndarray, n_common: int) -> Space:
    rng = np.random.default_rng(0)
    common = pilot[rng.permutation(len(pilot))[:n_common]]
    distances = _nearest(Space(common), pilot)[0]
    remote = pilot[np.argsort(-distances / np.sqrt(rng.exponential(size=len(pilot))))[: n_common // 2]]
    owners = _nearest(Space(np.concatenate((common, remote))), pilot)[1]
    counts = np.bincount(owners)
    means = sparse.csr_array((1 / counts[owners], (owners, np.arange(len(pilot))))) @ pilot
    return Space(means[counts > 0].astype(pilot.dtype))


def _nearest(space: Space, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distances, indices = space.query(rows, 1)
    return distances[:, 0].astype(np.float64), indices[:, 0]


def _quantiles(values: np.ndarray, groups: np.ndarray, count: int, shares: tuple[float, ...]) -> list[np.ndarray]:
    ordered, sizes = values[np.lexsort((values, groups))], np.bincount(groups, minlength=count)
    return [ordered[sizes.cumsum() - sizes + (sizes * share).astype(np.intp)] for share in shares]
