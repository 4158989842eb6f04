"""Average linkage in which a cluster retires once it has grown past a cap."""

import numpy as np

from coterie._runtime import inline, kernel, map_chunks
from coterie.geometry._lanes import NARROW, WIDE, load, sqrt, store
from coterie.geometry._tree import squared_distances

_TIE_BITS = np.uint64(16)  # means that differ only in these last bits are tied: rounding decides no merge
_HALF_TIE = np.uint64(1 << 15)
_BLOCK = 256  # entries of a row whose least is found without a branch


def retired_centroids(points: np.ndarray, copies: np.ndarray, cap: float, n_jobs: int | None) -> np.ndarray:
    """Return the centroids of the retired clusters, in order of merge distance. Quadratic in time and memory.

    The points are distinct and in lexicographic order, and each stands for its number of ``copies``.
    """
    # Copies merge first, at distance 0, and retire in batches.
    batches, sizes = np.divmod(copies, max(np.floor(cap) + 1, 2))
    of_copies = np.repeat(points, batches.astype(np.intp), axis=0)
    points, sizes = points[sizes > 0], sizes[sizes > 0]
    n = len(points)

    sums = _distance_sums(points, sizes, n_jobs)
    merges, heights = np.empty((n, 2), dtype=np.uint32), np.empty(n, dtype=np.uint64)
    totals, retires = points * sizes[:, None], np.zeros(n, dtype=np.bool_)
    scratch = np.zeros((2, n + 1), dtype=np.intp)
    _merge_all(sums, sizes, 1 / sizes, totals, float(cap), merges, heights, retires, scratch[0], scratch[1])

    pairs = merges[retires]
    queue = pairs[np.lexsort((pairs[:, 0], heights[retires])), 0]
    return np.concatenate([of_copies, totals[queue] / sizes[queue, None]])


def _distance_sums(points: np.ndarray, sizes: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The sums of the distances between the copies of every two points. The matrix is padded to whole tiles."""
    n_tiles = -(-len(points) // WIDE)
    padded = np.pad(np.column_stack((points, sizes)), ((0, n_tiles * WIDE - len(points)), (0, 0)))
    lanes = np.ascontiguousarray(padded.reshape(n_tiles, WIDE, padded.shape[1]).transpose(0, 2, 1))
    sums = np.empty((n_tiles * WIDE, n_tiles * WIDE + NARROW))  # An odd stride keeps a tile's rows apart in the cache.
    map_chunks(lambda start, stop: _fill_tiles(lanes, sums, start, stop), n_tiles, n_jobs, 4, "distances")
    return sums


@kernel(allocates=False)
def _fill_tiles(lanes: np.ndarray, sums: np.ndarray, start: int, stop: int) -> None:
    """Fill these rows of tiles from the diagonal on, and their mirror images. Each lane ends with its points' sizes."""
    size = lanes.shape[1] - 1
    for right in range(start, len(lanes)):
        for left in range(start, min(stop, right + 1)):
            for at in range(WIDE):
                squares = squared_distances(lanes[right][:size], 0, lanes[left], at)
                pairs = load(lanes, (right, size, 0)) * lanes[left, size, at]
                store(sums, (left * WIDE + at, right * WIDE), sqrt(squares) * pairs)
            for i in range(np.uint64(right * WIDE), np.uint64((right + (left < right)) * WIDE)):
                for j in range(np.uint64(left * WIDE), np.uint64((left + 1) * WIDE)):
                    sums[i, j] = sums[j, i]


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
        nearest, height = _nearest(sums[tip, : len(sizes)], shares, tip)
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
        _add(sums[kept, : len(sizes)], sums[gone])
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
