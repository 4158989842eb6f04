"""Score `AutoCluster()` on folders of labelled sets, beside rivals that are not told k either.

    python -m benchmarks.quality FOLDER [FOLDER ...] [--sets] [--rivals] [--told-k] [--mirrored]

A set is NAME.npz with `X` and `labels` (a row for each reference labeling, -1 for noise), or NAME.data.gz with
NAME.labels0.gz and so on, as in github.com/gagolews/clustering-data-v1 (0 for noise). Its score is the adjusted Rand
index against the closest reference, without the rows that the reference calls noise. Rows that a rival calls noise
take the label of the nearest row that has one.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.timing import print_table
from coterie import AutoCluster


def load(folder):
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as data:
            yield path.stem, data["X"], data["labels"]
    for path in sorted(folder.glob("*.data.gz")):
        name = path.name.removesuffix(".data.gz")
        references = [np.loadtxt(file, int) - 1 for file in sorted(folder.glob(f"{name}.labels*.gz"))]
        yield name, np.loadtxt(path, ndmin=2), references


def mirror_images(X):
    """Eight copies with the same distances: the columns reversed or not, and the odd or even ones negated or not."""
    for step, *signs in itertools.product((1, -1), repeat=3):
        yield X[:, ::step] * np.resize(signs, X.shape[1])


def kmeans_sweep(X, most=20):
    sweep = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, most + 1)]
    return max(sweep, key=lambda labels: silhouette_score(X, labels, sample_size=2000, random_state=0))


def plscan(X):
    from fast_plscan import PLSCAN

    return PLSCAN().fit_predict(X)


RIVALS = {
    "HDBSCAN, min_cluster_size=15": lambda X, _: HDBSCAN(15, copy=True).fit_predict(X),
    "PLSCAN": lambda X, _: plscan(X),
    "k-means, best silhouette": lambda X, _: kmeans_sweep(X),
}


def score(method, X, references):
    """The adjusted Rand index, the number of clusters, and whether a reference has that number."""
    counts = [len(np.unique(truth[truth >= 0])) for truth in references]
    labels = np.array(method(X, counts[0]))
    if 0 < (noise := labels < 0).sum() < len(X):
        labels[noise] = KNeighborsClassifier(1).fit(X[~noise], labels[~noise]).predict(X[noise])
    k = len(np.unique(labels))
    return max(adjusted_rand_score(truth[truth >= 0], labels[truth >= 0]) for truth in references), k, k in counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--sets", action="store_true", help="also print a line for each set")
    parser.add_argument("--rivals", action="store_true", help="also run " + "; ".join(RIVALS))
    parser.add_argument("--told-k", action="store_true", help="also run AutoCluster with the first reference's k")
    parser.add_argument("--mirrored", action="store_true", help="score eight mirror images of each set")
    options = parser.parse_args()
    methods = {"AutoCluster()": lambda X, _: AutoCluster().fit_predict(X), **(RIVALS if options.rivals else {})}
    if options.told_k:
        methods["AutoCluster(k)"] = lambda X, k: AutoCluster(k).fit_predict(X)
    for folder in options.folders:
        if not (sets := list(load(folder))):
            parser.error(f"{folder} has no .npz or .data.gz files")
        if options.mirrored:
            sets = [(name, image, references) for name, X, references in sets for image in mirror_images(X)]
        results = {label: [score(method, *data) for _, *data in sets] for label, method in methods.items()}
        means = {label: np.mean(scores, axis=0) for label, scores in results.items()}
        header = f"{folder.name}, {len(sets)} sets", "ARI", "k right"
        print_table(header, [[label, f"{ari:.3f}", f"{right:.0%}"] for label, (ari, _, right) in means.items()])
        if options.sets:
            cells = [[f"{ari:.3f} (k={k})" for ari, k, _ in scores] for scores in results.values()]
            print_table(["Set", *methods], zip([name for name, _, _ in sets], *cells, strict=True))


if __name__ == "__main__":
    main()
