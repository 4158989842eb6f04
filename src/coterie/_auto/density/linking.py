"""Joining the patches of a piece, densest border first, except across a valley."""

import heapq
import itertools
from dataclasses import dataclass
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from coterie._auto.density import calibration as fitted
from coterie._auto.density.groups import Groups
from coterie._auto.density.patches import Patches, neighboring_pairs
from coterie._auto.forest import components
from coterie.geometry import nearest_neighbors, spanning_tree

N_NEIGHBORS = 10
NESTED = 2.0  # Two like Gaussians no farther apart than this, in standard deviations, have a single peak.
TILE_SEPARATION = 3.5  # How far apart the patches of an evenly filled shape lie.
CHANCE_DIP = 1.2  # The usual depth of the deepest dip between such patches.
LOWEST_BAR = 1.3


class Surroundings(NamedTuple):
    """What the spanning tree saw of a piece."""

    evenness: float
    enclosing_gap: float  # The evidence of the weakest gap that parts it from another piece, or 0.


class Contacts(NamedTuple):
    """The neighbouring patches of a piece."""

    pairs: np.ndarray
    flux: np.ndarray  # The rows that a pair shares, with more weight where they are dense.
    crossing: np.ndarray  # The mutual near neighbours that it parts.
    dimension: float


@dataclass(eq=False)
class _Border:
    """All the contacts between two groups. The strongest gives the fields from `ends` on."""

    flux: float
    crossing: float
    dips: float  # Each contact's dip beyond chance, weighted by the square root of its flux.
    ends: tuple[int, int]
    strongest: float
    expected_crossing: float
    oddness: float  # How unlike two tiles of one shape the ends are.
    turn: int = -1  # Its latest entry in the queue.

    def absorb(self, other: "_Border") -> None:
        self.flux, self.crossing, self.dips = (
            self.flux + other.flux,
            self.crossing + other.crossing,
            self.dips + other.dips,
        )
        if other.strongest > self.strongest:
            self.ends, self.strongest = other.ends, other.strongest
            self.expected_crossing, self.oddness = other.expected_crossing, other.oddness


def find_contacts(patches: Patches, columns: np.ndarray, weights: np.ndarray) -> Contacts:
    count, (best, second) = len(patches.gaussians.masses), patches.leaders
    pairs = neighboring_pairs(patches.leaders, count, 0.0)
    if components(pairs, count).any():
        pairs = np.unique(np.concatenate((pairs, np.sort(spanning_tree(patches.gaussians.means, n_jobs=1)[1]))), axis=0)
    shares = np.zeros(len(weights))
    np.maximum.at(shares, patches.members.rows, patches.members.shares)
    shared = weights * shares * (1 - shares) * np.exp((patches.log_totals - patches.log_totals.max()) / 2)
    flux = np.bincount(best * count + second, shared, count**2)

    distances, indices = nearest_neighbors(columns.T, min(N_NEIGHBORS, len(weights) - 1), n_jobs=1)
    mutual = distances <= distances[:, -1][indices] * (1 + 1e-9)
    crossing = np.bincount((best[:, None] * count + best[indices])[mutual], minlength=count**2)
    growth = np.log((distances[:, -1] + 1e-12) / (distances[:, 0] + 1e-12)).mean() / sum(
        1 / k for k in range(1, N_NEIGHBORS)
    )
    there, back = pairs @ (count, 1), pairs @ (1, count)
    return Contacts(
        pairs, flux[there] + flux[back] + 1e-12, (crossing[there] + crossing[back]) / 2, 1 / min(growth + 1e-9, 1)
    )


def link_patches(
    patches: Patches, weights: np.ndarray, contacts: Contacts, around: Surroundings
) -> tuple[np.ndarray, np.ndarray]:
    """A spanning tree over the patches, and the evidence for a valley at each link; 1 is just enough for a cut."""
    groups = Groups(patches, weights)
    links = _join_nested(groups, contacts)
    evidence = [0.0] * len(links)
    borders = _first_borders(groups, contacts, len(patches.members.columns))
    if not borders:
        return np.array(links), np.array(evidence)
    bar = _bar_of_piece(groups, borders, around) + fitted.PER_FLATNESS * _flatness(patches, weights)
    sizes = dict.fromkeys(borders, 1)
    queue: list[tuple[float, int, int, int]] = []
    turns = itertools.count()

    def enqueue(a: int, b: int, priority: float | None = None) -> None:
        """Untested borders come first, the densest ahead. Valleys wait behind them, the weakest ahead."""
        border = borders[a][b]
        border.turn = next(turns)
        density = border.flux / sqrt(min(groups.masses[a], groups.masses[b]) + 1)
        heapq.heappush(queue, (priority or -density, border.turn, a, b))

    def test(a: int, b: int) -> float:
        border = borders[a][b]
        dip = max(CHANCE_DIP + border.dips / sqrt(border.flux), 0)
        if sizes[a] + sizes[b] > 2 and groups.is_convex(a) and groups.is_convex(b):
            whole, separation = groups.valley(a, b)
            dip = max(dip, whole * (separation > NESTED))
        own_bar = (
            bar
            + fitted.PER_LINK_TRIED * log(sizes[a] + sizes[b] - 1)
            + fitted.PER_CROSSING * log((border.crossing + 2) / border.expected_crossing)
            - border.oddness
            + fitted.PER_SHARE * log(weights.sum() / 2 / (min(groups.masses[a], groups.masses[b]) + 1))
        )
        return dip * (1 + fitted.PER_EVENNESS * around.evenness) / max(own_bar, LOWEST_BAR)

    for a, b in [(a, b) for a in borders for b in borders[a] if a < b]:
        enqueue(a, b)
    while queue:
        priority, turn, a, b = heapq.heappop(queue)
        if b not in borders.get(a, ()) or borders[a][b].turn != turn:
            continue
        if priority < 0 and (priority := test(a, b)) > 1:
            enqueue(a, b, priority)
            continue
        links.append(borders[a][b].ends)
        evidence.append(priority)
        groups.join(a, b)
        sizes[a] += sizes[b]
        _join_borders(borders, a, b)
        for other in borders[a]:
            enqueue(a, other)
    return np.array(links), np.array(evidence)


def _flatness(patches, weights):
    g, m = patches.gaussians, patches.members
    axes = np.linalg.eigh(g.covariances)[1][..., -1]
    k = np.repeat(np.arange(len(axes)), np.diff(m.starts))
    w = m.shares * weights[m.rows]
    u = ((m.columns.T - g.means[k]) * axes[k]).sum(1) ** 2
    K = len(axes)
    ku = np.bincount(k, w * u * u, K) * np.bincount(k, w, K) / (np.bincount(k, w * u, K) ** 2 + 1e-200)
    return float((3 - np.minimum(ku, 3)) @ g.masses / g.masses.sum())


def _join_nested(groups: Groups, contacts: Contacts) -> list[tuple[int, int]]:
    """Join the patches that are the core and the fringe of one peak."""
    links = []
    for first, second in contacts.pairs[np.argsort(-contacts.flux, kind="stable")].tolist():
        a, b = groups.owners[first], groups.owners[second]
        if a != b and groups.separation(a, b) <= NESTED:
            groups.join(a, b)
            links.append((first, second))
    return links


def _first_borders(groups: Groups, contacts: Contacts, n_columns: int) -> dict[int, dict[int, _Border]]:
    totals: dict[tuple[int, int], tuple[float, float, tuple[int, int]]] = {}
    owners = groups.owners.tolist()
    for (first, second), flux, crossing in zip(*(part.tolist() for part in contacts[:3]), strict=True):
        a, b = sorted((owners[first], owners[second]))
        if a != b:
            before = totals.get((a, b), (0.0, 0.0, (first, second)))
            totals[a, b] = before[0] + flux, before[1] + crossing, before[2]
    borders: dict[int, dict[int, _Border]] = {}
    for (a, b), (flux, crossing, ends) in totals.items():
        dip, separation = groups.valley(a, b)
        step = min(abs(groups.log_peak(a) - groups.log_peak(b)) * 2 / max(n_columns, 2), 2)
        oddness = fitted.PER_SEPARATION * log(min(separation, 8) / TILE_SEPARATION) + fitted.PER_DENSITY_STEP * step
        cross_section = (min(groups.masses[a], groups.masses[b]) + 1) ** (1 - 1 / contacts.dimension)
        border = _Border(flux, crossing, (dip - CHANCE_DIP) * sqrt(flux), ends, flux, cross_section, oddness)
        borders.setdefault(a, {})[b] = borders.setdefault(b, {})[a] = border
    return borders


def _bar_of_piece(groups: Groups, borders: dict[int, dict[int, _Border]], around: Surroundings) -> float:
    closest = [max(own.values(), key=lambda border: border.flux) for own in borders.values()]
    masses = [groups.masses[group] for group in borders]
    dips = [min(border.dips / sqrt(border.flux), 4) for border in closest]
    usual_dip = sum(dip * mass for dip, mass in zip(dips, masses, strict=True)) / sum(masses)
    lumpy = log(len(borders) / 2) * log(max(around.enclosing_gap, 1))
    return fitted.VALLEY_BAR - fitted.PER_OTHER_VALLEYS * usual_dip + fitted.PER_ENCLOSING_GAP * lumpy


def _join_borders(borders: dict[int, dict[int, _Border]], a: int, b: int) -> None:
    for other, border in borders.pop(b).items():
        del borders[other][b]
        if other in borders[a]:
            borders[a][other].absorb(border)
        elif other != a:
            borders[a][other] = borders[other][a] = border
