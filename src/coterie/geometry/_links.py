"""Each point's shortest link to an outsider, the search behind both the spanning tree and the nearest denser point.

Every point has a tag. A point's outsiders have a lower tag or, if links go `both_ways`, any other tag. With components
as tags, that is a round of Boruvka's algorithm; with ranks by density, it finds the nearest denser point.
"""

# To Numba, int and np.int64 are one type.
# mypy: disable-error-code="assignment"

from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, kernel
from coterie.geometry._lanes import WIDE, fill, first_lanes, largest, load, lowest_bit, smallest, store, where
from coterie.geometry._neighbors import Neighbors
from coterie.geometry._scale import squared_limit
from coterie.geometry._sorting import precedes
from coterie.geometry._splitting import CHILD, HIGH, LOW, START, STOP
from coterie.geometry._ties import TIE_ZONE, corner_precedes
from coterie.geometry._tree import Tree, children, squared_distances, squared_gaps

UNKNOWN, NOT_LISTED = -1, -2  # Targets of points without a link. The second says that no neighbour is an outsider.


class Links(NamedTuple):
    tags: np.ndarray  # Padded so that lanes can overrun.
    both_ways: bool
    cores: np.ndarray  # A link is no shorter than this at either end. Empty for plain distances.
    targets: np.ndarray
    lengths: np.ndarray  # Exact where there is a target, and a lower bound elsewhere.
    # For each tag, the length of some link from it: longer ones are not sought. Threads race to lower these, which is
    # harmless, since any value that they write is valid. A negative bound leaves the tag out.
    bounds: np.ndarray


def new_links(tags: np.ndarray, both_ways: bool, cores: np.ndarray | None = None) -> Links:
    count = len(tags)
    padded = np.zeros(count + WIDE, np.int32)
    padded[:count] = tags
    cores = np.empty(0) if cores is None else np.require(cores, requirements=["C", "A", "W"])
    return Links(padded, both_ways, cores, np.full(count, UNKNOWN, np.int32), np.zeros(count), np.full(count, np.inf))


@inline
def is_outsider(tag: int, other: int, both_ways: bool) -> bool:
    return (other < tag) | (both_ways & (other > tag))


@inline
def link_length(cores: np.ndarray, point: int, other: int, distance: float) -> float:
    if len(cores):
        core = cores[point] if cores[point] > cores[other] else cores[other]
        return core if core > distance else distance
    return distance


@kernel(allocates=False)
def link_to_neighbors(points: np.ndarray, neighbors: Neighbors, links: Links, start: int, stop: int) -> None:
    """Keep the links that still lead to outsiders, and settle what else the lists of neighbours can."""
    distances, indices, complete = neighbors
    tags, both_ways, cores, targets, lengths, bounds = links
    k = indices.shape[1]
    for point in range(np.uint64(start), np.uint64(stop)):
        target = np.int64(targets[point])
        if target == NOT_LISTED:
            continue
        tag, length = np.uint32(tags[point]), lengths[point]
        if target == UNKNOWN or not is_outsider(tag, np.uint32(tags[target]), both_ways):
            target, length = NOT_LISTED, np.inf
            for at in range(k):
                other = np.uint32(indices[point, at])
                if is_outsider(tag, np.uint32(tags[other]), both_ways):
                    offer = link_length(cores, point, other, distances[point, at])
                    if offer < length or (offer == length and precedes(points, np.int64(other), target)):
                        target, length = np.int64(other), offer
                    if not len(cores) or distances[point, at] > length:
                        break
            if target >= 0 and not len(cores):
                lengths[point] = length
            else:
                horizon = link_length(cores, point, np.uint32(point), distances[point, k - 1])
                if length < distances[point, k - 1] or (length == distances[point, k - 1] and complete[point]):
                    lengths[point] = length
                else:
                    target = UNKNOWN if target >= 0 else NOT_LISTED
                    if horizon > lengths[point]:
                        lengths[point] = horizon
            targets[point] = target
        bounds[tag] = length if length < bounds[tag] else bounds[tag]


@kernel(allocates=False)
def tag_nodes(nodes: np.ndarray, tags: np.ndarray, ranges: np.ndarray) -> None:
    """The lowest and highest tag in each node."""
    for back in range(len(nodes)):
        node = len(nodes) - 1 - back
        left, start = nodes[node, CHILD], nodes[node, START]
        if left:
            low, high = ranges[left + 1, LOW], ranges[left + 1, HIGH]
            ranges[node, LOW] = ranges[left, LOW] if ranges[left, LOW] < low else low
            ranges[node, HIGH] = ranges[left, HIGH] if ranges[left, HIGH] > high else high
        else:
            held = where(first_lanes(np.int64(nodes[node, STOP] - start)), load(tags, start), tags[start])
            ranges[node, LOW], ranges[node, HIGH] = smallest(held), largest(held)


@kernel(allocates=False)
def link_in_tree(
    tree: Tree, ranges: np.ndarray, borders: np.ndarray, links: Links, scratch: np.ndarray, stack: np.ndarray
) -> None:
    """Search for the points in these leaves that have no link, but might have one within their tag's bound."""
    points, columns, nodes, boxes, _, scale, _ = tree
    tags, both_ways, cores, targets, lengths, bounds = links
    limits, squares, reaches, best, chosen = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    floors = scratch[5]
    unit, upward = 1 / scale, -np.int64(both_ways)
    for leaf in range(len(borders) - 1):
        first, active = borders[leaf], 0
        for lane in range(borders[leaf + 1] - first):
            point = np.uint64(first + lane)
            reach = bounds[np.uint32(tags[point])]
            active |= np.int64((targets[point] < 0) & (lengths[point] <= reach)) << lane
            reaches[lane], limits[lane], floors[lane] = reach, squared_limit(reach, scale), lengths[point]
        if not active:
            continue
        store(best, 0, fill(np.inf))
        own_tags = load(tags, first)
        stack[0], height = 0, 1
        while height:
            height -= 1
            node = np.uint64(stack[height])
            near = active & ((own_tags > ranges[node, LOW]) | (upward & (own_tags < ranges[node, HIGH])))
            if not near:
                continue
            gaps = squared_gaps(boxes, node, columns, first)
            near &= gaps <= load(limits, 0)
            tied = unchecked = near & ((gaps > load(limits, 0) * TIE_ZONE) | (load(reaches, 0) <= load(floors, 0)))
            store(squares, 0, gaps)
            while unchecked:
                lane = lowest_bit(unchecked)
                unchecked &= unchecked - 1
                beaten = np.sqrt(squares[lane]) * unit >= best[lane] or floors[lane] >= best[lane]
                if beaten and not corner_precedes(boxes, node, columns, np.int64(chosen[lane])):
                    near ^= 1 << lane
            if near and nodes[node, CHILD]:
                query = first + lowest_bit(near)
                stack[height + 1], stack[height] = children(nodes, boxes, node, columns, query, tied & near & -near)
                height += 2
                continue
            start = np.int64(nodes[node, START])
            while near:
                lane = lowest_bit(near)
                near &= near - 1
                tag, leaf_tags = tags[first + lane], load(tags, start)
                lane_squares = squared_distances(columns, start, columns, first + lane)
                hits = (lane_squares <= limits[lane]) & ((leaf_tags < tag) | (upward & (leaf_tags > tag)))
                hits &= first_lanes(nodes[node, STOP] - start)
                if not hits:
                    continue
                store(squares, 0, lane_squares)
                length, target = best[lane], np.int64(chosen[lane])
                while hits:
                    other = start + lowest_bit(hits)
                    hits &= hits - 1
                    offer = link_length(
                        cores, np.uint64(first + lane), np.uint32(other), np.sqrt(squares[other - start]) * unit
                    )
                    if offer < length or (offer == length and precedes(points, other, target)):
                        length, target = offer, other
                best[lane], chosen[lane] = length, target
                if length < reaches[lane]:
                    kin = own_tags == tag
                    store(reaches, 0, where(kin, length, load(reaches, 0)))
                    store(limits, 0, where(kin, squared_limit(length, scale), load(limits, 0)))
                    if length < bounds[tag]:
                        bounds[tag] = length
        while active:
            lane = lowest_bit(active)
            active &= active - 1
            if best[lane] <= reaches[lane] and best[lane] < np.inf:
                targets[first + lane] = chosen[lane]
            if reaches[lane] > lengths[first + lane]:
                lengths[first + lane] = reaches[lane]
