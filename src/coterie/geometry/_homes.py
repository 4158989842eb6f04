"""The leaf that a new row falls in, which often holds its nearest point."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import kernel
from coterie.geometry._lanes import first_lanes, lowest_bit, smallest, where
from coterie.geometry._neighbors import Neighbors
from coterie.geometry._scale import squared_limit
from coterie.geometry._splitting import AXIS, CHILD, HIGH, LOW, START, STOP
from coterie.geometry._tree import Tree, squared_distances

_ABREAST = 16  # Rows go down the tree together, so that none waits for its own last step.


class Homes(NamedTuple):
    leaves: np.ndarray
    clearances: np.ndarray  # No point of another leaf is nearer than this.


def find_homes(nodes: np.ndarray, boxes: np.ndarray, rows: np.ndarray) -> Homes:
    """`rows` are on the scale of `boxes`."""
    homes = Homes(np.zeros(len(rows), np.uint32), np.full(len(rows), np.inf))
    _descend(nodes, boxes, np.require(rows, requirements=["C", "A", "W"]), homes)
    return homes


def by_place(places: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both arrays, sorted by the first. Rows whose leaves start at like places are near each other."""
    packed = np.sort(places.astype(np.int64) << 32 | rows)
    return packed >> 32, packed & 0xFFFFFFFF


@kernel(allocates=False)
def _descend(nodes: np.ndarray, boxes: np.ndarray, rows: np.ndarray, homes: Homes) -> None:
    leaves, clearances = homes
    for first in range(0, len(rows), _ABREAST):
        moving = True
        while moving:
            moving = False
            for row in range(np.uint64(first), np.uint64(min(first + _ABREAST, len(rows)))):
                left, axis = np.uint32(nodes[leaves[row], CHILD]), np.uint32(nodes[leaves[row], AXIS])
                if left:
                    to_left = rows[row, axis] - boxes[left, axis, HIGH]
                    to_right = boxes[np.uint32(left + 1), axis, LOW] - rows[row, axis]
                    leaves[row], moving = left + (to_left > to_right), True
                    clearances[row] = min(clearances[row], max(to_left, to_right))


@kernel(allocates=False)
def nearest_at_home(tree: Tree, rows: np.ndarray, homes: Homes, found: Neighbors, first: int) -> None:
    """Enter each row's nearest point in its own leaf, from row `first` of `found`. It is complete if none can tie."""
    _, columns, nodes, _, _, scale, _ = tree
    distances, indices, complete = found
    unit = 1 / scale
    for row in range(len(rows)):
        start, stop = np.int64(nodes[homes.leaves[row], START]), np.int64(nodes[homes.leaves[row], STOP])
        squares = where(first_lanes(stop - start), squared_distances(columns, start, rows.T, row), np.inf)
        distance = np.sqrt(smallest(squares)) * unit
        limit = squared_limit(distance, scale)
        hits = squares <= limit
        distances[first + row, 0], indices[first + row, 0] = distance, start + lowest_bit(hits)
        complete[first + row] = (hits & (hits - 1) == 0) & (homes.clearances[row] ** 2 > limit)
