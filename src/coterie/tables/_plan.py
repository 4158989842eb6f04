"""Step three of preparing: applying the decisions. Each row's result depends on that row alone."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie._runtime import map_chunks
from coterie._text import category_key
from coterie.tables._frames import pick
from coterie.tables._names import quoted


class Step(NamedTuple):
    """How one column, or a latitude and a longitude, becomes `width` coordinates."""

    kind: str
    """"number", "place", "category" or "vector"."""
    columns: tuple[str, ...]
    note: str
    width: int = 1
    centre: float = 0.0
    spread: float = 1.0
    knee: float = 0.0
    """If not zero, a number x first becomes asinh(x / knee)."""
    categories: tuple[str, ...] = ()


def feature_names(step: Step) -> list[str]:
    name = "_".join(step.columns)
    if step.kind == "number":
        return [name]
    parts = {"place": "xyz", "category": step.categories, "vector": range(step.width)}[step.kind]
    return [f"{name}_{part}" for part in parts]


def encode(typed: pl.DataFrame, steps: Sequence[Step]) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates of parsed rows, NaN where a cell is missing; and how many steps each row misses."""
    if len(steps) == 1 and steps[0].kind == "vector":  # with no copy, as embeddings are large
        X = _vectors(typed, steps[0])
        return X, _has_gap(X).astype(np.int32)

    starts = np.cumsum([0] + [step.width for step in steps])
    X = np.empty((len(typed), starts[-1]))
    gaps = np.empty(len(typed), np.int32)
    is_number = np.array([step.kind == "number" for step in steps])
    numbers = list(compress(steps, is_number))

    def encode_rows(start: int, stop: int) -> None:
        rows = typed if stop - start == len(typed) else typed[start:stop]
        block = np.empty((stop - start, X.shape[1]), order="F")  # filled a column at a time
        if numbers:
            block[:, starts[:-1][is_number]] = _numbers(rows, numbers)
        for i in np.flatnonzero(~is_number).tolist():
            block[:, starts[i] : starts[i + 1]] = _ENCODERS[steps[i].kind](rows, steps[i])
        X[start:stop] = block
        gaps[start:stop] = np.isnan(block)[:, starts[:-1]].sum(axis=1)

    map_chunks(encode_rows, len(typed), None, chunk_size=32768 if X.shape[1] < 64 else 4096)
    return X, gaps


def _numbers(typed: pl.DataFrame, steps: Sequence[Step]) -> np.ndarray:
    """All together: for a few rows, the time goes into each call to Polars."""
    values = pick(typed, [step.columns[0] for step in steps]).to_numpy(writable=True)
    for i, step in enumerate(steps):
        if step.knee:
            values[:, i] = np.arcsinh(values[:, i] / step.knee)
    values -= [step.centre for step in steps]
    values /= [step.spread for step in steps]
    return values


def _place(typed: pl.DataFrame, step: Step) -> np.ndarray:
    latitude, longitude = (np.radians(typed[name].to_numpy()) for name in step.columns)
    height = np.where(np.isnan(longitude), np.nan, np.sin(latitude))
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height]) / step.spread


def _category(typed: pl.DataFrame, step: Step) -> np.ndarray:
    """Two different answers are 1 apart. One that was not seen in fitting is equally far from all that were."""
    cells = typed[step.columns[0]]
    codes = category_key(cells).cast(pl.Enum(step.categories), strict=False).to_physical().to_numpy()
    block = (codes[:, None] == np.arange(step.width)) * 0.5**0.5
    block[cells.is_null().to_numpy()] = np.nan
    return block


def _vectors(typed: pl.DataFrame, step: Step) -> np.ndarray:
    block = typed[step.columns[0]].to_numpy()
    if block.shape[1] != step.width:
        raise ValueError(f"Column {quoted(step.columns[0])} has vectors of length {block.shape[1]}, not {step.width}.")
    return block


def _whole_vectors(typed: pl.DataFrame, step: Step) -> np.ndarray:
    block = _vectors(typed, step)
    return np.where(_has_gap(block)[:, None], np.nan, block)


def _has_gap(block: np.ndarray) -> np.ndarray:
    parts = map_chunks(lambda start, stop: ~np.isfinite(block[start:stop]).all(axis=1), len(block), None, 4096)
    return np.concatenate(parts) if parts else np.zeros(0, bool)


_ENCODERS = {"place": _place, "category": _category, "vector": _whole_vectors}
