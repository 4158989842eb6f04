"""Time neighbours and the spanning tree beside quitefastmst, and check that both give the same distances."""

import argparse
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import quitefastmst

from benchmarks.timing import best_time, print_table
from coterie._runtime import thread_count
from coterie.geometry import nearest_neighbors, spanning_tree


def blobs(rng, n, d):
    return rng.uniform(-10, 10, (20, d))[rng.integers(20, size=n)] + rng.normal(size=(n, d))


def uniform(rng, n, d):
    return rng.random((n, d))


def heavy_tails(rng, n, d):
    return rng.standard_cauchy((n, d))


def half_duplicates(rng, n, d):
    return rng.permutation(np.tile(blobs(rng, n // 2, d), (2, 1)))


def grid(rng, n, d):
    return rng.permutation(np.indices([round(n ** (1 / d))] * d, float).reshape(d, -1).T).copy()


def line(rng, n, d):
    return np.outer(rng.random(n), rng.normal(size=d))


def geometric(rng, n, d):
    return 2.0 ** rng.uniform(-100, 100, (n, d))


def many_clusters(rng, n, d):
    return rng.uniform(0, 1000, (5000, d))[rng.integers(5000, size=n)] + rng.normal(0, 0.1, (n, d))


def thin_curve(rng, n, d):
    return np.sin(np.outer(rng.uniform(0, 2 * np.pi, n), np.arange(3, 3 + d)) + np.arange(d))


def sorted_rows(rng, n, d):
    X = blobs(rng, n, d)
    return X[np.argsort(X[:, 0])]


def offset(rng, n, d):
    return blobs(rng, n, d) + 1e9


def rounded(rng, n, d):
    return blobs(rng, n, d).round(2 if d < 4 else 0)


def far_layers(rng, n, d):
    """A column of timestamps with three values. All distances between two layers round to the same number."""
    return np.column_stack([rng.integers(3, size=n) * 1e12, rng.normal(size=(n, d - 1))])


SUITES = {
    "blobs": [(blobs, *shape) for shape in [(10**6, 2), (10**6, 3), (500_000, 5), (100_000, 10), (50_000, 20)]],
    "awkward": [
        *((make, *shape) for make in (uniform, heavy_tails, half_duplicates) for shape in [(500_000, 2), (50_000, 8)]),
        (grid, 250_000, 2),
        (line, 250_000, 3),
        (geometric, 250_000, 2),
    ],
    "wide": [(blobs, 10_000, 64), (blobs, 5_000, 384)],
}


def load(source):
    """Yield the named arrays of a suite or of a file."""
    if source in SUITES:
        for make, n, d in SUITES[source]:
            yield make.__name__.replace("_", " "), make(np.random.default_rng(0), n, d)
    else:
        yield Path(source).stem, np.ascontiguousarray(np.load(source)["X"], dtype=float)


def compare(ours, theirs, X):
    """Both times, their ratio, and whether the distances agree. Indices may differ where distances tie."""
    ours(X[:200]), theirs(X[:200])
    our_time, (our_distances, _) = best_time(lambda: ours(X))
    their_time, (their_distances, _) = best_time(lambda: theirs(X))
    same = np.allclose(our_distances, their_distances, rtol=1e-12, atol=0)
    return our_time, their_time, their_time / our_time, "yes" if same else "NO"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=list(SUITES), help=f"{', '.join(SUITES)}, or .npz files with X")
    parser.add_argument("--threads", type=int, default=thread_count(None))
    options = parser.parse_args()
    quitefastmst.omp_set_num_threads(options.threads)
    jobs = {
        "10 neighbours": (partial(nearest_neighbors, k=10), partial(quitefastmst.knn_euclid, k=10)),
        "spanning tree": (spanning_tree, quitefastmst.mst_euclid),
    }
    all_same = True
    for source in options.sources:
        for job, (ours, theirs) in jobs.items():
            rows = [
                (name, f"{len(X):,} x {X.shape[1]}", *compare(partial(ours, n_jobs=options.threads), theirs, X))
                for name, X in load(source)
            ]
            all_same &= all(row[-1] == "yes" for row in rows)
            if len(rows) > 1:
                rows.append(("geometric mean", "", "", "", geometric_mean(row[4] for row in rows), ""))
            print_table([job, "shape", "coterie (s)", "quitefastmst (s)", "speed-up", "same"], rows)
    sys.exit(0 if all_same else "The two sides disagree.")


if __name__ == "__main__":
    main()
