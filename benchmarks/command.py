"""The command beside the scripts that it replaces: python -m benchmarks.command {start,large}"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import best_time, print_table

CLUSTER = ["-m", "coterie", "cluster"]
RIVAL = """
import sys
import pandas as pd
from fast_plscan import PLSCAN
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1])
table["cluster"] = PLSCAN().fit_predict(StandardScaler().fit_transform(table))
table.to_csv(sys.argv[2], index=False)
"""


def seconds(arguments, repeats=1, limit=None, **environment):
    """The wall time of a whole Python process."""
    command, environment = [sys.executable, *map(str, arguments)], os.environ | environment
    run = partial(subprocess.run, command, check=True, capture_output=True, env=environment, timeout=limit)
    return best_time(run, repeats, 10)[0]


def start(folder):
    penguins, cache = [*CLUSTER, "examples/penguins.csv"], {"NUMBA_CACHE_DIR": str(folder)}
    first, later = seconds(penguins, **cache), seconds(penguins, 5, **cache)
    imports = seconds(["-c", "import sklearn.cluster, polars, numba"], 5)
    rows = [("first run", first), ("later runs", later), ("import sklearn.cluster, polars, numba", imports)]
    print_table(["penguins.csv", "seconds", "against the imports"], [(*row, row[1] / imports) for row in rows])


def large(folder, n_rows, limit):
    rng = np.random.default_rng(0)
    groups = rng.integers(20, size=n_rows)
    X = (rng.normal(size=(n_rows, 6)) + rng.uniform(-15, 15, (20, 6))[groups]) * [1, 3, 10, 30, 100, 300]
    table = pl.DataFrame(X.round(4), schema=list("abcdef"), orient="row")
    source, output = folder / "table.csv", folder / "clusters.csv"
    extras = ["--report", folder / "report.html"]

    table.head(200_000).write_csv(source)
    seconds([*CLUSTER, source, "-o", output, *extras])  # compiles
    table.write_csv(source)
    runs = {
        "coterie cluster -o": [*CLUSTER, source, "-o", output],
        "coterie cluster -o --report": [*CLUSTER, source, "-o", output, *extras],
        "pandas, StandardScaler, PLSCAN": ["-c", RIVAL, source, output],
    }
    rows = []
    for name, arguments in runs.items():
        try:
            time = seconds(arguments, limit=limit if RIVAL in arguments else None)
        except subprocess.TimeoutExpired:
            rows.append((name, f"stopped at {limit}", f"over {limit / rows[0][1]:.3g}", "-"))
            continue
        labels = pl.read_csv(output, columns=["cluster"])["cluster"]
        rows.append((name, time, time / rows[0][1] if rows else 1.0, adjusted_rand_score(groups, labels)))
    print_table([f"{n_rows:,} x 6", "seconds", "against the first", "ARI"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["start", "large"])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--limit", type=int, help="stop the rival after this many seconds")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        start(Path(name)) if given.what == "start" else large(Path(name), given.rows, given.limit)
