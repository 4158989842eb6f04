"""Step one of preparing: a small summary of each column, which is all that the decisions see."""

from typing import NamedTuple

import numpy as np
import polars as pl

from coterie._text import category_key
from coterie.tables._parsing import Field

SKETCH_SIZE = 16384
MAX_CATEGORIES = 100


class Summary(NamedTuple):
    """One column in a bounded space. Only `steps` and `rising` depend on the order of the rows."""

    field: Field
    n_filled: int
    n_distinct: int
    values: np.ndarray = np.empty(0)
    """Numbers in rising order: all of them, or for a long column evenly spread ones and both tails."""
    weights: np.ndarray = np.empty(0)
    """How many cells each of `values` stands for."""
    whole: bool = False
    steps: float = 0.0
    """The share of the cells that are one more than the cell above."""
    rising: bool = False
    """Whether no cell is less than the cell above. Like `steps`, it is found for whole numbers only."""
    categories: tuple[str, ...] = ()
    """The distinct texts, if they are few."""
    width: int = 1
    """The length of a vector."""


def summarise(cells: pl.Series, field: Field) -> Summary:
    """Summarise a parsed column."""
    n_filled = len(cells) - cells.null_count()
    if not n_filled:
        return Summary(field, 0, 0)
    if field.kind == "number":
        return _summarise_numbers(cells.drop_nulls().to_numpy(), field)
    if isinstance(cells.dtype, pl.Array):
        return Summary(field, n_filled, n_filled, width=cells.dtype.size)
    if field.kind == "other":
        return Summary(field, n_filled, n_filled)
    distinct = cells.drop_nulls().unique()
    if field.kind == "date" or len(distinct) > 4 * MAX_CATEGORIES:
        return Summary(field, n_filled, len(distinct))
    categories = tuple(category_key(distinct).unique().sort())
    return Summary(field, n_filled, len(categories), categories=categories if len(categories) <= MAX_CATEGORIES else ())


def moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """The weighted mean, standard deviation and skew, without overflow or underflow."""
    mean = float(np.sum(values * (weights / weights.sum())))
    reach = float(np.abs(values - mean).max())
    if not reach:
        return mean, 0.0, 0.0
    deviations = (values - mean) / reach
    squares = deviations * deviations
    variance = float(np.average(squares, weights=weights))
    return mean, reach * variance**0.5, float(np.average(squares * deviations, weights=weights)) / variance**1.5


def _summarise_numbers(numbers: np.ndarray, field: Field) -> Summary:
    n = len(numbers)
    ordered = np.sort(numbers)
    n_distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    edges = sketch_edges(n)
    values = ordered[(edges[:-1] + edges[1:]) // 2]
    whole = bool((values == np.rint(values)).all())
    summary = Summary(field, n, n_distinct, values, np.diff(edges).astype(np.float64), whole)
    if not whole or n == 1:
        return summary
    changes = np.diff(numbers)
    return summary._replace(steps=float(np.mean(changes == 1)), rising=bool(changes.min() >= 0))


def sketch_edges(n: int, size: int = SKETCH_SIZE) -> np.ndarray:
    """Borders that cut `n` ordered values into at most `size` runs. An eighth of them at each end hold one value."""
    if n <= size:
        return np.arange(n + 1)
    tail = np.arange(size // 8)
    middle = np.linspace(len(tail), n - len(tail), size - 2 * len(tail) + 1).astype(np.int64)
    return np.concatenate([tail, middle, n - tail[::-1]])
