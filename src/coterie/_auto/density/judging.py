"""The evidence that two neighbouring groups of patches are two clusters. 1 is just enough."""

from dataclasses import dataclass
from math import log, sqrt

from coterie._auto.density import calibration as fitted
from coterie._auto.density.contacts import Contacts
from coterie._auto.density.groups import Groups

NESTED = 2.0  # Two like Gaussians no farther apart than this, in standard deviations, have a single peak.
TILE_SEPARATION = 3.5  # How far apart the patches of an evenly filled shape lie.
SCATTER_SPACING = 1.0  # Scattered rows lie farther apart than their neighbour's by this much, on a log scale,
SCATTER_SHARE = 0.06  # and weigh less than this share of it, times that figure squared.


@dataclass(eq=False)
class Border:
    """All the contacts between two groups. The strongest gives the fields from `ends` on."""

    flux: float
    crossing: float
    saddles: float  # Each contact's saddle, times its flux.
    dips: float  # Each contact's dip beyond chance, times the square root of its flux.
    ends: tuple[int, int]
    strongest: float
    expected_crossing: float
    oddness: float  # How unlike two tiles of one shape the ends are.

    @property
    def dip(self) -> float:
        return self.dips / sqrt(self.flux)

    def absorb(self, other: Border) -> None:
        self.flux += other.flux
        self.crossing += other.crossing
        self.saddles += other.saddles
        self.dips += other.dips
        if other.strongest > self.strongest:
            self.ends, self.strongest = other.ends, other.strongest
            self.expected_crossing, self.oddness = other.expected_crossing, other.oddness


Borders = dict[int, dict[int, Border]]


def measure_borders(groups: Groups, contacts: Contacts) -> Borders:
    totals: dict[tuple[int, int], tuple[float, float, float, tuple[int, int]]] = {}
    owners = groups.owners.tolist()
    for (first, second), flux, crossing, saddle in zip(*(part.tolist() for part in contacts[:4]), strict=True):
        a, b = sorted((owners[first], owners[second]))
        if a != b:
            before = totals.get((a, b), (0.0, 0.0, 0.0, (first, second)))
            totals[a, b] = before[0] + flux, before[1] + crossing, before[2] + flux * saddle, before[3]
    borders: Borders = {}
    for (a, b), (flux, crossing, saddles, ends) in totals.items():
        dip, separation = groups.valley(a, b)
        step = min(abs(groups.log_peak(a) - groups.log_peak(b)) * 2 / max(groups.n_columns, 2), 2)
        oddness = fitted.PER_SEPARATION * log(min(separation, 8) / TILE_SEPARATION) + fitted.PER_DENSITY_STEP * step
        cross_section = (min(groups.masses[a], groups.masses[b]) + 1) ** (1 - 1 / contacts.dimension)
        dips = (dip - fitted.CHANCE_DIP) * sqrt(flux)
        border = Border(flux, crossing, saddles, dips, ends, flux, cross_section, oddness)
        borders.setdefault(a, {})[b] = borders.setdefault(b, {})[a] = border
    return borders


class Judge:
    """Two tests: a dip where the groups meet, and a fall from both their peaks to the saddle between them.

    Both ask for more inside a deep gap (`enclosing_fall`), where lumps are more likely flaws of one shape.
    """

    def __init__(self, groups: Groups, borders: Borders, contacts: Contacts, enclosing_fall: float) -> None:
        self._groups = groups
        self._dimension = max(contacts.dimension, 2)
        self._least_fall = fitted.LEAST_FALL + fitted.FALL_PER_ENCLOSING * enclosing_fall
        masses = [groups.masses[group] for group in borders]
        closest = [max(own.values(), key=lambda border: border.flux) for own in borders.values()]
        usual_dip = sum(min(border.dip, 4) * mass for border, mass in zip(closest, masses, strict=True)) / sum(masses)
        effective_count = sum(masses) ** 2 / sum(mass**2 for mass in masses)
        self._bar = (
            fitted.VALLEY_BAR
            - fitted.PER_OTHER_VALLEYS * usual_dip
            + fitted.PER_FLATNESS * contacts.flatness
            + fitted.PER_ENCLOSING_GAP * log(max(effective_count / 1.5, 1)) * log(max(enclosing_fall, 1))
        )

    def evidence(self, a: int, b: int, border: Border) -> float:
        groups = self._groups
        sparse, dense = (a, b) if groups.heights[a] < groups.heights[b] else (b, a)
        fall = groups.heights[sparse] - border.saddles / border.flux
        if border.crossing > 2 * border.expected_crossing and groups.separation(a, b) < NESTED:
            fall = 0  # One lies inside the other, so the mean saddle is their common rim and no valley.
        rows = min(groups.masses[a], groups.masses[b])
        evidence = max(fall - self._least_fall, 0) * sqrt(rows) / fitted.FALL_BAR
        spacing = (groups.heights[dense] - groups.heights[sparse]) / self._dimension
        if spacing > SCATTER_SPACING and groups.masses[sparse] < SCATTER_SHARE * spacing**2 * groups.masses[dense]:
            return evidence  # Next to a dense group, even scatter shows a dip.
        return max(evidence, self._dip_evidence(a, b, border))

    def _dip_evidence(self, a: int, b: int, border: Border) -> float:
        groups = self._groups
        dip, links = max(fitted.CHANCE_DIP + border.dip, 0), groups.parts[a] + groups.parts[b] - 1
        if links > 1 and groups.is_convex(a) and groups.is_convex(b):
            whole, separation = groups.valley(a, b)
            dip = max(dip, whole * (separation > NESTED))
        crossing = log((border.crossing + 2) / border.expected_crossing)
        bar = self._bar + fitted.PER_LINK_TRIED * log(links) + fitted.PER_CROSSING * crossing - border.oddness
        return dip / max(bar, fitted.LOWEST_BAR)
