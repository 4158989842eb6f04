"""Why one row is where it is, and why two clusters are apart."""

from typing import Any, NamedTuple

import numpy as np

from . import _words as words
from ._columns import group_quantiles
from ._data import Clustering
from ._facts import Neighbors, Rule, Value, plain
from ._nearness import distances_from, smallest
from ._rule import find_rule
from ._terminal import aligned, rule_lines, wrap
from ._traits import score_columns

N_NEIGHBORS = 10
MAX_COLUMNS = 8
WIDTH = 80


class Cell(NamedTuple):
    """A row's value, the medians of its cluster and of the rival, and the cluster whose values it is more like."""

    column: str
    value: Value
    own: Value
    rival: Value
    like: int | None


class RowReason(NamedTuple):
    """Why a row is in its `cluster`, which is -1 for a row in none and None for a skipped row.

    `neighbors` are the nearest rows. `rival` is the nearest other cluster, and `rival_ratio` the distance to its
    nearest row over that to the nearest row of the row's own cluster. `cells` has the columns that best tell the two
    clusters apart.
    """

    row: int
    cluster: int | None
    outlier_score: float | None
    neighbors: list[int]
    neighbor_clusters: list[int]
    rival: int | None
    rival_ratio: float | None
    cells: list[Cell]

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for `json.dumps`."""
        return plain(self)

    def __repr__(self) -> str:
        if self.cluster is None:
            return f"Row {self.row} was skipped, because it has too few measurements."
        place = f"cluster {self.cluster}" if self.cluster >= 0 else "no cluster"
        score = "" if self.outlier_score is None else f" (outlier score {self.outlier_score:.2f})"
        lines = [f"Row {self.row} is in {place}{score}."]
        if self.neighbors:
            alike = f"{self.neighbor_clusters.count(self.cluster)} of its {len(self.neighbors)} nearest rows"
            lines += wrap(f"So are {alike} (nearest: {words.rows(self.neighbors[:3])}).", WIDTH)
        if self.rival is not None:
            ratio = "" if self.rival_ratio is None else f", {words.number(self.rival_ratio, 3)} times as far as its own"
            lines.append(f"The nearest {'other ' * (self.cluster >= 0)}cluster is {self.rival}{ratio}.")
        return "\n".join([*lines, *self._table()])

    def _table(self) -> list[str]:
        if not self.cells:
            return []
        table = [["", "this row", f"cluster {self.cluster}", f"cluster {self.rival}", "more like"]]
        for cell in self.cells:
            values = [words.rounded(value, words.spread(cell[1:4])) for value in cell[1:4]]
            table.append([words.name(cell.column), *values, "either" if cell.like is None else str(cell.like)])
        own, rival = self.cluster != -1, self.rival is not None
        shown = (True, True, own, rival, own and rival)
        return ["", *aligned([[cell for cell, show in zip(row, shown, strict=True) if show] for row in table], "<>>>>")]


class Difference(NamedTuple):
    """Two clusters' medians (or commonest categories) in a column, and the cluster whose values tend to be `higher`.

    A `strength` of 1 means that their values never overlap.
    """

    column: str
    first: Value
    second: Value
    higher: int | None
    strength: float


class PairReason(NamedTuple):
    """Why two clusters are apart. `separated` is None if they are not neighbours, or the method does not say."""

    first: int
    second: int
    separated: bool | None
    differences: list[Difference]
    rule: Rule | None
    first_typical_rows: list[int]
    second_typical_rows: list[int]

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for `json.dumps`."""
        return plain(self)

    def __repr__(self) -> str:
        state = {True: " are well separated.", False: " overlap, with no clear gap between them.", None: ":"}
        blocks = [[f"Clusters {self.first} and {self.second}{state[self.separated]}"]]
        if self.differences:
            table = [["typical", f"cluster {self.first}", f"cluster {self.second}", "higher in", "separation"]]
            for column, first, second, higher, strength in self.differences:
                values = [words.rounded(value, words.spread((first, second))) for value in (first, second)]
                table.append([words.name(column), *values, words.number(higher), words.percent(strength)])
            if all(difference.higher is None for difference in self.differences):
                table = [row[:3] + row[4:] for row in table]
            blocks.append(aligned(table, "<>>>>"))
        if self.rule and words.is_useful(self.rule):
            blocks.append(rule_lines(self.rule, WIDTH))
        typical = (self.first, self.first_typical_rows), (self.second, self.second_typical_rows)
        blocks.append([f"Typical of {cluster}: {words.rows(rows)}" for cluster, rows in typical if rows])
        return "\n\n".join("\n".join(block) for block in blocks if block)


def explain_row(data: Clustering, row: int, first_row: int, with_cells: bool) -> RowReason:
    """`row` is numbered as the user numbers it, skipped rows included."""
    at = int(np.searchsorted(data.table_rows, row - first_row))
    if at == len(data.labels) or data.table_rows[at] != row - first_row:
        return RowReason(row, None, None, [], [], None, None, [])

    cluster = int(data.labels[at])
    distances = distances_from(data, at)
    nearest = smallest(distances, N_NEIGHBORS)
    own = data.labels == cluster
    foreign = np.where(own | (data.labels < 0), np.inf, distances)
    rival = int(data.labels[foreign.argmin()]) if np.isfinite(foreign.min()) else None
    own_distance = distances.min(where=own, initial=np.inf)
    comparable = rival is not None and cluster >= 0 and 0 < own_distance < np.inf
    return RowReason(
        row=row,
        cluster=cluster,
        outlier_score=None if data.outlier_scores is None else float(data.outlier_scores[at]),
        neighbors=(data.table_rows[nearest] + first_row).tolist(),
        neighbor_clusters=data.labels[nearest].tolist(),
        rival=rival,
        rival_ratio=float(foreign.min() / own_distance) if comparable else None,
        cells=_cells(data, at, cluster, rival) if with_cells else [],
    )


def _cells(data: Clustering, row: int, cluster: int, rival: int | None) -> list[Cell]:
    clusters = [number for number in (cluster, rival) if number is not None and number >= 0]
    if not clusters:
        return []
    sample = data.sample(clusters)
    # The row joins the sample at the end, so that its categories are coded alike.
    columns = data.used_columns(np.append(sample.rows, row), np.append(sample.groups, 0))
    sample = sample._replace(columns=[column.take(np.arange(len(sample.rows))) for column in columns])
    scores = score_columns(sample)
    cells = []
    for j in scores.ranked_columns()[:MAX_COLUMNS]:
        column, value = sample.columns[j], columns[j].values[-1]
        medians: dict[int | None, Value] = dict(zip(clusters, map(column.value, scores.typical[j]), strict=True))
        if column.categories is None:
            low, middle, high = group_quantiles(column, sample.groups, len(clusters), (0.1, 0.5, 0.9))
            gaps = np.abs(value - middle) / np.maximum(high - low, np.nanmax([*(high - low) / 10, 1e-100]))
        else:
            gaps = np.array([np.mean(column.values[members] != value) for members in sample.members()])
        like = clusters[int(gaps.argmin())] if np.isfinite(value) and np.ptp(gaps) > 0.1 else None
        cells.append(Cell(column.name, column.value(value), medians.get(cluster), medians.get(rival), like))
    return cells


def explain_pair(
    data: Clustering, first: int, second: int, borders: list[Neighbors], typical_rows: dict[int, list[int]]
) -> PairReason:
    sample = data.sample([first, second])
    scores = score_columns(sample)
    strength = scores.strength.max(axis=1)
    ranked = np.argsort(-strength, kind="stable").tolist()
    differences = []
    for j in ranked[:MAX_COLUMNS]:
        one, other = map(sample.columns[j].value, scores.typical[j])
        higher = (first if scores.rank[j, 0] > 0.5 else second) if abs(scores.rank[j, 0] - 0.5) > 0.05 else None
        differences.append(Difference(sample.columns[j].name, one, other, higher, round(float(strength[j]), 3)))
    separated = next((border.separated for border in borders if {*border[:2]} == {first, second}), None)
    typical = typical_rows.get(first, []), typical_rows.get(second, [])
    return PairReason(first, second, separated, differences, find_rule(sample, ranked), *typical)
