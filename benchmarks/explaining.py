"""The time to explain, report, save and load.

python -m benchmarks.explaining
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import coterie
from benchmarks.timing import best_time, print_table


def blobs(n_rows, n_columns, n_groups):
    random = np.random.default_rng(0)
    centres = random.normal(0, 10, (n_groups, n_columns))
    return pl.DataFrame(centres[random.integers(n_groups, size=n_rows)] + random.normal(size=(n_rows, n_columns)))


def measure(table, folder):
    model = coterie.TableCluster().fit(table)
    report, saved = Path(folder, "report.html"), Path(folder, "model")
    explaining, explanation = best_time(model.explain)
    tasks = (
        lambda: explanation.write_report(report),
        lambda: explanation.row(0),
        lambda: coterie.save(model, saved),
        lambda: coterie.load(saved),
    )
    times = [explaining, *(best_time(task)[0] for task in tasks)]
    return [model.n_clusters_, *times, report.stat().st_size / 1e6, saved.stat().st_size / 1e6]


def main():
    tables = {
        "penguins": pl.read_csv("examples/penguins.csv", null_values="NA"),
        "100,000 x 2": blobs(100_000, 2, 20),
        "5,000,000 x 6": blobs(5_000_000, 6, 8),
    }
    header = ["table", "clusters", "explain s", "report s", "row s", "save s", "load s", "report MB", "model MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, [[name, *measure(table, folder)] for name, table in tables.items()])


if __name__ == "__main__":
    main()
