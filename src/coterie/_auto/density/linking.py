"""Joining the patches of a piece, densest border first, except across a valley."""

import heapq
import itertools
from math import sqrt

import numpy as np

from coterie._auto.density.contacts import Contacts
from coterie._auto.density.groups import Groups
from coterie._auto.density.judging import NESTED, Border, Borders, Judge, measure_borders
from coterie._auto.density.patches import Patches


def link_patches(
    patches: Patches, weights: np.ndarray, contacts: Contacts, enclosing_fall: float
) -> tuple[np.ndarray, np.ndarray]:
    """A spanning tree over the patches, and the evidence for a valley at each link; 1 is just enough for a cut."""
    groups = Groups(patches, weights, contacts.heights)
    links = _join_nested(groups, contacts)
    evidence = [0.0] * len(links)
    borders = measure_borders(groups, contacts)
    if not borders:
        return np.array(links), np.array(evidence)
    judge = Judge(groups, borders, contacts, enclosing_fall)
    queue: list[tuple[float, int, int, int]] = []
    turns, latest = itertools.count(), dict[Border, int]()

    def enqueue(a: int, b: int, priority: float | None = None) -> None:
        """Untested borders come first, the densest ahead. Valleys wait behind them, the weakest ahead."""
        border = borders[a][b]
        latest[border] = next(turns)
        density = border.flux / sqrt(min(groups.masses[a], groups.masses[b]) + 1)
        heapq.heappush(queue, (priority or -density, latest[border], a, b))

    for pair in [(a, b) for a in borders for b in borders[a] if a < b]:
        enqueue(*pair)
    while queue:
        priority, turn, a, b = heapq.heappop(queue)
        if b not in borders.get(a, ()) or latest[borders[a][b]] != turn:
            continue
        if priority < 0 and (priority := judge.evidence(a, b, borders[a][b])) > 1:
            enqueue(a, b, priority)
            continue
        links.append(borders[a][b].ends)
        evidence.append(priority)
        groups.join(a, b)
        _join_borders(borders, a, b)
        for other in borders[a]:
            enqueue(a, other)
    return np.array(links), np.array(evidence)


def _join_nested(groups: Groups, contacts: Contacts) -> list[tuple[int, int]]:
    """Join the patches that are the core and the fringe of one peak."""
    links = []
    for first, second in contacts.pairs[np.argsort(-contacts.flux, kind="stable")].tolist():
        a, b = groups.owners[first], groups.owners[second]
        if a != b and groups.separation(a, b) <= NESTED:
            groups.join(a, b)
            groups.parts[a] = 1
            links.append((first, second))
    return links


def _join_borders(borders: Borders, a: int, b: int) -> None:
    for other, border in borders.pop(b).items():
        del borders[other][b]
        if other in borders[a]:
            borders[a][other].absorb(border)
        elif other != a:
            borders[a][other] = borders[other][a] = border
