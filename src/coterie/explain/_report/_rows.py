"""The few rows that the report shows in full: typical, borderline and outlying ones."""

from typing import NamedTuple

import numpy as np

from .._columns import Column
from .._data import Clustering, Sample
from .._facts import Summary, Value
from .._nearness import distances, smallest
from .._summary import caption_column

N_ROWS = 8
MAX_TYPICAL_CLUSTERS = 12
MAX_COLUMNS = 6
MAX_COMPARED_ROWS = 1_200
MAX_COMPARED_CELLS = 100_000
BORDERLINE_RATIO = 0.5  # A row is borderline if another cluster is at most twice as far as its own.


class Row(NamedTuple):
    """`remark` is the other cluster of a borderline row, or the score of an outlying one."""

    number: int
    cluster: int
    remark: float | None
    cells: list[Value]


class RowTables(NamedTuple):
    columns: list[Column]
    typical: list[Row]
    borderline: list[Row]
    outlying: list[Row]


def row_tables(summary: Summary, data: Clustering, sample: Sample, ranked: list[int], first_row: int) -> RowTables:
    each = 3 if summary.n_clusters <= 4 or not summary.named_columns else 1
    numbers = [row for profile in summary.clusters[:MAX_TYPICAL_CLUSTERS] for row in profile.typical_rows[:each]]
    typical = dict.fromkeys(np.searchsorted(data.table_rows, np.array(numbers) - first_row).tolist())
    kinds = typical, _borderline(data, sample), _outlying(data)

    rows = np.array([row for kind in kinds for row in kind], dtype=np.intp)
    columns = []
    if len(rows) and ranked:
        used = data.used_columns(rows, np.zeros_like(rows))
        columns = [used[j] for j in sorted(ranked[:MAX_COLUMNS])]
    if caption := caption_column(data.unused_columns(sample.rows)):
        columns = data.table_columns(rows, [caption.name]) + columns

    cells = {row: [column.value(column.values[at]) for column in columns] for at, row in enumerate(rows.tolist())}
    typical_rows, borderline, outlying = (
        [Row(int(data.table_rows[row]) + first_row, int(data.labels[row]), kind[row], cells[row]) for row in kind]
        for kind in kinds
    )
    return RowTables(columns, typical_rows, borderline, outlying)


def _borderline(data: Clustering, sample: Sample) -> dict[int, float | None]:
    n_rows = min(MAX_COMPARED_ROWS, max(MAX_COMPARED_CELLS // max(len(sample.columns), 1), 300))
    rows = sample.rows[sample.thinned(n_rows, least=0)]
    rows = rows[data.labels[rows] >= 0]
    labels = data.labels[rows]
    if len(np.unique(labels)) < 2:
        return {}
    between = distances(data, rows, rows)
    np.fill_diagonal(between, np.inf)
    same = labels[:, None] == labels
    foreign = np.where(same, np.inf, between)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = between.min(axis=1, where=same, initial=np.inf) / foreign.min(axis=1)
    ratios[~(np.isfinite(ratios) & (ratios >= BORDERLINE_RATIO))] = -np.inf
    return {int(rows[at]): int(labels[foreign[at].argmin()]) for at in smallest(-ratios, N_ROWS)}


def _outlying(data: Clustering) -> dict[int, float | None]:
    """The highest outlier scores or, from a method without them, the first rows in no cluster."""
    if data.outlier_scores is None:
        return dict.fromkeys(np.flatnonzero(data.labels < 0)[:N_ROWS].tolist())
    return {int(row): float(data.outlier_scores[row]) for row in smallest(-data.outlier_scores, N_ROWS)}
