"""Chain distance: link each point to a denser one, and count the chains by a validity index."""

from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from coterie._methods.scaling import frame_of
from coterie.geometry import Space

RULES = ("vote", "curvature")
_FEWEST_POINTS = 4  # with fewer, K = 2 is past the bound sqrt(n)
_EPS_SHARE = 0.1


class DecisionGraph(NamedTuple):
    """For each point: rho, sigma, and its nearest denser point (-1 for the densest)."""

    density: np.ndarray
    separation: np.ndarray
    links: np.ndarray


class ChainValidity(NamedTuple):
    """The chain validity index and its curves. The arrays share their first axis.

    Attributes
    ----------
    K : ndarray of shape (n_steps,)
        The numbers of key points: 2 to the square root of the number of distinct rows.
    c_op : ndarray of shape (n_steps,)
        For each K, the number of groups with the largest index.
    curvature : ndarray of shape (n_steps,)
        F(K), which is large where ``c_op`` bends.
    cvi : ndarray of shape (n_steps, n_steps)
        ``cvi[K - 2, c - 2]`` is the index of c groups made of K chains, and NaN where c > K.
    """

    K: np.ndarray
    c_op: np.ndarray
    curvature: np.ndarray
    cvi: np.ndarray

    def n_clusters(self, rule: str = "vote") -> int:
        """Return the most frequent ``c_op`` (``"vote"``), or the K of the largest F (``"curvature"``)."""
        if rule not in RULES:
            raise ValueError(f"rule must be one of {RULES}, got {rule!r}.")
        if not len(self.K):
            return 1
        return int(np.bincount(self.c_op).argmax() if rule == "vote" else self.K[self.curvature.argmax()])


def decision_graph(space: Space, n_neighbors: int) -> DecisionGraph:
    """Measure each point's density, and link it to the nearest denser point."""
    points = space.points
    if len(points) == 1:
        return DecisionGraph(np.ones(1), np.zeros(1), np.full(1, -1))
    distances, _ = space.neighbors(min(n_neighbors, len(points) - 1))
    density = 1 / np.maximum(distances.sum(axis=1), np.finfo(np.float64).tiny)
    separation, links = map(np.array, space.nearest_denser(density))
    densest, frame = links.argmin(), frame_of(points)
    framed = frame.enter(points)
    separation[densest] = cdist(framed[[densest]], framed).max() * frame.unit
    return DecisionGraph(density, separation, links)


def key_points(points: np.ndarray, graph: DecisionGraph, count: int) -> np.ndarray:
    """Return the ``count`` points with the largest gamma, largest first."""
    with np.errstate(over="ignore"):
        gamma = np.minimum(graph.density * graph.separation, np.finfo(np.float64).max)
    gamma[graph.links.argmin()] = np.inf  # it is the largest anyway, but for rounding
    contenders = np.flatnonzero(gamma >= np.partition(gamma, -count)[-count])
    return contenders[np.lexsort((*points[contenders].T[::-1], -gamma[contenders]))[:count]]


def follow_links(links: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return for each point the position in ``keys`` of the first key point on its way up."""
    target = links.astype(np.intp)
    target[keys] = keys
    while not np.array_equal(further := target[target], target):
        target = further
    position = np.empty(len(links), dtype=np.intp)
    position[keys] = np.arange(len(keys))
    return position[target]


def scan_validity(points: np.ndarray, graph: DecisionGraph) -> ChainValidity:
    """Compute CVI(c) for every c and K, in time and memory that grow with the largest K squared, which is n."""
    if len(points) < _FEWEST_POINTS:
        return ChainValidity(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty((0, 0)))
    n_keys = isqrt(len(points)) + 1
    keys = key_points(points, graph, n_keys)
    framed = frame_of(points).enter(points)
    spread = cdist(framed.mean(axis=0, keepdims=True), framed, "sqeuclidean").mean()
    cvi = _index(cdist(framed[keys], framed[keys]), _parents(graph.links, keys), _EPS_SHARE * np.sqrt(spread))

    c_op = np.append(1, np.nanargmax(cvi, axis=1) + 2)
    step = np.diff(c_op)
    curvature = np.diff(step) ** 2 / (1 + step[1:] ** 2) ** 1.5
    return ChainValidity(np.arange(2, n_keys), c_op[1:-1], curvature, cvi[:-1, :-1])


def _parents(links: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return for each key point the one whose chain it leaves: the first of a larger gamma on its way up."""
    next_key = follow_links(links, keys)[links[keys]]
    next_key[0] = 0
    parents = next_key.copy()
    while (lesser := np.flatnonzero(parents > np.arange(len(keys)))).size:
        parents[lesser] = next_key[parents[lesser]]
    return parents


def _index(distances: np.ndarray, parents: np.ndarray, eps: float) -> np.ndarray:
    """Add the key points one by one, keeping the extreme distances among the pairs that part at each c."""
    n_keys = len(parents)
    parting = np.zeros((n_keys, n_keys), dtype=np.intp)  # the least c that puts two key points in different groups
    shortest, longest = np.full(n_keys + 2, np.inf), np.zeros(n_keys + 2)
    cvi = np.full((n_keys - 1, n_keys - 1), np.nan)
    for key in range(1, n_keys):
        K, parts_at = key + 1, parting[key, :key]
        parts_at[:] = parting[parents[key], :key]
        parts_at[parents[key]] = K
        parting[:key, key] = parts_at
        np.minimum.at(shortest, parts_at, distances[key, :key])
        np.maximum.at(longest, parts_at, distances[key, :key])
        between = np.minimum.accumulate(shortest[2 : K + 1])
        inside = np.maximum.accumulate(longest[K + 1 : 2 : -1])[::-1]
        cvi[K - 2, : K - 1] = between / (inside + eps)
    return cvi


def chain_coordinates(key_rows: np.ndarray, first: int) -> np.ndarray:
    """Return the classical scaling of the chain distance in two dimensions, with key point ``first`` at 0."""
    offsets = key_rows - key_rows[first]
    axes = np.linalg.svd(offsets, full_matrices=False)[2][:2]
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]  # LAPACK's signs are arbitrary
    return np.pad(offsets @ axes.T, ((0, 0), (0, 2 - len(axes))))
