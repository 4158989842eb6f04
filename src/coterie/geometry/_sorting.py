"""Lexicographic order, which breaks every tie, and the order of rows by group."""

from collections.abc import Callable

import numpy as np

from coterie._runtime import inline, kernel

_FEW_KEYS = 1 << 14
_ALL_BUT_SIGN = 2**63 - 1


@inline
def precedes(points: np.ndarray, first: int, second: int) -> bool:
    """Whether one point is lexicographically smaller than another."""
    column = 0
    while column < points.shape[1] - 1 and points[first, column] == points[second, column]:
        column += 1
    return points[first, column] < points[second, column]


def argsort(keys: np.ndarray) -> np.ndarray:
    """An order that sorts `keys`, which hold no NaN. Equal keys come in any order.

    NumPy sorts values several times as fast as it sorts indices. So sort integers that hold the leading bits of each
    key above its index, and leave to `np.argsort` only the keys that those bits cannot tell apart.
    """
    if len(keys) < _FEW_KEYS:
        return np.argsort(keys)
    packed = _as_integers(keys)
    index_bits = len(keys).bit_length()
    dropped = max(int(packed.max()).bit_length() + index_bits - 64, 0)
    packed >>= dropped
    packed <<= index_bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    unsure = _in_a_run(_changes(packed >> index_bits)) if dropped else slice(0)
    packed &= (1 << index_bits) - 1
    order = packed.view(np.int64)
    exact = keys[order[unsure]]
    if (exact[1:] < exact[:-1]).any():
        order[unsure] = order[unsure][np.argsort(exact)]
    return order


def _as_integers(keys: np.ndarray) -> np.ndarray:
    """Unsigned integers from 0 up, in the order of `keys`."""
    if keys.dtype.kind == "f":
        values = np.add(keys, 0.0, dtype=np.float64).view(np.int64)  # Adding zero turns -0.0 into 0.0.
        if values.min() < 0:
            values ^= (values >> 63) & _ALL_BUT_SIGN  # Now negative floats sort like their bits too.
    else:
        values = keys.astype(np.int64)
    values -= values.min()
    return values.view(np.uint64)


def sort_by_keys(
    first_key: np.ndarray, n_tiebreaks: int, tiebreak: Callable[[int, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Sort items by `first_key`, then by ``tiebreak(0, items)``, and so on.

    Unlike `np.lexsort`, this looks at a later key only for the items that still tie. Returns the order, and for each
    place in it whether the item differs from the one before.
    """
    order = argsort(first_key)
    differs = _changes(first_key.take(order))
    tied = np.flatnonzero(_in_a_run(differs))
    for level in range(n_tiebreaks):
        if not len(tied):
            break
        items, run_starts = order[tied], differs[tied]
        key = tiebreak(level, items)
        if not (_changes(key) & ~run_starts).any():
            continue
        by_key = argsort(key)
        # One integer holds the run and the place by key, since sorting values is much faster than a stable argsort.
        packed = np.sort(np.cumsum(run_starts)[by_key] << 32 | np.arange(len(tied)))
        within_runs = by_key[packed & 0xFFFFFFFF]
        order[tied] = items[within_runs]
        differs[tied] = run_starts = run_starts | _changes(key[within_runs])
        tied = tied[_in_a_run(run_starts)]
    return order, differs


def sort_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`sort_by_keys` with the columns of `X` as keys."""
    return sort_by_keys(np.ascontiguousarray(X[:, 0]), X.shape[1] - 1, lambda level, rows: X[rows, level + 1])


def ranks(order: np.ndarray) -> np.ndarray:
    """Each item's place in `order`."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def _changes(values: np.ndarray) -> np.ndarray:
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def _in_a_run(differs: np.ndarray) -> np.ndarray:
    tied = ~differs
    tied[:-1] |= ~differs[1:]
    return tied


def members(groups: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of group i are ``rows[borders[i]:borders[i + 1]]``, in rising order."""
    rows, borders = np.empty(len(groups), np.int64), np.zeros(n_groups + 2, np.int64)
    counting_sort(groups.astype(np.int32, copy=False), borders, rows)
    return rows, borders[:-1]


@kernel(allocates=False)
def counting_sort(groups: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> None:
    """Sort the rows by group. `starts` comes as zeros, two more than the groups, and its last entry is left spare."""
    for group in groups:
        starts[group + 2] += 1
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for row in range(len(groups)):
        rows[starts[groups[row] + 1]] = row
        starts[groups[row] + 1] += 1
