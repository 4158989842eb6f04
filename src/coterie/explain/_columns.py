"""A column of some rows, in its original units."""

from collections import Counter
from typing import NamedTuple

import numpy as np
lazy import polars as pl

from .._text import category_key
from ._facts import Value

FEW_VALUES = 24


class Column(NamedTuple):
    """`values` are numbers or, with `categories`, positions in that list. NaN is an empty cell."""

    name: str
    values: np.ndarray
    categories: list[str] | None = None

    def value(self, number: float) -> Value:
        if np.isnan(number):
            return None
        return float(number) if self.categories is None else self.categories[int(number)]

    def take(self, positions: np.ndarray) -> Column:
        return self._replace(values=self.values[positions])

    def is_free_text(self) -> bool:
        """Whether the cells are names or sentences, which mostly differ, and not categories."""
        return self.categories is not None and 2 * len(self.categories) > max(np.isfinite(self.values).sum(), 8)


def columns_from_series(series: pl.Series) -> list[Column]:
    """One column or, for a series of vectors, one for each element."""
    if isinstance(series.dtype, pl.Array):
        elements = series.to_numpy().reshape(len(series), -1).T
        return [Column(f"{series.name}[{i}]", as_numbers(values)) for i, values in enumerate(elements)]
    if series.dtype.is_numeric():
        return [Column(series.name, as_numbers(series.cast(pl.Float64).to_numpy()))]
    if isinstance(series.dtype, pl.Date | pl.Datetime):
        periods = (series.dt.strftime(pattern) for pattern in ("%Y-%m-%d", "%Y-%m"))
        series = next((text for text in periods if text.n_unique() <= FEW_VALUES), series.dt.strftime("%Y"))
    if series.dtype != pl.String:
        series = pl.Series(series.name, [None if cell is None else str(cell) for cell in series], pl.String)
    return [_categorical(series)]


def _categorical(series: pl.Series) -> Column:
    """Spellings that are one category in clustering are one here. The commonest names it."""
    keys = category_key(series).to_list()
    counts = Counter(zip(keys, series.to_list(), strict=True)).most_common()
    spellings = {key: cell for (key, cell), _ in reversed(counts) if key}
    codes = {key: code for code, key in enumerate(sorted(spellings))}
    values = np.array([codes.get(key, np.nan) for key in keys], dtype=np.float64)
    return Column(series.name, values, [spellings[key] for key in codes])


def as_numbers(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan).astype(np.float64, copy=False)


def order_by_group(groups: np.ndarray) -> np.ndarray:
    # NumPy's stable sort of 8- and 16-bit integers is a radix sort, several times as fast.
    return np.argsort(groups.astype(np.min_scalar_type(groups.max(initial=0))), kind="stable")


def group_quantiles(column: Column, groups: np.ndarray, n_groups: int, levels: tuple[float, ...]) -> np.ndarray:
    """The quantiles of each group's filled cells, of shape (levels, groups); NaN for a group with none."""
    filled = np.isfinite(column.values)
    values, groups = column.values[filled], groups[filled]
    counts = np.bincount(groups, minlength=n_groups)
    by_size = np.argsort(values)
    ordered = np.append(values[by_size[order_by_group(groups[by_size])]], np.nan)
    places = np.cumsum(counts) - counts + np.multiply.outer(levels, counts - 1)
    places[:, counts == 0] = len(values)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return below + (above - below) * (places % 1)


def cross_counts(
    groups: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The group, the code and the total weight of each pair of them that occurs."""
    n_codes = int(codes.max(initial=0)) + 1
    pairs, position = np.unique(groups.astype(np.int64) * n_codes + codes.astype(np.int64), return_inverse=True)
    return pairs // n_codes, pairs % n_codes, np.bincount(position, weights).astype(np.float64)
