"""The test of whether two groups are distinct: does the graph narrow between them?

Sweep from the far end of one group to the far end of the other, and add up the links that cross the front. In one
convex cloud, of any shape or dimension, that width rises and then falls. Between two clouds it dips.
"""

import numpy as np

from coterie._auto.communities.graph import Graph
from coterie._runtime import kernel, map_chunks
from coterie.geometry._sorting import members

# The dip is the logarithm of the body's width over the neck's. In structureless data of dimension d, it has a bias of
# _DODGING / d, as borders seek out chance holes, and a scatter of (_NOISE + _CLUMPING / d) / sqrt(points across), as
# neighbour lists overlap. The three were set on generated normal, uniform, log-normal and stretched data.
_DODGING = 1.5
_NOISE = 0.4
_CLUMPING = 2.0
_DENSITY_NOISE = 0.25  # The scatter of a log density that is estimated from some 20 neighbours.
_TWO_STEPS = 1.4  # Just under the diagonal of a square.
_SMOOTHING_STEPS = 10
_BAND = 3  # The sweep covers this many times the smaller group's points, so a giant costs no more than its neighbour.


def local_scales(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's mean log distance to its neighbours, and one over the dimension around it (Levina and Bickel)."""
    log_radii, flatness = np.empty(len(distances)), np.empty(len(distances))
    for start in range(0, len(distances), 8192):
        block = distances[start : start + 8192]
        known = (block > 0) & (block < np.inf)
        logs, counts = np.log(np.where(known, block, 1)), known.sum(axis=1)
        means = log_radii[start : start + 8192] = logs.sum(axis=1) / np.maximum(counts, 1)
        excess = np.max(logs - means[:, None], axis=1, where=known, initial=0)
        flatness[start : start + 8192] = np.minimum(excess * counts / np.maximum(counts - 1, 1), 1)
    return log_radii, flatness


def single_steps(distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """On a lattice, such as the answers to a survey, the neighbours one step away, and -1 for the others."""
    nearest = distances[:, 0]
    if len(np.unique(nearest.astype(np.float32))) > len(nearest) / 4:
        return indices[:, :0]
    limit = _TWO_STEPS * nearest.min()
    return np.where((distances < limit) & (distances[:, -1:] >= limit), indices, -1)


class Necks:
    """Measures dips in units of their chance scatter, so that evidence under 1 is none."""

    def __init__(self, graph: Graph, distances: np.ndarray, steps: np.ndarray, n_jobs: int | None) -> None:
        self.graph, self.steps, self.n_jobs = graph, steps, n_jobs
        self.log_radii, self.flatness = local_scales(distances)
        self._known: dict[tuple[int, ...], float] = {}

    def evidence(self, labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The evidence for each pair of linked groups. Between calls, groups may only be joined or parted again."""
        nodes, borders = members(labels, labels.max() + 1)

        def measure(start: int, stop: int) -> list[float]:
            places = np.full(len(labels), -1, np.int32)
            found = []
            for pair in pairs[start:stop]:
                small, large = sorted((nodes[borders[group] : borders[group + 1]] for group in pair), key=len)
                key = small[0], len(small), large[0], len(large)
                if key not in self._known:
                    self._known[key] = self._measure(small, large, labels, places)
                found.append(self._known[key])
            return found

        chunks = map_chunks(measure, len(pairs), self.n_jobs, max(len(pairs) // 32, 20_000 // len(labels), 1))
        return np.array([value for chunk in chunks for value in chunk])

    def _measure(self, small: np.ndarray, large: np.ndarray, labels: np.ndarray, places: np.ndarray) -> float:
        # Each yes-or-no column narrows a lattice. But if most of a group is one step from the other, it is all border.
        steps = self.steps[small]
        if ((steps >= 0) & (labels[steps] == labels[large[0]])).any(axis=1).mean() > 0.5:
            return 0.0
        nodes, pair, depths = self._cut_out(small, large, labels, places)
        _sink(pair, len(small), depths, np.empty(len(nodes), np.int32))
        _smooth(pair, depths)
        order = np.argsort(depths[:-1], kind="stable")
        ranks = np.full(len(depths), len(nodes), np.int32)
        ranks[order] = np.arange(len(nodes))
        changes = np.empty(len(nodes))
        _width_changes(pair, ranks, changes)
        widths = changes.cumsum()

        slack = min(len(small), len(large)) // 4  # The neck need not lie exactly on the border.
        first = len(small) - 1 - slack
        neck = first + widths[first : len(small) + slack].argmin()
        body = min(widths[: neck + 1].argmax(), neck + widths[neck:].argmax(), key=widths.__getitem__)
        if widths[body] <= 0:
            return 0.0
        flatness = self.flatness[nodes].mean()
        at_neck, at_body = (
            self.log_radii[nodes[order[max(at - slack, 0) : at + slack + 1]]].mean() for at in (neck, body)
        )
        # Where heavy tails meet, the graph narrows but the density rises. Radii say little beyond ten dimensions.
        crowding = max((at_body - at_neck) / max(flatness, 0.1) - _DENSITY_NOISE, 0)
        dip = np.log(widths[body] / max(widths[neck], 1e-9 * widths[body])) - crowding - _DODGING * flatness
        return float(dip / (_NOISE + _CLUMPING * flatness) * np.sqrt(widths[body] / pair.volumes.mean()))

    def _cut_out(
        self, small: np.ndarray, large: np.ndarray, labels: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, Graph, np.ndarray]:
        """The points of the sweep, their links and their depths. One last node stands for the rest of `large`."""
        nodes = np.empty(len(small) + min(len(large), _BAND * len(small)), np.int32)
        nodes[: len(small)] = small
        depths = np.zeros(len(nodes) + 1, np.float32)
        n = _spread(self.graph, labels, labels[large[0]], len(small), nodes, depths, places)
        nodes, depths[n] = nodes[:n], depths[n - 1] + 1
        size = (self.graph.starts[nodes + 1] - self.graph.starts[nodes]).sum()
        pair = Graph(np.zeros(n + 1, np.int64), np.empty(size, np.int32), np.empty(size, np.float32), np.zeros(n))
        _extract(self.graph, labels, labels[large[0]], nodes, places, pair)
        places[nodes] = -1
        return nodes, pair, depths[: n + 1]


@kernel(allocates=False)
def _spread(
    graph: Graph, labels: np.ndarray, large: int, n: int, nodes: np.ndarray, depths: np.ndarray, places: np.ndarray
) -> int:
    """Add the large group's points to the first `n` nodes, breadth first, with their depths. Return the count."""
    count, place = n, 0
    while place < count:
        node = nodes[place]
        places[node] = place
        for other in graph.targets[graph.starts[node] : graph.starts[node + 1]]:
            if count < len(nodes) and labels[other] == large and places[other] < 0:
                nodes[count], depths[count], places[other] = other, depths[place] + 1, count
                count += 1
        place += 1
    return count


@kernel(allocates=False)
def _extract(graph: Graph, labels: np.ndarray, large: int, nodes: np.ndarray, places: np.ndarray, pair: Graph) -> None:
    used = 0
    for place in range(len(nodes)):
        for link in range(graph.starts[nodes[place]], graph.starts[nodes[place] + 1]):
            other = graph.targets[link]
            if places[other] >= 0 or labels[other] == large:
                pair.targets[used] = places[other] if places[other] >= 0 else len(nodes)
                pair.strengths[used] = graph.strengths[link]
                pair.volumes[place] += graph.strengths[link]
                used += 1
        pair.starts[place + 1] = used


@kernel(allocates=False)
def _sink(pair: Graph, n: int, depths: np.ndarray, queue: np.ndarray) -> None:
    """Give the first `n` nodes their depths, which are negative: their steps from the other nodes."""
    count = len(queue) - n
    for turn in range(count):
        queue[turn] = n + turn
    turn = 0
    while turn < count:
        node = queue[turn]
        for other in pair.targets[pair.starts[node] : pair.starts[node + 1]]:
            if other < n and depths[other] == 0:
                depths[other], queue[count] = min(depths[node], 0) - 1, other
                count += 1
        turn += 1
    for node in range(n):
        if depths[node] == 0:
            depths[node] = depths[queue[count - 1]]


@kernel(allocates=False, reorder_sums=True)
def _smooth(pair: Graph, depths: np.ndarray) -> None:
    """Average the depths over the links, so that the front of the sweep is about as smooth as the border."""
    starts, targets, strengths, volumes = pair
    for _ in range(_SMOOTHING_STEPS):
        for node in range(len(volumes)):
            total = np.float32(0)
            for link in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                total += strengths[link] * depths[np.uint32(targets[link])]
            if volumes[node] > 0:
                depths[node] = total / volumes[node]


@kernel(allocates=False)
def _width_changes(pair: Graph, ranks: np.ndarray, changes: np.ndarray) -> None:
    for node in range(len(changes)):
        change = 0.0
        for link in range(pair.starts[node], pair.starts[node + 1]):
            ahead = ranks[np.uint32(pair.targets[link])] > ranks[node]
            change += pair.strengths[link] if ahead else -pair.strengths[link]
        changes[ranks[node]] = change
