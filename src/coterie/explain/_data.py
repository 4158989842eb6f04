"""The clustered rows, and the bounded samples of them on which everything is computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
lazy import polars as pl

from ._columns import Column, as_numbers, columns_from_series, order_by_group
from ._facts import ColumnUse

MAX_SAMPLE_ROWS = 40_000
MAX_SAMPLE_CELLS = 2_000_000
MIN_ROWS_PER_CLUSTER = 20
MAX_CLUSTERS = 5_000  # Smaller clusters than these are counted, but not described.
MAX_SPARSE_COLUMNS = 100
type _Frame = pl.DataFrame  # A named tuple reads its annotations at once, which would import Polars.


class Table(NamedTuple):
    """The table behind a clustering: all its rows in their original units, and which rows and columns were used."""

    frame: _Frame
    kept: np.ndarray
    columns: Sequence[ColumnUse]
    warnings: Sequence[str]


class Population(NamedTuple):
    """The larger data set of which the clustered rows are a weighted draw, after a fit on Dask."""

    rows: np.ndarray  # Where the drawn rows are in it; rising.
    weights: np.ndarray
    n_rows: int
    n_skipped: int
    skipped_rows: list[int]  # The first ones.
    sizes: np.ndarray | None = None  # Of the clusters, if every row was labelled.

    def cluster_sizes(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        if self.sizes is not None and len(self.sizes) == n_clusters:
            return self.sizes
        running = np.bincount(labels, self.weights, n_clusters).cumsum()
        return np.diff(np.rint(running / running[-1] * (self.n_rows - self.n_skipped)), prepend=0).astype(np.intp)

    def evenly_drawn(self, labels: np.ndarray) -> np.ndarray:
        """A mask of rows that make a plain sample of each cluster: those that were likelier to be drawn are thinned."""
        counts = np.bincount(labels)
        heavy = self.weights[np.lexsort((self.weights, labels))][counts.cumsum() - 1 - counts // 10]
        return np.random.default_rng(0).random(len(labels)) * heavy[labels] < self.weights


class Sample(NamedTuple):
    """Rows drawn group by group. Group `i` is cluster `clusters[i]`, and the one after the last is all other rows."""

    rows: np.ndarray
    groups: np.ndarray
    weights: np.ndarray  # How many rows each stands for.
    clusters: np.ndarray
    columns: list[Column]

    def members(self) -> list[np.ndarray]:
        """Where in the sample each cluster's rows are."""
        ends = np.searchsorted(self.groups, np.arange(len(self.clusters)), side="right")
        return np.split(np.arange(len(self.rows)), ends)[:-1]

    def thinned(self, n_rows: int, least: int = 1) -> np.ndarray:
        """About `n_rows` positions, which keep the groups' proportions but for `least` from each."""
        sizes = np.bincount(self.groups, self.weights)
        return draw(self.groups, np.maximum(sizes * n_rows / sizes.sum(), least).round().astype(int))


@dataclass(frozen=True)
class Clustering:
    """The `features` that the estimator saw and the labels that it gave. "Rows" are positions in these."""

    features: Any
    labels: np.ndarray
    n_clusters: int
    metric: str
    names: Sequence[str]
    outlier_scores: np.ndarray | None
    table: Table | None
    population: Population | None = None

    @cached_property
    def sizes(self) -> np.ndarray:
        if self.population is not None:
            return self.population.cluster_sizes(self.labels, self.n_clusters)
        return np.bincount(self.labels + 1, minlength=self.n_clusters + 1)[1:]

    @cached_property
    def table_rows(self) -> np.ndarray:
        """The position of each row in the user's data, which also has the skipped rows."""
        if self.population is not None:
            return self.population.rows
        return np.arange(len(self.labels)) if self.table is None else np.flatnonzero(self.table.kept)

    def sample(self, clusters: Sequence[int] | None = None) -> Sample:
        """Draw from the largest clusters and the remaining rows, or from the given `clusters` alone."""
        chosen = np.flatnonzero(self.sizes)[:MAX_CLUSTERS] if clusters is None else np.array(clusters)
        group_of_label = np.full(self.n_clusters + 1, len(chosen), dtype=np.uint16)
        group_of_label[chosen] = np.arange(len(chosen))
        groups = group_of_label[self.labels]
        others = (len(self.labels) if self.population is None else self.sizes.sum()) - self.sizes[chosen].sum()
        sizes = at_hand = np.append(self.sizes[chosen], others if clusters is None else 0)
        if self.population is not None:
            groups[~self.population.evenly_drawn(self.labels)] = len(sizes)  # a group with no quota
            at_hand = np.append(np.bincount(groups, minlength=len(sizes))[: len(sizes)] * (sizes > 0), 0)

        width = MAX_SPARSE_COLUMNS if sparse.issparse(self.features) else max(len(self.names), 1)
        width = max(width, 0 if self.table is None else self.table.frame.width)
        quotas = np.minimum(at_hand, _even_quota(at_hand, min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // width)))
        rows = draw(groups, quotas)
        groups = groups[rows].astype(np.intp)
        return Sample(rows, groups, sizes[groups] / quotas[groups], chosen, self.used_columns(rows, groups))

    def used_columns(self, rows: np.ndarray, groups: np.ndarray) -> list[Column]:
        if self.table is not None:
            return self.table_columns(rows, [use.name for use in self.table.columns if use.used])
        if self.metric == "precomputed":
            return []
        block, names = self.features[rows], self.names
        if sparse.issparse(block):
            chosen = _distinctive_columns(block, groups)
            block, names = block[:, chosen].toarray(), [names[j] for j in chosen]
        return [Column(name, as_numbers(values)) for name, values in zip(names, block.T, strict=True)]

    def unused_columns(self, rows: np.ndarray) -> list[Column]:
        """The columns that did not form the clusters but may describe them."""
        if self.table is None:
            return []
        schema = self.table.frame.schema
        names = [use.name for use in self.table.columns if use.compare and not use.used]
        return self.table_columns(rows, [name for name in names if not schema[name].is_nested()])

    def table_columns(self, rows: np.ndarray, names: list[str]) -> list[Column]:
        assert self.table is not None
        frame, positions = self.table.frame, self.table_rows[rows] if self.population is None else rows
        return [column for name in names for column in columns_from_series(frame.get_column(name).gather(positions))]


def draw(groups: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """Up to `quotas[g]` positions of each group `g`, group by group, and always the same ones.

    One comes at random from each equal stretch of the group, so neither sorted nor periodic data bias the draw.
    """
    sizes = np.bincount(groups, minlength=len(quotas))
    quotas = np.minimum(quotas, sizes)
    group = np.repeat(np.arange(len(quotas)), quotas)
    stretch = np.arange(len(group)) - (np.cumsum(quotas) - quotas)[group]
    start, stop = (end * sizes[group] // quotas[group] for end in (stretch, stretch + 1))
    offsets = np.random.default_rng(0).integers(start, stop)
    return order_by_group(groups)[(np.cumsum(sizes) - sizes)[group] + offsets]


def _even_quota(sizes: np.ndarray, budget: int) -> int:
    """The most rows that each group may give, with small groups leaving their share to the others."""
    ascending = np.sort(sizes)
    shares = (budget - (np.cumsum(ascending) - ascending)) // np.arange(len(sizes), 0, -1)
    return max(int(shares.max()), MIN_ROWS_PER_CLUSTER)


def _distinctive_columns(block: Any, groups: np.ndarray) -> list[int]:
    """The columns of a sparse matrix in which the first groups' means most exceed the overall mean."""
    overall = np.asarray(block.mean(axis=0)).ravel()
    present = np.unique(groups)[:MAX_SPARSE_COLUMNS]
    per_group = min(max(MAX_SPARSE_COLUMNS // len(present), 1), 10, len(overall))
    chosen: set[int] = set()
    for group in present:
        means = np.asarray(block[groups == group].mean(axis=0)).ravel()
        lift = means - overall if len(present) > 1 else means
        chosen.update(np.argpartition(-lift, per_group - 1)[:per_group].tolist())
    return sorted(chosen)
