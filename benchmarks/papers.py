"""Rerun the experiments of the four papers against the rivals that they name.

    python -m benchmarks.papers [--uci FOLDER] [tdmst] [oicc] [asca] [chains]

FOLDER holds tae.csv and hayes-roth.csv: a header line, the features, and the class in the last column.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import DBSCAN, Birch, KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import best_time, print_table
from coterie import ASCA, TDMST, ChainClustering, OICCKMeans, datasets
from coterie.metrics import class_matched_scores

TDMST_DRAWS = 10
CHAIN_DRAWS = 50
KMEANS_STARTS = 100
# m, and the claimed gains in precision, recall and F.
OICC_SETS = {
    "iris": (0.08, (58.0, 12.7, 31.0)),
    "tae": (0.09, (72.5, 44.9, 77.7)),
    "hayes-roth": (0.06, (36.4, 17.8, 13.3)),
}


def pooled(labels: np.ndarray) -> np.ndarray:
    """Put single-row clusters together with the noise, as the paper counts isolated points as one class."""
    return np.where((labels < 0) | (np.bincount(labels + 1)[labels + 1] == 1), -1, labels)


def tdmst_settings(X: np.ndarray) -> dict[str, Iterator[np.ndarray]]:
    """Each method's labels at every setting that is tried."""
    tree = linkage(X, "single")
    heights = tree[:, 2]
    radii = np.geomspace(np.median(heights), heights[-1], 40)
    return {
        "TDMST, rho = 3": (TDMST(rho).fit_predict(X) for rho in [3]),
        "TDMST, best rho": (TDMST(rho).fit_predict(X) for rho in np.arange(1, 8.1, 0.25)),
        "MST, one threshold": (fcluster(tree, height, "distance") for height in heights[len(heights) // 2 :]),
        "k-means": (KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in range(2, 9)),
        "DBSCAN": (DBSCAN(eps, min_samples=size).fit_predict(X) for eps in radii for size in (2, 3, 4, 6, 10)),
    }


def run_tdmst() -> None:
    rows = []
    for make in (datasets.make_mixed_densities, datasets.make_spirals, datasets.make_noisy_digits):
        results: dict[str, list[tuple[float, float]]] = {}
        for X, truth in map(make, range(TDMST_DRAWS)):
            for method, settings in tdmst_settings(X).items():
                best = max(map(pooled, settings), key=lambda labels: adjusted_rand_score(truth, labels))
                accuracy = class_matched_scores(truth, best, match="recall").recall.mean()
                results.setdefault(method, []).append((accuracy, adjusted_rand_score(truth, best)))
        for method, scores in results.items():
            accuracy, ari = np.transpose(scores)
            exact = f"{np.sum(ari == 1)} of {TDMST_DRAWS}"
            rows.append([make.__name__, method, f"{accuracy.mean():.1%}", f"{ari.mean():.3f}", exact])
    print_table(["Set", "Method", "Paper's accuracy", "ARI", "Exactly right"], rows)


def run_oicc(folder: Path | None) -> None:
    sets = {"iris": load_iris(return_X_y=True)}
    if folder is None:
        print("TAE and Hayes-Roth are left out: name their folder with --uci.\n")
    else:
        tables = {name: np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1) for name in list(OICC_SETS)[1:]}
        sets |= {name: (table[:, :-1], table[:, -1].astype(int)) for name, table in tables.items()}

    def scores(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.array([*class_matched_scores(truth, labels).average(), adjusted_rand_score(truth, labels)])

    def joined(values: np.ndarray, style: str) -> str:
        return " / ".join(format(value, style) for value in values[:3])

    rows = []
    for name, (X, truth) in sets.items():
        m, claimed = OICC_SETS[name]
        model = OICCKMeans(m).fit(X)
        starts = (KMeans(3, init="random", n_init=1, random_state=seed) for seed in range(KMEANS_STARTS))
        ours, theirs = scores(truth, model.labels_), np.mean([scores(truth, s.fit_predict(X)) for s in starts], axis=0)
        gains = [joined(np.array(claimed), "+.1f"), joined(100 * (ours / theirs - 1), "+.1f")]
        aris = [f"{ours[3]:.3f}", f"{theirs[3]:.3f}"]
        rows.append([name, model.n_clusters_, joined(ours, ".3f"), joined(theirs, ".3f"), *gains, *aris])
    measures = ["OICC P / R / F", "k-means P / R / F", "Claimed gain, %", "Measured gain, %"]
    print_table(["Set", "OICC's k", *measures, "OICC ARI", "k-means ARI"], rows)


def run_asca() -> None:
    def compare(n_rows: int, n_columns: int) -> list[object]:
        accounts, truth = datasets.make_bank_accounts(n_rows, random_state=0)
        X = accounts[:, :n_columns].copy()
        asca = ASCA().fit(X)
        k = asca.n_clusters_
        # Birch's threshold is a radius about a centroid, and beta reaches across a cluster.
        rivals = [KMeans(k, random_state=0), Birch(threshold=asca.beta_ / 4, n_clusters=None)]
        models = [ASCA(asca.beta_), asca, *rivals]
        milliseconds = [1000 * best_time(lambda model=model: model.fit(X), repeats=5)[0] for model in models]
        aris = " / ".join(f"{adjusted_rand_score(truth, model.labels_):.2f}" for model in models[1:])
        return [f"{n_rows:,} x {n_columns}", k, *milliseconds, f"{1 - milliseconds[0] / milliseconds[2]:.0%}", aris]

    rows = [compare(n_rows, n_columns) for n_rows in (1_000, 10_000, 100_000) for n_columns in (1, 2)]
    times = ["ASCA given beta, ms", "ASCA choosing beta, ms", "KMeans, ms", "Birch, ms"]
    print_table(["Accounts", "k", *times, "Saved, given beta", "ARI: ASCA / KMeans / Birch"], rows)


def run_chains() -> None:
    rows = []
    for distance in (18, 14, 10):
        draws = [datasets.make_three_shapes(seed, distance=distance) for seed in range(CHAIN_DRAWS)]
        for rule in ("curvature", "vote"):
            fits = [(ChainClustering(rule=rule).fit(X), truth) for X, truth in draws]
            right = sum(model.n_clusters_ == 3 for model, _ in fits)
            ari = np.mean([adjusted_rand_score(truth, model.labels_) for model, truth in fits])
            rows.append([distance, rule, f"{right} of {CHAIN_DRAWS}", f"{ari:.3f}"])
    print_table(["Distance between groups", "Rule", "Answers 3", "ARI"], rows)


def main() -> None:
    runs = {"tdmst": run_tdmst, "oicc": lambda: run_oicc(arguments.uci), "asca": run_asca, "chains": run_chains}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("papers", nargs="*", help=f"any of {', '.join(runs)}; all by default")
    parser.add_argument("--uci", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if unknown := set(arguments.papers) - set(runs):
        parser.error(f"there is no paper named {unknown.pop()!r}")
    for name in list(OICC_SETS)[1:]:
        if arguments.uci and not (arguments.uci / f"{name}.csv").is_file():
            parser.error(f"{arguments.uci} has no {name}.csv")
    for name in arguments.papers or runs:
        print(f"\n## {name}\n")
        runs[name]()


if __name__ == "__main__":
    main()
