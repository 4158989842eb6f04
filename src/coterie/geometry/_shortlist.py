"""The best few candidates of each query, kept sorted by distance and then lexicographically."""

import numpy as np

from coterie._runtime import inline
from coterie.geometry._lanes import NARROW, fill_narrow, load_narrow, maximum, minimum, shift_up, store, where
from coterie.geometry._sorting import precedes

DISTANCE, POINT = range(2)


def shortlists(n_queries: int, k: int) -> np.ndarray:
    """Empty lists. Each has a spare place after the k-th, which shows whether a tie with it was left out."""
    return np.full((n_queries, 2, (k // NARROW + 1) * NARROW), np.inf)


@inline
def insert(lists: np.ndarray, query: int, distance: float, point: int, points: np.ndarray) -> None:
    """Offer a candidate. Unless it ties, no branch depends on where it goes."""
    before = before_points = fill_narrow(-1.0)
    ties = at = 0
    while at < lists.shape[2]:
        held, held_points = load_narrow(lists, (query, DISTANCE, at)), load_narrow(lists, (query, POINT, at))
        moved, moved_points = shift_up(before, held), shift_up(before_points, held_points)
        store(lists, (query, DISTANCE, at), minimum(held, maximum(moved, distance)))
        store(
            lists, (query, POINT, at), where(held < distance, held_points, where(moved < distance, point, moved_points))
        )
        ties |= held == distance
        before, before_points = held, held_points
        at += NARROW
    if ties:  # It went in ahead of its equals.
        for at in range(1, lists.shape[2]):
            if lists[query, DISTANCE, at] == distance and lists[query, POINT, at - 1] == point:
                other = np.int64(lists[query, POINT, at])
                if precedes(points, point, other):
                    break
                lists[query, POINT, at - 1], lists[query, POINT, at] = other, point
