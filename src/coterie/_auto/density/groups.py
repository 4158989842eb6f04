"""The patches of a piece as they join into groups."""

import numpy as np

from coterie._auto.density.gaussians import Gaussians, pool
from coterie._auto.density.patches import Patches
from coterie._auto.density.valleys import BINS, MARGIN, deepest_dip, discriminant, project

CONVEX = 0.25  # A group is convex if one Gaussian loses less log likelihood a row than this against its patches.
# In more dimensions than these, two patches in the corners of an evenly filled box show a shallow dip. So the counts
# are scaled down to those of a piece of this many rows, where it stays within chance.
FINE_DIMENSIONS, MOST_ROWS = 4, 3000


class Groups:
    """A group goes by the number of one of its patches."""

    def __init__(self, patches: Patches, weights: np.ndarray, heights: np.ndarray) -> None:
        self._gaussians = Gaussians(*(part.copy() for part in patches.gaussians))
        self._members, self._weights = patches.members, weights
        count, d = self._gaussians.means.shape
        self.owners, self.n_columns = np.arange(count), d
        self.parts = [1] * count
        self.heights: list[float] = heights.tolist()  # The mean log density of the densest patch.
        self.masses: list[float] = self._gaussians.masses.tolist()
        self._fits = self._gaussians.masses * self._gaussians.heights
        self._direction, self._matrices = np.empty(d), np.empty((2, d, d))
        self._trust = min(MOST_ROWS / weights.sum(), 1.0) if d > FINE_DIMENSIONS else 1.0
        self._taken, self._counts = np.zeros(len(weights)), np.empty((3, BINS + 2 * MARGIN))

    def join(self, a: int, b: int) -> None:
        """Make `b` part of `a`."""
        pool(self._gaussians, a, b, self._gaussians, a)
        self.owners[self.owners == b] = a
        self.masses[a] += self.masses[b]
        self.parts[a] += self.parts[b]
        self.heights[a] = max(self.heights[a], self.heights[b])
        self._fits[a] += self._fits[b]

    def log_peak(self, group: int) -> float:
        return float(self._gaussians.heights[group])

    def is_convex(self, group: int) -> bool:
        return self._fits[group] / self.masses[group] - self.log_peak(group) < CONVEX

    def separation(self, a: int, b: int) -> float:
        """The distance between two groups, in standard deviations."""
        return discriminant(self._gaussians, a, b, self._matrices, self._direction)

    def valley(self, a: int, b: int) -> tuple[float, float]:
        """The depth of the valley between two groups in standard errors, and their separation."""
        separation, counts = self.separation(a, b), self._counts[0]
        project(
            self._members,
            self._weights,
            self.owners,
            a,
            b,
            self._gaussians.means[a],
            self._direction,
            self._taken,
            counts,
        )
        return deepest_dip(counts * self._trust, self._counts[1:]), separation
