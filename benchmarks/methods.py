"""Time the four published methods beside their rivals, on 20 Gaussian blobs.

    python -m benchmarks.methods [tdmst] [chains] [asca] [oicc] [extremes]

`extremes` has no rival: it shows how the time grows with the rows when a parameter is extreme.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
from scipy.cluster.hierarchy import linkage
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from benchmarks.timing import best_time, print_table
from coterie import ASCA, TDMST, ChainClustering, OICCKMeans

N_ROWS = 1_000_000
Row = list[object]


def blobs(n_rows: int, n_columns: int = 2) -> np.ndarray:
    centers = np.random.default_rng(0).uniform(-100, 100, (20, n_columns))
    if n_columns == 1:
        centers = 20.0 * np.arange(20)[:, None]  # random ones on a line would overlap
    return make_blobs(n_rows, centers=centers, random_state=0)[0]


def warm_time(function: Callable[[np.ndarray], object], X: np.ndarray) -> float:
    function(X[:3000])
    return best_time(lambda: function(X), repeats=5)[0]


def race(model: object, X: np.ndarray, rivals: Callable[[int], dict[str, Callable]]) -> Iterator[Row]:
    """Time the model, and then the rivals, which are told the number of clusters that it found."""
    ours = warm_time(model.fit, X)
    for name, rival in rivals(model.n_clusters_).items():
        theirs = warm_time(rival, X)
        yield [repr(model), f"{len(X):,} x {X.shape[1]}", f"{model.n_clusters_:,}", ours, name, theirs, ours / theirs]


def time_tdmst() -> Iterator[Row]:
    from quitefastmst import mst_euclid

    yield from race(TDMST(), blobs(N_ROWS), lambda _: {"quitefastmst, the tree alone": mst_euclid})


def time_chains() -> Iterator[Row]:
    from fast_plscan import PLSCAN

    yield from race(ChainClustering(), blobs(N_ROWS), lambda _: {"PLSCAN": PLSCAN().fit})


def time_asca() -> Iterator[Row]:
    def kmeans(k: int) -> dict[str, Callable]:
        return {"KMeans": KMeans(k, random_state=0).fit}

    yield from race(ASCA(), blobs(N_ROWS), kmeans)
    yield from race(ASCA(), blobs(N_ROWS, 1), lambda k: kmeans(k) | {"numpy.argsort": lambda X: np.argsort(X[:, 0])})


def time_oicc() -> Iterator[Row]:
    for model in (OICCKMeans(), OICCKMeans(m=0.02, theta=0.1)):
        yield from race(model, blobs(N_ROWS), lambda k: {"KMeans, n_init=10": KMeans(k, n_init=10, random_state=0).fit})
    yield from race(OICCKMeans(), blobs(10_000), lambda _: {"SciPy, average linkage": lambda X: linkage(X, "average")})


def time_extremes() -> Iterator[Row]:
    share = np.random.default_rng(0).permutation(N_ROWS).astype(float)
    data = {"blobs": blobs(N_ROWS), "rows with one sum": np.column_stack([share, N_ROWS - share])}
    for model, name in [
        (TDMST(rho=0.01), "blobs"),
        (ASCA(beta=0.01), "blobs"),
        (ASCA(beta=1e-9), "rows with one sum"),
        (OICCKMeans(m=1e-6), "blobs"),
    ]:
        few, many = (warm_time(model.fit, data[name][:n_rows]) for n_rows in (N_ROWS // 10, N_ROWS))
        yield [repr(model), name, few, many]


def time_crowded_anchors() -> Iterator[Row]:
    """Most rows become anchors, and in so many columns the tree rules few of them out."""
    X, model = np.random.default_rng(0).normal(size=(100_000, 30)), ASCA(beta=18)
    yield [repr(model), "normal, 30 columns", *(warm_time(model.fit, X[:n_rows]) for n_rows in (10_000, 100_000))]


def main() -> None:
    races = {"tdmst": time_tdmst, "chains": time_chains, "asca": time_asca, "oicc": time_oicc}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help="all by default")
    parts = parser.parse_args().parts or [*races, "extremes"]
    if unknown := set(parts) - {*races, "extremes"}:
        parser.error(f"there is no part named {unknown.pop()!r}")
    if rows := [row for name in parts if name in races for row in races[name]()]:
        print_table(["Method", "Data", "k", "Seconds", "Rival", "Rival's seconds", "Ratio"], rows)
    if "extremes" in parts:
        print_table(["Method", "Data", f"{N_ROWS // 10:,} rows", f"{N_ROWS:,} rows"], list(time_extremes()))
        print_table(["Method", "Data", "10,000 rows", "100,000 rows"], list(time_crowded_anchors()))


if __name__ == "__main__":
    main()
