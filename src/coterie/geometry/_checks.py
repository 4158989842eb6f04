"""What the searches accept."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from coterie._limits import MAX_MAGNITUDE, MAX_ROWS


def as_rows(X: ArrayLike, name: str = "X") -> np.ndarray:
    """`X` as a 2-D array of floats, copied only if it is neither float32 nor float64."""
    if issparse(X):
        raise TypeError(f"{name} is sparse, but this search needs a dense array.")
    rows = np.asarray(X)
    if rows.ndim != 2 or not rows.shape[1]:
        raise ValueError(f"{name} must be 2-D with at least one column, but its shape is {rows.shape}.")
    if len(rows) > MAX_ROWS:
        raise ValueError(f"{name} has {len(rows):,} rows; the limit is {MAX_ROWS:,}.")
    if rows.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not {rows.dtype}.")
    if np.ma.is_masked(X):
        raise ValueError(f"{name} has masked values; fill them in or drop their rows.")
    return rows if rows.dtype in (np.float32, np.float64) else rows.astype(np.float64)


def magnitude(rows: np.ndarray, name: str = "X") -> float:
    """The largest absolute value. Refuses NaN, infinity and values so large that distances would overflow."""
    largest = max(float(rows.max(initial=0)), -float(rows.min(initial=0)))
    if not largest <= MAX_MAGNITUDE:
        row, column = divmod(int(np.argmin(np.abs(rows) <= np.float64(MAX_MAGNITUDE))), rows.shape[1])
        value = "NaN" if np.isnan(rows[row, column]) else rows[row, column]
        raise ValueError(
            f"{name} holds {value} at row {row}, column {column}; values must be finite and within ±{MAX_MAGNITUDE}."
        )
    return largest


def one_each(values: ArrayLike, count: int, name: str) -> np.ndarray:
    """`values` as `count` float64 numbers, none of them NaN."""
    array = np.asarray(values, dtype=np.float64)
    if array.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), not {array.shape}.")
    if (missing := np.isnan(array)).any():
        raise ValueError(f"{name} holds NaN at position {missing.argmax()}.")
    return array


def check_count(value: int, most: int, name: str = "k") -> int:
    if not isinstance(value, Integral) or not 0 <= value <= most:
        raise ValueError(
            f"{name} must be an integer from 0 to {most}, the number of rows to choose from, not {value!r}."
        )
    return int(value)
