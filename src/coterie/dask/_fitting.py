"""Fitting an ordinary model to the summary of all partitions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
lazy import pandas as pd

from coterie._auto.routing import Frame
from coterie._estimators.auto import AutoCluster
from coterie._runtime import progress
from coterie._validation import check_number, check_rows
from coterie.dask._anchors import NO_ROWS, Anchors
from coterie.dask._columns import survey
from coterie.dask._drawing import Draw, Plan, draw, merge_draws, weigh
from coterie.dask._partitions import Partitions
from coterie.dask._pilot import Pilot, Rows, take_pilot
from coterie.explain import Table
from coterie.explain._data import Population
from coterie.tables import TableCluster, TableFile, TablePreparer
from coterie.tables._frames import as_frame

SUMMARY_SIZE = 50_000
_SUMMARY_CELLS = 16_000_000  # Wide rows get a smaller summary,
_SMALLEST_SUMMARY = 10_000  # down to this.


def fit_partitions(partitions: Partitions, estimator: Any, summary_size: int | None = None) -> Any:
    """A fitted copy of an `AutoCluster`, or of a `TableCluster` around one."""
    model = clone(estimator)
    is_table = isinstance(model, TableCluster)
    auto = (clone(model.estimator) if model.estimator is not None else AutoCluster()) if is_table else model
    if not isinstance(auto, AutoCluster):
        raise ValueError(f"Only AutoCluster runs on Dask, not {type(auto).__name__}.")
    auto._check_parameters()
    if auto.metric == "precomputed":
        raise ValueError("metric='precomputed' does not run on Dask: the summary is drawn by the rows' coordinates.")
    check_number("summary_size", summary_size, at_least=1000, integer=True, optional=True)
    return _fit_table(partitions, model, auto, summary_size) if is_table else _fit_plain(partitions, auto, summary_size)


def adopt_sizes(model: TableCluster, sizes: np.ndarray) -> None:
    """Replace the estimated sizes of the clusters by counted ones, and number the clusters by those."""
    auto, order = model.estimator_, np.argsort(-sizes, kind="stable")
    numbers, old = np.argsort(order), auto._clusters
    auto._clusters = old._replace(
        labels=numbers[old.labels], of_leaves=numbers[old.of_leaves], links=numbers[old.links]
    )
    auto.labels_ = model.labels_ = numbers[auto.labels_]
    auto._population = auto._population._replace(sizes=sizes[order])


def table_of(partition: Any) -> pl.DataFrame:
    return partition.table if isinstance(partition, TableFile) else as_frame(partition)


def _numbers_of(partition: Any) -> np.ndarray:
    return check_rows(partition, dtypes=AutoCluster._dtypes) if len(partition) else np.empty(partition.shape)


def _fit_plain(partitions: Partitions, model: AutoCluster, size: int | None) -> AutoCluster:
    pilot = take_pilot(partitions, _numbers_of)
    rows, population = _summarise(partitions, _numbers_of, None, pilot, pilot.rows, model.metric, size)
    if hasattr(partitions.source, "columns"):
        rows = pd.DataFrame(rows, columns=partitions.source.columns)
    return _fit_summary(model, rows, population)


def _fit_table(partitions: Partitions, model: TableCluster, auto: AutoCluster, size: int | None) -> TableCluster:
    pilot = take_pilot(partitions, table_of)
    settings = {name: value for name, value in model.get_params(deep=False).items() if name != "estimator"}
    preparer = TablePreparer(**settings)
    points = preparer._fit_prepare(pilot.rows, partial(survey, partitions, table_of)).X
    frame, population = _summarise(partitions, table_of, preparer, pilot, points, auto.metric, size)
    rows = preparer._prepare(frame, skip=False, every_column=True)
    model._adopt(_fit_summary(auto, rows.X, population), rows.kept)
    model.preparer_, model.summary_rows_, model.summary_weights_ = preparer, population.rows, population.weights
    model._fitted_rows = Table(rows.typed, rows.kept, preparer.decisions_, preparer.warnings_)
    return model


def _fit_summary(model: AutoCluster, rows: Any, population: Population) -> AutoCluster:
    progress.advance("Clustering", 0, 0)
    model.fit(rows, sample_weight=population.weights)
    model.__dict__.update(summary_rows_=population.rows, summary_weights_=population.weights, _population=population)
    return model


def _summarise(
    partitions: Partitions,
    read: Callable[[Any], Rows],
    preparer: TablePreparer | None,
    pilot: Pilot,
    points: np.ndarray,
    metric: str,
    size: int | None,
) -> tuple[Rows, Population]:
    """`points` are the coordinates of the pilot's rows, without those that are skipped."""
    n_rows, frame = sum(pilot.counts), Frame(metric, False)
    size = size or min(SUMMARY_SIZE, max(_SUMMARY_CELLS // points.shape[1], _SMALLEST_SUMMARY))
    plan = Plan(min(size / n_rows * len(pilot.rows) / len(points), 1.0), size // 2)
    anchors = Anchors(frame.coordinates(points, None), size) if plan.rate < 1 else None
    work = partial(_draw, read, preparer, frame, anchors, plan, np.cumsum([0, *pilot.counts]).tolist())
    drawn = partitions.reduce("Summarising", work, partial(merge_draws, plan))
    chosen, weights = weigh(drawn, plan)
    return drawn.rows[chosen], Population(
        drawn.positions[chosen], weights, n_rows, drawn.n_skipped, drawn.skipped.tolist()
    )


def _draw(
    read: Callable[[Any], Rows],
    preparer: TablePreparer | None,
    frame: Frame,
    anchors: Anchors | None,
    plan: Plan,
    firsts: list[int],
    partition: Any,
    index: int,
) -> Draw:
    rows = read(partition)
    if len(rows) != (expected := firsts[index + 1] - firsts[index]):
        raise ValueError(f"It had {expected:,} rows and now has {len(rows):,}. The data must not change during a fit.")
    points, kept = preparer._prepare(rows)[:2] if preparer and len(rows) else (rows, None)
    remote = anchors.remote(frame.coordinates(points, 1)) if anchors and len(points) else NO_ROWS
    return draw(rows, kept, remote, firsts[index], plan)
