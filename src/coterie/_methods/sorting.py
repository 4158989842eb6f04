"""ASCA's order of the rows: by their sum, and then lexicographically."""

from typing import NamedTuple

import numpy as np

from coterie._runtime import inline, kernel, map_chunks

_CHUNK = 1 << 16


class SortedRows(NamedTuple):
    """The rows and their keys, sorted, and where each was in the input."""

    rows: np.ndarray
    keys: np.ndarray
    order: np.ndarray | None  # not kept for one column, whose values sort three times as fast without it


def find_origin(X: np.ndarray) -> np.ndarray:
    """Return the value of each constant column, which then cannot round the keys, and 0 for the others."""
    suspects = np.flatnonzero((X[0] == X[:: len(X) // 64 + 1]).all(axis=0))
    constant = suspects[(X[:, suspects] == X[0, suspects]).all(axis=0)]
    origin = np.zeros(X.shape[1])
    origin[constant] = X[0, constant]
    return origin


def sort_keys(X: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return each row's sum, taken from left to right."""
    keys, rows = np.empty(len(X)), read_only(X)
    _sum_rows(rows, read_only(origin), keys)
    return keys


def sort_rows(X: np.ndarray, origin: np.ndarray, n_jobs: int | None) -> SortedRows:
    """Sort the rows into an order that depends on their values alone."""
    if X.shape[1] == 1:
        values = read_only(np.sort(X, axis=0))
        return SortedRows(values, values[:, 0], None)
    unsorted_keys, X = sort_keys(X, origin), read_only(X)
    order = np.argsort(unsorted_keys)
    rows, keys = np.empty(X.shape), np.empty(len(X))
    map_chunks(lambda a, b: _gather(X, unsorted_keys, order[a:b], rows[a:b], keys[a:b]), len(X), n_jobs, _CHUNK)
    map_chunks(lambda start, stop: _sort_ties(rows, keys, order, start, stop), len(X), n_jobs, _CHUNK)
    return SortedRows(read_only(rows), read_only(keys), order)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that one compiled kernel serves writable arrays and memory maps."""
    view = array.view()
    view.flags.writeable = False
    return view


@inline
def precedes(rows: np.ndarray, i: int, others: np.ndarray, j: int) -> bool:
    """Tell whether ``rows[i]`` is lexicographically smaller than ``others[j]``."""
    for axis in range(rows.shape[1]):
        if rows[i, axis] != others[j, axis]:
            return rows[i, axis] < others[j, axis]
    return False


@kernel(allocates=False)
def _sum_rows(X: np.ndarray, origin: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(X)):
        key = 0.0
        for axis in range(len(origin)):
            key += X[i, axis] - origin[axis]
        keys[i] = key


@kernel(allocates=False)
def _gather(X: np.ndarray, unsorted_keys: np.ndarray, order: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(order)):
        keys[i] = unsorted_keys[order[i]]
        for axis in range(X.shape[1]):
            rows[i, axis] = X[order[i], axis]


@kernel(allocates=False)
def _sort_ties(rows: np.ndarray, keys: np.ndarray, order: np.ndarray, start: int, stop: int) -> None:
    """Shell-sort each run of equal keys that begins in this range. That is quick on short runs and on copies."""
    for first in range(start, stop):
        if first > 0 and keys[first - 1] == keys[first]:
            continue
        end = first + 1
        while end < len(keys) and keys[end] == keys[first]:
            end += 1
        gap = end - first
        while gap > 1:
            gap = (gap * 5 // 11) | 1
            for i in range(first + gap, end):
                while i >= first + gap and precedes(rows, i, rows, i - gap):
                    order[i], order[i - gap] = order[i - gap], order[i]
                    for axis in range(rows.shape[1]):
                        rows[i, axis], rows[i - gap, axis] = rows[i - gap, axis], rows[i, axis]
                    i -= gap
