"""Filling missing cells from the nearest rows."""

import numpy as np
import polars as pl
lazy from sklearn.impute import KNNImputer

from coterie._runtime import kernel, map_chunks

N_NEAREST = 5
MAX_DONORS = 2000
_MAX_DONOR_CELLS = 500_000


def pick_donors(X: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Some distinct rows to fill gaps from, the same for any order of the rows, with their own gaps filled."""
    n_donors = min(MAX_DONORS, max(100, _MAX_DONOR_CELLS // X.shape[1]))
    keys = np.concatenate(map_chunks(lambda start, stop: _row_keys(X[start:stop]), len(X), None))
    rows = pl.DataFrame({"key": keys}).with_row_index().filter(kept)
    rows = rows.bottom_k(50 * n_donors, by="key").unique("key").sort("key").head(n_donors)
    donors = X[rows["index"].to_numpy()]
    if np.isnan(donors).any():
        size = 2.0 ** np.frexp(np.nanmax(np.abs(donors)))[1]  # so that no square overflows
        donors = size * KNNImputer(n_neighbors=N_NEAREST, keep_empty_features=True).fit_transform(donors / size)
    return donors


def fill_gaps(X: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> None:
    """In the given rows, replace each NaN with the median of the donors that are nearest in the row's other cells."""
    if not len(rows):
        return
    by_column = np.ascontiguousarray(donors.T)
    n_nearest = min(N_NEAREST, len(donors))

    def fill(start: int, stop: int) -> None:
        block = X[rows[start:stop]]
        nearest = np.zeros((len(block), n_nearest), np.int64)
        _find_nearest(block, by_column, np.empty(len(donors)), nearest)
        row, column = np.nonzero(np.isnan(block))
        block[row, column] = np.sort(donors[nearest[row], column[:, None]], axis=1)[:, n_nearest // 2]
        X[rows[start:stop]] = block

    map_chunks(fill, len(rows), None, chunk_size=1024, stage="Filling gaps")


def _row_keys(block: np.ndarray) -> np.ndarray:
    """A pseudo-random number for each row, which depends on its values alone."""
    bits = (np.nan_to_num(block, nan=0.1) + 0.0).view(np.uint64)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    # The factors tell apart rows that hold the same values in other places, as coded categories do.
    return bits @ np.random.default_rng(0).integers(2**63, size=block.shape[1], dtype=np.uint64)


@kernel(allocates=False)
def _find_nearest(block: np.ndarray, by_column: np.ndarray, distances: np.ndarray, nearest: np.ndarray) -> None:
    n_donors, last = len(distances), nearest.shape[1] - 1
    for row in range(len(block)):
        for donor in range(n_donors):
            distances[donor] = 0.0
        for column in range(block.shape[1]):
            value = block[row, column]
            if value == value:
                for donor in range(n_donors):
                    difference = by_column[column, donor] - value
                    distances[donor] += difference * difference
        bound = np.inf
        for donor in range(n_donors):
            if distances[donor] < bound or donor <= last:
                place = min(donor, last)
                while place and distances[nearest[row, place - 1]] > distances[donor]:
                    nearest[row, place] = nearest[row, place - 1]
                    place -= 1
                nearest[row, place] = donor
                bound = distances[nearest[row, min(donor, last)]]
