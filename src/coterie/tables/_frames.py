"""Turning what Python users hold into a Polars frame."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from coterie.tables._names import distinct_names, quoted

MAX_ARRAY_COLUMNS = 32  # a wider array is taken for vectors, such as embeddings, and not for separate measures
FEW_ROWS = 100  # for these, the time goes into handling each column


def as_frame(X: Any, wanted: Collection[str] = ()) -> pl.DataFrame:
    """A Polars frame of a Polars or pandas frame, a dict of columns or a 2-D array. It may hold only the `wanted`."""
    if isinstance(X, pl.DataFrame):
        renamed, names = X.clone(), X.columns
        if (distinct := distinct_names(names)) != names:
            renamed.columns = distinct
        return renamed
    if isinstance(X, pl.LazyFrame):
        return as_frame(X.collect())
    if sparse.issparse(X):
        raise TypeError("A sparse matrix is not a table. Give it to AutoCluster as it is.")
    if isinstance(X, dict):
        return as_frame(pl.DataFrame(X, strict=False))
    if hasattr(X, "iloc") and X.ndim == 2:  # pandas; Polars' own conversion needs pyarrow and refuses mixed columns
        if wanted and X.columns.is_unique and set(X.columns.tolist()).issuperset(wanted):
            return _pick_from_pandas(X, wanted)
        names = distinct_names(map(str, X.columns))
        return pl.DataFrame([_from_pandas(name, cells) for name, (_, cells) in zip(names, X.items(), strict=True)])
    if hasattr(X, "columns"):  # such as an Arrow table
        return as_frame(pl.DataFrame(X))
    return _from_array(np.asarray(X))


def pick(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """These columns, in this order."""
    return frame if frame.columns == names else pl.DataFrame([frame.get_column(name) for name in names])


def has_names(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return bool(X.dtype.names)
    return isinstance(X, dict | pl.LazyFrame) or hasattr(X, "columns")


def as_vectors(cells: pl.Series) -> pl.Series | None:
    """The column as arrays of floats, if nearly all cells are lists of numbers of one length. The rest are null."""
    if is_text := cells.dtype == pl.String:  # NA is then a list of one
        cells = cells.str.extract_all(r"[^\s,\[\]]+").cast(pl.List(pl.Float64), strict=False)
    dtype = cells.dtype
    if not isinstance(dtype, pl.List | pl.Array) or not dtype.inner.is_numeric():
        return None
    if isinstance(dtype, pl.Array):
        width = dtype.size
    else:
        lengths = cells.list.len()
        filled = lengths.filter(lengths > 1 if is_text else lengths > 0).to_numpy()
        width = int(np.bincount(filled, minlength=1).argmax())
        if np.sum(filled == width) < 0.9 * len(filled):
            return None
        cells = cells.to_frame("v").select(pl.when(lengths == width).then("v")).to_series().alias(cells.name)
    return cells.cast(pl.Array(pl.Float64 if dtype.inner == pl.Float64 else pl.Float32, width)) if width else None


def _from_array(array: np.ndarray) -> pl.DataFrame:
    if array.dtype.names and array.ndim == 1:
        return pl.DataFrame([_from_numpy(name, array[name]) for name in array.dtype.names])
    if array.ndim != 2:
        raise ValueError(f"Expected rows and columns, got an array of shape {array.shape}. Reshape your data.")
    if not array.shape[1]:
        raise ValueError(f"Found an array with 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    if array.shape[1] > MAX_ARRAY_COLUMNS and array.dtype.kind in "fiub":
        return _from_numpy("vector", array).to_frame()
    return pl.DataFrame([_from_numpy(f"column_{i}", values) for i, values in enumerate(array.T, 1)])


def _pick_from_pandas(X: Any, names: Collection[str]) -> pl.DataFrame:
    """Taking out a column costs pandas more than predicting a row does, so the numbers of a few rows leave together."""
    if len(X) > FEW_ROWS:
        return pl.DataFrame([_from_pandas(name, X[name]) for name in names])
    columns = dict(zip(X.columns.tolist(), zip(X.dtypes.tolist(), X.to_numpy().T, strict=True), strict=True))
    return pl.DataFrame(
        [
            pl.Series(name, cells.astype(np.float64)) if dtype == np.float64 else _from_pandas(name, X[name])
            for name in names
            for dtype, cells in [columns[name]]
        ]
    )


def _from_pandas(name: str, cells: Any) -> pl.Series:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O":
        return _from_numpy(name, cells.to_numpy())
    if cells.dtype.kind in "fiu":
        return pl.Series(name, cells.to_numpy(np.float64, na_value=np.nan))
    if hasattr(cells.dtype, "tz"):
        return _from_numpy(name, cells.dt.tz_convert(None).to_numpy())
    return _from_numpy(name, cells.to_numpy(object, na_value=None))


def _from_numpy(name: str, values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if kind in "mM":
        try:
            return pl.Series(name, values.astype(f"{kind}8[us]"))
        except OverflowError:
            raise ValueError(f"Column {quoted(name)} has dates or durations beyond 290,000 years.") from None
    if kind in "fiub":
        dtype = values.dtype.newbyteorder("=")
        if kind == "f" or values.ndim > 1:
            dtype = np.dtype(np.float64 if dtype.itemsize > 4 else np.float32)
        with np.errstate(all="ignore"):  # a long double that no float can hold counts as missing
            return pl.Series(name, np.ascontiguousarray(values, dtype))
    cells = values.tolist()
    if any(isinstance(cell, list | tuple | np.ndarray) for cell in cells[:100]):
        return pl.Series(name, [None if cell is None else np.asarray(cell).tolist() for cell in cells], strict=False)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)
