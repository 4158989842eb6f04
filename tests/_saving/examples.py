"""One small fitted model of every kind, and the script that saves them for later releases to be tested on.

    python -m tests._saving.examples

Run it once for each new format version. The files of a released version must never change.
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from scipy.spatial.distance import cdist

import coterie
from coterie._saving.schema import current_version

SAVED = Path(__file__).parent / "saved"


def blobs(n_columns, seed):
    centres = np.random.default_rng(0).normal(0, 9, (3, n_columns))
    noise = np.random.default_rng(seed).normal(size=(90, n_columns))
    return (np.repeat(centres, [40, 30, 20], axis=0) + noise).round(2)


def table(seed):
    """Every kind of column that the preparation knows, with gaps and a row to skip."""
    X = blobs(4, seed)
    columns = {
        "id": range(len(X)),
        "name": [f"Customer {chr(65 + row % 26)}{chr(97 + row // 26)}" for row in range(len(X))],
        "price": [None if row % 9 == 0 else f"${value + 30:.2f}" for row, value in enumerate(X[:, 0])],
        "spent": np.exp(X[:, 1] / 2).round(5),
        "latitude": X[:, 2] + 40,
        "longitude": X[:, 3],
        "region": np.repeat(["north", "south", "east"], [40, 30, 20]),
        "likes": np.repeat(["tea", "coffee"], [40, 50]),
    }
    return pl.concat([frame := pl.DataFrame(columns), frame.clear(1).with_columns(name=pl.lit("Nobody"))])


@cache
def examples():
    """By name: the fitted model, the rows that it was fitted to, and new rows."""
    plain = blobs(2, 1), blobs(2, 2)[::3]
    recipes = {
        "auto": (coterie.AutoCluster(), *plain),
        "auto-segments": (coterie.AutoCluster(n_clusters=5), *plain),
        "auto-no-groups": (coterie.AutoCluster(), plain[0][:40], plain[1]),
        "auto-haversine": (coterie.AutoCluster(metric="haversine"), *plain),
        "auto-axes": (coterie.AutoCluster(), blobs(12, 1), blobs(12, 2)[::9]),
        "auto-cosine": (coterie.AutoCluster(metric="cosine"), *plain),
        "auto-sparse": (coterie.AutoCluster(), *map(sparse.csr_array, plain)),
        "auto-precomputed": (
            coterie.AutoCluster(metric="precomputed"),
            *(cdist(X, plain[0]) for X in (plain[0], plain[1][::5])),
        ),
        "tdmst": (coterie.TDMST(), *plain),
        "oicc": (coterie.OICCKMeans(), *plain),
        "asca": (coterie.ASCA(), *plain),
        "asca-one-column": (coterie.ASCA(), *(X[:, :1] for X in plain)),
        "chain": (coterie.ChainClustering(), *(pl.DataFrame(X, ["a", "b"]) for X in plain)),
        "table": (coterie.TableCluster(coterie.AutoCluster()), table(1), table(2)[::3]),
        "preparer": (coterie.TablePreparer(columns=["region", "likes", "price"]), table(1), table(2)[::3]),
    }
    return {name: (model.fit(X), X, new) for name, (model, X, new) in recipes.items()}


def answers(model, X):
    """What the model says of new rows, by method."""
    methods = [name for name in ("predict", "predict_proba", "outlier_scores", "transform") if hasattr(model, name)]
    return {name: getattr(model, name)(X).tolist() for name in methods}


def rows_to_json(X):
    if isinstance(X, pl.DataFrame):
        return {"frame": X.to_dict(as_series=False)}
    return {"sparse": X.toarray().tolist()} if sparse.issparse(X) else {"array": X.tolist()}


def rows_from_json(stored):
    [(form, rows)] = stored.items()
    return {"frame": pl.DataFrame, "sparse": sparse.csr_array, "array": np.array}[form](rows)


def main():
    folder = SAVED / f"version-{current_version()}"
    if folder.exists():
        sys.exit(f"{folder} exists. Add a migration or, if that version was never released, delete the folder.")
    folder.mkdir(parents=True)
    for name, (model, _, new) in examples().items():
        coterie.save(model, folder / f"{name}.coterie")
        expected = {"class": type(model).__name__, "rows": rows_to_json(new), "answers": answers(model, new)}
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
