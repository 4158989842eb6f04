"""Time neighbours and the spanning tree beside quitefastmst, and check that both give the same distances."""

import argparse
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import quitefastmst

from benchmarks.shapes import (
    blobs,
    far_layers,
    geometric,
    grid,
    half_duplicates,
    heavy_tails,
    line,
    many_clusters,
    offset,
    rounded,
    sorted_rows,
    thin_curve,
    uniform,
)
from benchmarks.timing import best_time, print_table
from coterie._runtime import thread_count
from coterie.geometry import nearest_neighbors, spanning_tree

SHAPES = [(10**6, 2), (10**6, 3), (500_000, 5), (100_000, 10), (50_000, 20)]
SUITES = {
    "blobs": [(blobs, *shape) for shape in SHAPES],
    "spread": [
        (make, *shape) for make in (uniform, heavy_tails, half_duplicates) for shape in [(500_000, 2), (50_000, 8)]
    ],
    "awkward": [
        (make, 200_000, 3)
        for make in (grid, rounded, line, thin_curve, geometric, many_clusters, sorted_rows, offset, far_layers)
    ],
    "small": [(blobs, 200, 2), (blobs, 2_000, 2), (blobs, 2_000, 10)],
    "wide": [(blobs, 10_000, 64), (blobs, 5_000, 384)],
}


def load(source):
    """Yield the named arrays of a suite, a file or a folder of files."""
    if source in SUITES:
        for make, n, d in SUITES[source]:
            yield make.__name__.replace("_", " "), make(np.random.default_rng(0), n, d)
    else:
        for path in files(source):
            yield path.stem, np.ascontiguousarray(np.load(path)["X"], dtype=float)


def files(source):
    return [Path(source)] if Path(source).is_file() else sorted(Path(source).glob("*.npz"))


def compare(ours, theirs, X, repeats):
    """Both times, their ratio, and whether the distances agree. Indices may differ where distances tie."""
    ours(X[:200]), theirs(X[:200])
    our_time = their_time = np.inf
    calls = max(2, 40_000 // len(X))  # The first of a turn also pays for memory that the other side gave back.
    for _ in range(repeats):  # Taking turns exposes both sides to the same load.
        seconds, (our_distances, _) = best_time(lambda: ours(X), calls)
        our_time = min(our_time, seconds)
        seconds, (their_distances, _) = best_time(lambda: theirs(X), calls)
        their_time = min(their_time, seconds)
    same = np.allclose(our_distances, their_distances, rtol=1e-12, atol=0)
    return our_time, their_time, their_time / our_time, "yes" if same else "NO"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = f"{', '.join(SUITES)}, an .npz file with an array X, or a folder of such files"
    parser.add_argument("sources", nargs="*", default=list(SUITES), help=kinds)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=thread_count(None))
    options = parser.parse_args()
    for source in options.sources:
        if source not in SUITES and not files(source):
            parser.error(f"{source} is none of these: {kinds}")
    quitefastmst.omp_set_num_threads(options.threads)
    jobs = {
        "10 neighbours": (partial(nearest_neighbors, k=10), partial(quitefastmst.knn_euclid, k=10)),
        "spanning tree": (spanning_tree, quitefastmst.mst_euclid),
    }
    all_same = True
    for source in options.sources:
        for job, (ours, theirs) in jobs.items():
            threaded = partial(ours, n_jobs=options.threads)
            rows = [
                (name, f"{len(X):,} x {X.shape[1]}", *compare(threaded, theirs, X, options.repeats))
                for name, X in load(source)
            ]
            all_same &= all(row[-1] == "yes" for row in rows)
            if len(rows) > 1:
                rows.append(("geometric mean", "", "", "", geometric_mean(row[4] for row in rows), ""))
            print_table([job, "shape", "coterie (s)", "quitefastmst (s)", "speed-up", "same"], rows)
    sys.exit(0 if all_same else "The two sides disagree.")


if __name__ == "__main__":
    main()
