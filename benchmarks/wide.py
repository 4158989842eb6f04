"""Measure AutoCluster on many columns, beside EVoC and the libraries for approximate neighbours.

    python -m benchmarks.wide [--suites FOLDER] JOB...

FOLDER holds the folders `wide` and `shapes` of .npz files, each with `X` and a row of `labels` for each reference.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from benchmarks.embeddings import embeddings, records
from benchmarks.neighbor_libraries import LIBRARIES
from benchmarks.timing import best_time, print_table
from coterie import AutoCluster
from coterie._auto.communities import N_NEIGHBORS


def load(folder, dtype=np.float32):
    paths = sorted(folder.glob("*.npz"))
    if not paths:
        raise SystemExit(f"{folder} has no .npz files. Give their parent folder with --suites.")
    for path in paths:
        with np.load(path) as data:
            yield path.stem, data["X"].astype(dtype), data["labels"]


def score(references, labels):
    return max(adjusted_rand_score(truth[truth >= 0], labels[truth >= 0]) for truth in references)


def quality(suites):
    """The adjusted Rand index of the default clusters, and of the best resolution of the same fit."""
    rows = []
    for name, X, references in load(suites / "wide"):
        model = AutoCluster().fit(X)
        levels = [model.recut(resolution=resolution) for resolution in 2 ** np.linspace(-2, 2, 65)]
        best = max(levels, key=lambda level: score(references, level.labels_))
        cells = [cell for level in (model, best) for cell in (level.n_clusters_, score(references, level.labels_))]
        rows.append([name, "{:,} x {}".format(*X.shape), len(set(references[0])), *cells])
    rows.append(["mean", "", "", "", np.mean([row[4] for row in rows]), "", np.mean([row[6] for row in rows])])
    print_table(["Set", "Shape", "Classes", "Clusters", "ARI", "Best level", "Its ARI"], rows)


def _race(X, repeats):
    from evoc import EVoC

    AutoCluster().fit(X[:3000]), EVoC().fit(X[:3000])
    return [best_time(partial(build().fit, X), repeats, budget=20) for build in (AutoCluster, EVoC)]


def speed(suites):
    """Seconds beside EVoC on each wide set."""
    rows = [[name, *(seconds for seconds, _ in _race(X, 2))] for name, X, _ in load(suites / "wide")]
    rows.append(["total", *np.sum([row[1:] for row in rows], axis=0)])
    print_table(["Set", "AutoCluster, s", "EVoC, s", "Times as fast"], [[*row, row[2] / row[1]] for row in rows])


def large(_):
    """Seconds beside EVoC on 200,000 generated embeddings."""
    X, truth = embeddings(200_000)
    (ours, model), (theirs, rival) = _race(X, 2)
    scores = [adjusted_rand_score(truth, fitted.labels_) for fitted in (model, rival)]
    print_table(
        ["AutoCluster, s", "EVoC, s", "Times as fast", "ARI", "EVoC's ARI"], [[ours, theirs, theirs / ours, *scores]]
    )


def _fit_alone(n_rows):
    import resource

    X, truth = embeddings(n_rows)
    AutoCluster().fit(X[:3000])
    start = time.perf_counter()
    labels = AutoCluster().fit_predict(X)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return [f"{n_rows:,}", seconds, peak / 2**30, peak / X.nbytes, adjusted_rand_score(truth, labels)]


def memory(_):
    """Time and the peak memory of a whole process, input included, up to 1,000,000 x 384 float32. For Linux."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(_fit_alone, [250_000, 1_000_000]))
    print_table(["Rows", "Seconds", "Peak, GiB", "Times the input", "ARI"], rows)


def _recall(X, indices):
    """The share of the listed neighbours of some 500 rows that are no farther than their true last neighbour."""
    probes = np.arange(0, len(X), len(X) // 500)
    limits = NearestNeighbors(n_neighbors=N_NEIGHBORS + 1).fit(X).kneighbors(X[probes])[0][:, -1]
    found = indices[probes]
    distances = np.linalg.norm(X[found] - X[probes, None], axis=2)
    near = (found >= 0) & (found != probes[:, None]) & (distances <= limits[:, None] * (1 + 1e-5))
    return near.sum(axis=1).clip(max=N_NEIGHBORS).mean() / N_NEIGHBORS


def neighbors(suites):
    """Each library's seconds and recall for the neighbour graph, and whether a second run gives the same graph."""
    sets = {name: np.unique(X, axis=0) for name, X, _ in load(suites / "wide")}
    sets["generated"] = embeddings(50_000)[0]
    rows = []
    for library, search in LIBRARIES.items():
        same = np.array_equal(*(search(sets["generated"][:5000], N_NEIGHBORS) for _ in range(2)))
        results = [best_time(partial(search, X, N_NEIGHBORS), repeats=1) for X in sets.values()]
        cells = (
            f"{seconds:.2f} s, {_recall(X, found):.3f}"
            for X, (seconds, found) in zip(sets.values(), results, strict=True)
        )
        rows.append([library, *cells, "yes" if same else "no"])
    print_table(["Search", *sets, "Repeatable"], rows)


def rotation(suites):
    """The `shapes` sets, turned into more columns, with noise whose length is a tenth of a typical neighbour's."""
    rng, results = np.random.default_rng(0), {columns: [] for columns in (10, 50, 300)}
    for _, X, references in load(suites / "shapes", np.float64):
        plain = AutoCluster().fit_predict(X)
        reach = np.median(NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[0][:, -1])
        for columns, scores in results.items():
            turned = X @ np.linalg.qr(rng.normal(size=(columns, X.shape[1])))[0].T
            labels = AutoCluster().fit_predict(turned + rng.normal(size=turned.shape) * 0.1 * reach / columns**0.5)
            scores.append([score(references, plain), score(references, labels), adjusted_rand_score(plain, labels)])
    rows = [[columns, *np.mean(scores, axis=0)] for columns, scores in results.items()]
    print_table(["Columns", "ARI before", "ARI after", "ARI of the two answers"], rows)


def structureless(_):
    """The number of clusters in data that have none."""
    rng, shapes = np.random.default_rng(0), [(200, 64), (500, 4096), (2000, 768), (10_000, 64), (10_000, 384)]
    kinds = {
        "normal": rng.standard_normal,
        "uniform": rng.random,
        "log-normal": lambda shape: rng.lognormal(size=shape),
        "stretched": lambda shape: rng.normal(size=shape) / np.arange(1, shape[1] + 1),
        "yes or no": lambda shape: rng.random(shape) < 0.2,
        "one topic": lambda shape: embeddings(*shape, topics=1)[0],
    }
    rows = [[kind, *(AutoCluster().fit(make(shape)).n_clusters_ for shape in shapes)] for kind, make in kinds.items()]
    print_table(["Kind", *("{:,} x {:,}".format(*shape) for shape in shapes)], rows)


def tables(_):
    """The adjusted Rand index on 200 generated tables of 9 to 60 columns."""
    results = {}
    for X, truth in map(records, range(200)):
        kind = "one class" if not truth.any() else "up to 1,000 rows" if len(X) <= 1000 else "more rows"
        results.setdefault(kind, []).append(adjusted_rand_score(truth, AutoCluster().fit_predict(X)))
    print_table(["Tables", "Count", "ARI"], [[kind, len(scores), np.mean(scores)] for kind, scores in results.items()])


def main():
    jobs = {job.__name__: job for job in (quality, speed, large, memory, neighbors, rotation, structureless, tables)}
    epilog = "\n".join(f"{name:15}{job.__doc__}" for name, job in jobs.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="+", choices=jobs, metavar="JOB")
    parser.add_argument("--suites", type=Path, default=Path("suites"), metavar="FOLDER")
    options = parser.parse_args()
    for name in options.jobs:
        jobs[name](options.suites)


if __name__ == "__main__":
    main()
