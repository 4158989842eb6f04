"""Checks of parameters and arrays, with errors that name the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from coterie._limits import MAX_MAGNITUDE, MAX_ROWS


def check_number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    integer: bool = False,
    optional: bool = False,
) -> None:
    """Require a finite number within the bounds, or None if it is ``optional``."""
    if value is None and optional:
        return
    if (
        isinstance(value, Integral if integer else Real)
        and not isinstance(value, bool)
        and -math.inf < float(value) < math.inf
        and (above is None or float(value) > above)
        and (at_least is None or float(value) >= at_least)
        and (at_most is None or float(value) <= at_most)
    ):
        return
    bounds = {">": above, ">=": at_least, "<=": at_most}
    limits = " and".join(f" {sign} {bound}" for sign, bound in bounds.items() if bound is not None)
    kind = "an integer" if integer else "a finite number"
    raise ValueError(f"{name} must be {'None or ' if optional else ''}{kind}{limits}, got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require one of a few strings or booleans."""
    if not (isinstance(value, str | bool | np.bool_) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def check_rows(X: Any, *, dtypes: tuple[type, ...] = (np.float64,), accept_sparse: bool = False) -> Any:
    """Return X as a finite, C-ordered 2-D array (or CSR matrix), copied only if it has to be.

    A dtype in ``dtypes`` is kept, and any other becomes the first of them. The result may be
    the caller's own memory, and read-only: never write to it.
    """
    array = _as_matrix(X, dtypes, accept_sparse)
    if array.shape[0] > MAX_ROWS:
        raise ValueError(f"X has {array.shape[0]:,} rows, and the limit is {MAX_ROWS:,}.")
    if not sparse.issparse(array):
        array = np.ascontiguousarray(array, dtype=array.dtype if array.dtype in dtypes else dtypes[0])
    _check_values(array, getattr(X, "columns", None))
    return array


def _as_matrix(X: Any, dtypes: tuple[type, ...], accept_sparse: bool) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if isinstance(X, np.ndarray) or hasattr(X, "columns"):
        array = np.asarray(X)
        if hasattr(X, "dtypes"):
            _check_columns(X, array)
        if array.dtype.kind in "mM":
            raise ValueError("X holds dates or durations. Convert them to numbers first.")
        # check_array costs more than predicting a row does, so plain numbers go round it.
        if array.dtype.kind in "fiub" and array.ndim == 2 and array.size:
            return array
    return check_array(
        X, accept_sparse="csr" if accept_sparse else False, dtype=list(dtypes), ensure_all_finite=False, input_name="X"
    )


def _check_columns(frame: Any, array: np.ndarray) -> None:
    """Name the first column of a data frame that holds text or dates."""
    if array.dtype.kind in "fiub":
        return
    for name in frame.columns:
        try:
            column = np.asarray(frame[name])
            if column.dtype.kind in "mM":
                raise ValueError("it holds dates or durations")
            check_array(frame[[name]], dtype=np.float64, ensure_all_finite=False, ensure_min_samples=0)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} of X is not numeric ({error}). coterie.tables.TableCluster takes mixed tables."
            ) from None


def _check_values(array: Any, columns: Any) -> None:
    values = array.data if sparse.issparse(array) else array.ravel()
    if not values.size or (float(values.min()) >= -MAX_MAGNITUDE and float(values.max()) <= MAX_MAGNITUDE):
        return
    first = int(np.argmin(np.abs(values) <= np.float64(MAX_MAGNITUDE)))
    if sparse.issparse(array):
        row, column = int(np.searchsorted(array.indptr, first, side="right")) - 1, int(array.indices[first])
    else:
        row, column = divmod(first, array.shape[1])
    place = f"row {row}, column {column}" + ("" if columns is None else f" ({columns[column]!r})")
    if np.isfinite(values[first]):
        raise ValueError(f"X contains {values[first]:g} at {place}, and the limit is {MAX_MAGNITUDE:g} in magnitude.")
    raise ValueError(f"X contains {'NaN' if np.isnan(values[first]) else 'infinity'} at {place}.")


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return one finite, non-negative float64 weight for each row, or None if none were given."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(np.argmin(valid))
        raise ValueError(f"sample_weight must be finite and not negative, got {weights[row]} at row {row}.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: at least one weight must be positive.")
    return weights
