"""Each column's summary over all partitions, from which `TablePreparer` decides as it does on one machine."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coterie.dask._partitions import Partitions
from coterie.tables._parsing import Field, parse
from coterie.tables._summary import MAX_CATEGORIES, SKETCH_SIZE, Summary, sketch_edges, summarise

N_HASHES = 4096  # Up to this many distinct values are counted exactly, and more to about 1.6%.
_ALL_DISTINCT = 0.93  # Four standard errors short of 1.
_SKETCH_CELLS = 1_000_000


class Column(NamedTuple):
    summary: Summary
    hashes: np.ndarray  # The lowest ones of its distinct values.


class Survey(NamedTuple):
    columns: list[Column]  # None at all for an empty partition.
    warnings: dict[str, str]  # By column, from the first partition that has one.


def survey(
    partitions: Partitions, read: Callable[[Any], pl.DataFrame], fields: list[Field], missing: list[str]
) -> tuple[list[Summary], dict[str, str]]:
    size = min(SKETCH_SIZE, max(_SKETCH_CELLS // len(fields), 1024))
    work = partial(_survey_partition, read, partitions.names, fields, missing, size)
    columns, warnings = partitions.reduce("Measuring the columns", work, partial(_merge, size))
    return [column.summary for column in columns], warnings


def _survey_partition(
    read: Callable[[Any], pl.DataFrame],
    names: Sequence[str],
    fields: list[Field],
    missing: list[str],
    size: int,
    partition: Any,
    index: int,
) -> Survey:
    frame = read(partition)
    if not len(frame):
        return Survey([], {})
    typed, strays = parse(frame, fields, missing)
    columns = [merge_columns([describe(cells, field)], size) for cells, field in zip(typed, fields, strict=True)]
    return Survey(columns, {name: f"{names[index]}: {warning}" for name, warning in strays.items()})


def _merge(size: int, surveys: Sequence[Survey]) -> Survey:
    filled = [one.columns for one in surveys if one.columns]
    warnings = {name: warning for one in reversed(surveys) for name, warning in one.warnings.items()}
    return Survey([merge_columns(parts, size) for parts in zip(*filled, strict=True)], warnings)


def describe(cells: pl.Series, field: Field) -> Column:
    summary = summarise(cells, field)
    if field.kind in ("vector", "other") or not summary.n_filled:
        return Column(summary, np.empty(0, np.uint64))
    hashes = (pl.Series(summary.categories) if summary.categories else cells.drop_nulls()).hash().to_numpy()
    limit = min(2 * N_HASHES * 2**64 // summary.n_distinct, 2**64 - 1)  # spares most of the sorting
    return Column(summary, np.unique(hashes[hashes <= np.uint64(limit)])[:N_HASHES])


def merge_columns(columns: Sequence[Column], size: int) -> Column:
    """The column of consecutive partitions, with at most `size` values."""
    parts = [column.summary for column in columns if column.summary.n_filled]
    if not parts:
        return columns[0]
    if len({part.width for part in parts}) > 1:
        raise ValueError(f"The vectors of column {parts[0].field.name!r} differ in length between partitions.")
    hashes = np.unique(np.concatenate([column.hashes for column in columns]))[:N_HASHES]
    n_filled = sum(part.n_filled for part in parts)
    merged = parts[0]._replace(n_filled=n_filled, n_distinct=_count_distinct(parts, hashes))
    if merged.field.kind != "number":
        categories = tuple(sorted({category for part in parts for category in part.categories}))
        few = all(part.categories for part in parts) and len(categories) <= MAX_CATEGORIES
        return Column(merged._replace(categories=categories if few else ()), hashes)

    values, weights = np.concatenate([part.values for part in parts]), np.concatenate([part.weights for part in parts])
    order, edges = np.argsort(values, kind="stable"), sketch_edges(n_filled, size)
    picks = order[weights[order].cumsum().searchsorted((edges[:-1] + edges[1:]) // 2, "right")]
    ends = np.array([part.values[[0, -1]] for part in parts])
    whole, changes = all(part.whole for part in parts), ends[1:, 0] - ends[:-1, 1]
    n_steps = sum(part.steps * (part.n_filled - 1) for part in parts) + np.count_nonzero(changes == 1)
    rising = all(part.rising or part.n_filled == 1 for part in parts) and bool((changes >= 0).all())
    merged = merged._replace(values=values[picks], weights=np.diff(edges).astype(np.float64), whole=whole)
    return Column(merged._replace(steps=whole * n_steps / max(n_filled - 1, 1), rising=whole and rising), hashes)


def _count_distinct(parts: Sequence[Summary], hashes: np.ndarray) -> int:
    most = sum(part.n_distinct for part in parts)
    if len(parts) == 1 or not len(hashes):
        return most
    if len(hashes) < N_HASHES:
        return len(hashes)
    estimate = (N_HASHES - 1) * 2**64 // int(hashes[-1])
    return most if estimate > _ALL_DISTINCT * most else estimate  # Row numbers are known by an exact count.
