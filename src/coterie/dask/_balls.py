"""A cheap test that settles most rows, so that only the rest need a search."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import kernel

MAX_DEPTH = 12
_BLOCK = 256


class Balls(NamedTuple):
    """A balanced k-d tree with one ball for each leaf. Node i has the children 2i and 2i + 1."""

    axes: np.ndarray
    cuts: np.ndarray
    centres: np.ndarray
    radii: np.ndarray

    def holding(self, rows: np.ndarray) -> np.ndarray:
        """Each row's leaf, or -1 if the row is outside that leaf's ball."""
        rows = np.ascontiguousarray(rows, np.float64).view()
        rows.flags.writeable = False  # One compilation for both kinds of array.
        leaves = np.empty(len(rows), np.int32)
        scales = 1 / np.maximum(self.radii, np.finfo(np.float64).tiny)
        _descend(rows, self.axes.copy(), self.cuts.copy(), self.centres.astype(np.float64), scales, leaves)
        return leaves


def split_evenly(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The axes and cuts of a tree over the rows, and the position of a central row of each leaf."""
    depth = min(MAX_DEPTH, max(len(rows).bit_length() - 3, 0))
    size = min(len(rows) >> depth, 8) << depth
    members: np.ndarray = np.arange(size) * len(rows) // size
    axes, cuts = np.zeros(1 << depth, np.uint32), np.zeros(1 << depth)
    for level in range(depth + 1):
        members = members.reshape(1 << level, -1)
        some = rows[members[:, :: 1 + members.shape[1] // 32]] / members.shape[1]
        deviations = np.abs(some - some.mean(axis=1, keepdims=True))
        if level < depth:
            nodes = slice(1 << level, 2 << level)
            axes[nodes] = deviations.sum(axis=1).argmax(axis=1)
            members = np.take_along_axis(members, rows[members, axes[nodes, None]].argsort(axis=1), axis=1)
            cuts[nodes] = rows[members[:, members.shape[1] // 2], axes[nodes]]
    return axes, cuts, members[np.arange(len(members)), deviations.sum(axis=2).argmin(axis=1)]


@kernel(allocates=False, reorder_sums=True)
def _descend(
    rows: np.ndarray, axes: np.ndarray, cuts: np.ndarray, centres: np.ndarray, scales: np.ndarray, leaves: np.ndarray
) -> None:
    n_leaves = len(centres)
    for start in range(0, len(rows), _BLOCK):
        first, last = np.uint64(start), np.uint64(min(start + _BLOCK, len(rows)))
        for row in range(first, last):
            leaves[row] = 1
        # A level at a time for many rows: no row then waits for its own previous step.
        while leaves[first] < n_leaves:
            for row in range(first, last):
                node = np.uint32(leaves[row])
                leaves[row] = 2 * node + (rows[row, axes[node]] >= cuts[node])
        for row in range(first, last):
            leaf, square = np.uint32(leaves[row] - n_leaves), 0.0
            for column in range(rows.shape[1]):
                step = (rows[row, column] - centres[leaf, column]) * scales[leaf]
                square += step * step
            leaves[row] = leaf if square < 1 else -1
