"""Time `AutoCluster().fit` beside its fastest rivals, on 20 Gaussian blobs.

    python -m benchmarks.auto [large] [small] [memory]

`large` races PLSCAN, `small` races two builds of HDBSCAN, and `memory` fits 10,000,000 x 2 in a fresh process.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import geometric_mean

from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import best_time, print_table
from coterie import AutoCluster

SHAPES = [(1_000_000, 2), (1_000_000, 3), (500_000, 5), (100_000, 10), (50_000, 20)]


def blobs(n_rows, n_columns):
    """Unit blobs in a box of side 20, where some overlap in two or three columns."""
    return make_blobs(n_rows, n_columns, centers=20, random_state=0)


def large():
    from fast_plscan import PLSCAN

    rows = []
    for shape in SHAPES:
        X, truth = blobs(*shape)
        AutoCluster().fit(X[:5000]), PLSCAN().fit(X[:5000])
        ours, model = best_time(partial(AutoCluster().fit, X), budget=3)
        theirs, rival = best_time(partial(PLSCAN().fit, X), budget=3)
        scores = [adjusted_rand_score(truth, fitted.labels_) for fitted in (model, rival)]
        rows.append(["{:,} x {}".format(*shape), ours, theirs, theirs / ours, model.n_clusters_, *scores])
    print_table(["Data", "AutoCluster, s", "PLSCAN, s", "Times as fast", "Clusters", "ARI", "PLSCAN's ARI"], rows)
    print(f"Geometric mean: {geometric_mean(row[3] for row in rows):.2f} times as fast")


def small():
    import hdbscan

    rows = []
    for shape in [(200, 2), (200, 10), (2000, 2), (2000, 10)]:
        X = blobs(*shape)[0]
        models = AutoCluster(), HDBSCAN(copy=False), hdbscan.HDBSCAN()
        times = [1000 * best_time(partial(model.fit(X).fit, X), repeats=30, budget=0.5)[0] for model in models]
        rows.append(["{:,} x {}".format(*shape), *times])
    print_table(["Data", "AutoCluster, ms", "scikit-learn's HDBSCAN, ms", "hdbscan, ms"], rows)


def _fit_ten_million():
    X = blobs(10_000_000, 2)[0]
    AutoCluster().fit(X[:5000])
    start = time.perf_counter()
    AutoCluster().fit(X)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def memory():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        print("10,000,000 x 2: {:.1f} s, {:.2f} GiB at the peak".format(*pool.submit(_fit_ten_million).result()))


def main():
    parts = {part.__name__: part for part in (large, small, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=parts, metavar="PART")
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
