"""Boruvka's algorithm. Edges are ordered by length and then as pairs of points, so the tree is unique."""

# To Numba, int and np.int64 are one type.
# mypy: disable-error-code="assignment"

from collections.abc import Callable

import numpy as np

from coterie._runtime import interruptibly, kernel, progress
from coterie.geometry._links import Links, new_links
from coterie.geometry._sorting import precedes


def join_components(
    points: np.ndarray, cores: np.ndarray | None, find_links: Callable[[Links], None]
) -> tuple[np.ndarray, np.ndarray]:
    """The edges of the minimum spanning tree in no order, each with its lexicographically smaller end first."""
    n_points = n_components = len(points)
    links = new_links(np.arange(n_points, dtype=np.int32), True, cores)
    lengths, edges = np.empty(n_points), np.empty((n_points, 2), np.int32)
    sizes, scratch = np.ones(n_points, np.int32), np.empty((3, n_points), np.int32)
    while n_components > 1:
        links.bounds[:n_components] = np.inf
        links.bounds[sizes[:n_components].argmax()] = -1  # The costliest to search from; the others will reach it.
        find_links(links)
        n_components = interruptibly(n_points, _merge, points, links, n_components, sizes, lengths, edges, scratch)
        if n_points > 100_000:
            progress.advance(
                "Spanning tree", n_points.bit_length() - n_components.bit_length(), n_points.bit_length() - 1
            )
    return lengths[:-1], edges[:-1]


@kernel(allocates=False)
def _merge(
    points: np.ndarray,
    links: Links,
    n_components: int,
    sizes: np.ndarray,
    edge_lengths: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
) -> int:
    """Add each component's shortest link to the tree and renumber the components. Returns how many are left."""
    tags, _, _, targets, lengths, bounds = links
    winners, parents, numbers = scratch[0], scratch[1], scratch[2]
    for component in range(n_components):
        winners[component], parents[component] = -1, component
    for point in range(len(points)):
        component = np.uint32(tags[point])
        if (targets[point] >= 0) & (lengths[point] <= bounds[component]):
            rival = np.int64(winners[component])
            if rival >= 0 and lengths[point] == lengths[rival]:
                a, b, c, d = point, np.int64(targets[point]), rival, np.int64(targets[rival])
                a, b = (a, b) if precedes(points, a, b) else (b, a)
                c, d = (c, d) if precedes(points, c, d) else (d, c)
                if not (precedes(points, b, d) if a == c else precedes(points, a, c)):
                    continue
            winners[component], bounds[component] = point, lengths[point]

    # The links form trees, but for pairs of components that chose the same edge. One of such a pair is the root.
    # Which those are is unpredictable, so every link is written down, and a root's is overwritten by the next.
    n_edges, n_left = len(points) - n_components, 0
    for component in range(n_components):
        point, joins = np.int64(winners[component]), False
        if point >= 0:
            target = np.int64(targets[point])
            other = np.uint32(tags[target])
            joins, place = parents[other] != component, np.int64(precedes(points, target, point))
            parents[component] = component + joins * (other - component)
            edge_lengths[n_edges], edges[n_edges, place], edges[n_edges, 1 - place] = lengths[point], point, target
        numbers[component], winners[n_left] = n_left, 0  # From here on, `winners` holds the new components' sizes.
        n_edges += joins
        n_left += not joins
    moved = True
    while moved:
        moved = False
        for component in range(n_components):
            above = np.uint32(parents[np.uint32(parents[np.uint32(parents[component])])])
            parents[component] = parents[above]
            moved |= parents[above] != above
    for component in range(n_components):
        parents[component] = numbers[np.uint32(parents[component])]  # From here on, the new number.
        winners[np.uint32(parents[component])] += sizes[component]
    for component in range(n_left):
        sizes[component] = winners[component]
    for point in range(len(points)):
        tags[point] = parents[np.uint32(tags[point])]
    return n_left
