"""Average linkage in which a cluster retires once it has grown past a cap."""

import numpy as np

from coterie._runtime import inline, kernel, map_chunks

_TIE_BITS = np.uint64(16)  # means that differ only in these last bits are tied: rounding decides no merge
_HALF_TIE = np.uint64(1 << 15)
_BLOCK = 256  # columns of the matrix that are filled together, to stay in cache


def retired_centroids(points: np.ndarray, copies: np.ndarray, cap: float, n_jobs: int | None) -> np.ndarray:
    """Return the centroids of the retired clusters, in order of merge distance. Quadratic in time and memory.

    The points are distinct and in lexicographic order, and each stands for its number of ``copies``.
    """
    # Copies merge first, at distance 0, and retire in batches.
    batches, sizes = np.divmod(copies, max(np.floor(cap) + 1, 2))
    of_copies = np.repeat(points, batches.astype(np.intp), axis=0)
    points, sizes = points[sizes > 0], sizes[sizes > 0]
    n = len(points)

    sums, columns = np.empty((n, n)), points.T.copy()
    map_chunks(lambda start, stop: _fill_sums(columns, sizes, sums, start, stop), n, n_jobs, 128, "distances")
    merges, heights = np.empty((n, 2), dtype=np.uint32), np.empty(n, dtype=np.uint64)
    totals, retires = points * sizes[:, None], np.zeros(n, dtype=np.bool_)
    scratch = np.zeros((2, n + 1), dtype=np.intp)
    _merge_all(sums, sizes, 1 / sizes, totals, float(cap), merges, heights, retires, scratch[0], scratch[1])

    pairs = merges[retires]
    queue = pairs[np.lexsort((pairs[:, 0], heights[retires])), 0]
    return np.concatenate([of_copies, totals[queue] / sizes[queue, None]])


@kernel(allocates=False)
def _fill_sums(columns: np.ndarray, sizes: np.ndarray, sums: np.ndarray, start: int, stop: int) -> None:
    """Set ``sums[i, j]`` to the sum of the distances between the copies of i and the copies of j."""
    for first in range(0, len(sizes), _BLOCK):
        weights = sizes[first : first + _BLOCK]
        for i in range(start, stop):
            block = sums[i, first : first + _BLOCK]
            for j in range(len(block)):
                block[j] = 0.0
            for axis in range(len(columns)):
                own, others = columns[axis, i], columns[axis, first : first + _BLOCK]
                for j in range(len(block)):
                    block[j] += (others[j] - own) ** 2
            size = sizes[i]
            for j in range(len(block)):
                block[j] = np.sqrt(block[j]) * (size * weights[j])


@kernel(allocates=False)
def _merge_all(
    sums: np.ndarray,
    sizes: np.ndarray,
    shares: np.ndarray,
    totals: np.ndarray,
    cap: float,
    merges: np.ndarray,
    heights: np.ndarray,
    retires: np.ndarray,
    chain: np.ndarray,
    merges_seen: np.ndarray,
) -> None:
    """Follow nearest-neighbour chains. A cluster goes by its first point; its share is 1 / size, or inf if it is gone.

    Columns are never written, which would miss the cache at every entry: a row catches up on the merges when read.
    """
    n_active, n_merges, depth, seed = len(sizes), 0, 0, 0
    while n_active >= 2:
        if depth == 0:
            while shares[seed] == np.inf:
                seed += 1
            chain[0], depth = seed, 1
        tip = chain[depth - 1]
        _catch_up(sums[tip], merges, merges_seen[tip], n_merges)
        merges_seen[tip] = n_merges
        nearest, height = _nearest(sums[tip], shares, tip)
        place = depth - 2
        while place >= 0 and chain[place] != nearest:  # only rounding can close the chain further back
            place -= 1
        if place < 0:
            chain[depth] = nearest
            depth += 1
            continue

        depth = place
        _catch_up(sums[nearest], merges, merges_seen[nearest], n_merges)
        merges_seen[nearest] = n_merges
        kept, gone = min(tip, nearest), max(tip, nearest)
        _add(sums[kept], sums[gone])
        _add(totals[kept], totals[gone])
        sizes[kept] += sizes[gone]
        retired = sizes[kept] > cap
        shares[kept], shares[gone] = np.inf if retired else 1 / sizes[kept], np.inf
        merges[n_merges, 0], merges[n_merges, 1], heights[n_merges], retires[n_merges] = kept, gone, height, retired
        n_merges += 1
        n_active -= 2 if retired else 1


@inline
def _catch_up(row: np.ndarray, merges: np.ndarray, start: int, stop: int) -> None:
    missed = merges[start:stop]
    for merge in range(len(missed)):
        row[missed[merge, 0]] += row[missed[merge, 1]]


@inline
def _add(into: np.ndarray, row: np.ndarray) -> None:
    for j in range(len(into)):
        into[j] += row[j]


@inline
def _nearest(row: np.ndarray, shares: np.ndarray, own: int) -> tuple[int, np.uint64]:
    """Return the first of the nearest clusters, and its mean distance as an integer that sorts the same way."""
    share, shares[own] = shares[own], np.inf
    best, best_start = _rounded(np.inf), 0
    for start in range(0, len(row), _BLOCK):
        block, block_shares = row[start : start + _BLOCK], shares[start : start + _BLOCK]
        least = best
        for j in range(len(block)):
            least = min(least, _rounded(block[j] * (share * block_shares[j])))
        if least < best:
            best, best_start = least, start
    nearest = best_start
    while _rounded(row[nearest] * (share * shares[nearest])) != best:
        nearest += 1
    shares[own] = share
    return nearest, best


@inline
def _rounded(mean: float) -> np.uint64:
    """Unlike floats, integers have a minimum that vectorises. A NaN, from 0 * inf, sorts after infinity."""
    return (np.float64(mean).view(np.uint64) + _HALF_TIE) >> _TIE_BITS
