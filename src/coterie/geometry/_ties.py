"""Pruning among equal distances.

Seen from far enough, a whole cloud of points rounds to one distance, and no bound on distance rules any of them out.
The tie goes to the lexicographically smallest, and no point of a node is smaller than its box's lowest corner.
"""

import numpy as np

from coterie._runtime import inline
from coterie.geometry._splitting import LOW

TIE_ZONE = 1 - 2.0**-47  # A squared distance below this share of a `squared_limit` is strictly nearer.


@inline
def corner_precedes(boxes: np.ndarray, node: int, columns: np.ndarray, point: int) -> bool:
    """Whether the node may hold a point that is lexicographically smaller than `point`."""
    column = 0
    while column < len(columns) - 1 and boxes[node, column, LOW] == columns[column, point]:
        column += 1
    return boxes[node, column, LOW] < columns[column, point]


@inline
def second_child_precedes(boxes: np.ndarray, left: int) -> bool:
    column = 0
    while column < boxes.shape[1] - 1 and boxes[left, column, LOW] == boxes[left + 1, column, LOW]:
        column += 1
    return boxes[left + 1, column, LOW] < boxes[left, column, LOW]
