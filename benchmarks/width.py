"""Time every public entry on awkward data of every size, beside its fastest rival.

    python -m benchmarks.width [--entries 'ASCA*' ...] [--kinds ...] [--rows ...] [--columns ...] [--no-rivals]

The whole table takes hours, so choose a slice; --list names the entries. Growth is per tenfold rows, from the size
before. Memory is the peak that Python and NumPy allocate, which leaves out Polars' own. Commands run in the process, so
their times leave out its start. The last table repeats the lines that miss a target.
"""

import argparse
import contextlib
import io
import itertools
import math
import multiprocessing
import signal
import tempfile
import time
import tracemalloc
import warnings
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import coterie
from benchmarks import shapes
from benchmarks.timing import best_time, print_table
from coterie import geometry

KINDS = ["heavy_tails", "mostly_duplicates", "integers", "thin_curve", "one_giant", "many_clusters", "sorted_rows"]
ESTIMATORS = ["AutoCluster", "TDMST", "ChainClustering", "ASCA", "OICCKMeans"]
PLOTS = {
    "TDMST": ["tdmst_tree", "tdmst_thresholds"],
    "ChainClustering": ["chains", "decision_graph", "chain_coordinates", "chain_curves"],
    "ASCA": ["asca_anchors"],
    "OICCKMeans": ["oicc_seeds"],
}
FORMATS = ["csv", "csv.gz", "parquet", "xlsx"]
MOST_TIME_GROWTH, MOST_MEMORY_GROWTH, ONE_ROW_SECONDS, MOST_DEAF_SECONDS = 15, 11, 1e-3, 1


class Case:
    """One array, and the models and files that entries need, each made once."""

    def __init__(self, folder, kind, n_rows, n_columns):
        self.draw = lambda count: getattr(shapes, kind)(np.random.default_rng(0), count, n_columns)
        self.X = self.draw(n_rows)
        self.folder = folder
        self.model, self.file = cache(self._fit), cache(self._write)

    @cached_property
    def new_rows(self):
        """As many as were fitted: half of them fresh, and half next to fitted rows."""
        n, near = len(self.X), self.X[1::2]
        return np.vstack([self.draw(2 * n)[n::2], near + np.random.default_rng(1).normal(0, 1e-3, near.shape)])

    @cached_property
    def table(self):
        import polars as pl

        return pl.DataFrame(self.X, orient="row")

    def _fit(self, name):
        return getattr(coterie, name)().fit(self.table if name == "TableCluster" else self.X)

    def _write(self, suffix):
        path = self.folder / f"table.{suffix}"
        if suffix == "coterie":
            coterie.save(self.model("TableCluster"), path)
        elif suffix == "csv.gz":
            self.table.write_csv(path, compression="gzip")
        else:
            getattr(self.table, "write_" + suffix.replace("xlsx", "excel"))(path)
        return path


class Entry(NamedTuple):
    """`ours` and `theirs` take a case and return the call to time."""

    ours: object
    rival: str = ""
    theirs: object = None


def quitefastmst(function, **options):
    def prepare(case):
        import quitefastmst

        queries = {"Y": case.new_rows} if options.get("k") == 1 else {}
        return partial(getattr(quitefastmst, function), case.X, **options, **queries)

    return "quitefastmst", prepare


def plscan(case):
    from fast_plscan import PLSCAN

    return partial(PLSCAN().fit, case.X)


def kmeans(name, n_init, case):
    from sklearn.cluster import KMeans

    return partial(KMeans(case.model(name).n_clusters_, n_init=n_init, random_state=0).fit, case.X)


def nearest_row(case):
    from scipy.spatial import KDTree

    return partial(KDTree(case.X).query, case.new_rows, workers=-1)


def geometry_entries():
    def call(function, **options):
        return lambda case: partial(function, case.X, **options)

    yield "nearest_neighbors", Entry(call(geometry.nearest_neighbors, k=10), *quitefastmst("knn_euclid", k=10))
    yield (
        "nearest_neighbors.queries",
        Entry(
            lambda case: partial(geometry.nearest_neighbors, case.X, 1, queries=case.new_rows),
            *quitefastmst("knn_euclid", k=1),
        ),
    )
    yield "spanning_tree", Entry(call(geometry.spanning_tree), *quitefastmst("mst_euclid"))
    yield (
        "spanning_tree.mutual",
        Entry(call(geometry.spanning_tree, core_neighbors=5), *quitefastmst("mst_euclid", M=5)),
    )
    yield "nearest_denser", Entry(lambda case: partial(geometry.nearest_denser, case.X, -np.abs(case.X).sum(axis=1)))


def estimator_entries(name):
    fit_rival = {
        "TDMST": quitefastmst("mst_euclid"),
        "ASCA": ("KMeans", partial(kmeans, name, 1)),
        "OICCKMeans": ("KMeans, n_init=10", partial(kmeans, name, 10)),
    }.get(name, ("PLSCAN", plscan))
    by_centres = "KMeans", lambda case: partial(kmeans(name, 1, case)().predict, case.new_rows)
    predict_rival = by_centres if name in ("ASCA", "OICCKMeans") else ("SciPy's KDTree", nearest_row)

    def load(case):
        coterie.save(case.model(name), case.folder / "model")
        return partial(coterie.load, case.folder / "model")

    def plot(function, case):
        from matplotlib.figure import Figure

        arguments = [case.model(name), case.X] if name in ("ASCA", "OICCKMeans") else [case.model(name)]
        return lambda: getattr(coterie.plot, function)(*arguments, ax=Figure().subplots()).figure.savefig(io.BytesIO())

    yield f"{name}.fit", Entry(lambda case: partial(getattr(coterie, name)().fit, case.X), *fit_rival)
    yield f"{name}.predict", Entry(lambda case: partial(case.model(name).predict, case.new_rows), *predict_rival)
    yield f"{name}.one_row", Entry(lambda case: partial(case.model(name).predict, case.new_rows[:1]))
    yield f"{name}.explain", Entry(lambda case: case.model(name).explain)
    yield f"{name}.save", Entry(lambda case: partial(coterie.save, case.model(name), case.folder / "model"))
    yield f"{name}.load", Entry(load)
    for function in PLOTS.get(name, []):
        yield f"plot.{function}", Entry(partial(plot, function))


def other_entries():
    def auto(method):
        return Entry(lambda case: partial(getattr(case.model("AutoCluster"), method), case.new_rows))

    def scores(case):
        labels = (case.model(name).labels_ for name in ("ASCA", "OICCKMeans"))
        return partial(coterie.metrics.class_matched_scores, *labels)

    def on_dask(case):
        import dask.array

        return lambda: coterie.dask.cluster(dask.array.from_array(case.X, (len(case.X) // 4, -1))).compute()

    def report(case):
        return partial(case.model("AutoCluster").explain().write_report, case.folder / "report.html")

    yield "AutoCluster.predict_proba", auto("predict_proba")
    yield "AutoCluster.outlier_scores", auto("outlier_scores")
    yield "AutoCluster.recut", Entry(lambda case: partial(case.model("AutoCluster").recut, resolution=2))
    yield "AutoCluster.report", Entry(report)
    yield "TableCluster.fit", Entry(lambda case: partial(coterie.TableCluster().fit, case.table))
    yield "TableCluster.predict", Entry(lambda case: partial(case.model("TableCluster").predict, case.table))
    yield "TableCluster.one_row", Entry(lambda case: partial(case.model("TableCluster").predict, case.table[:1]))
    yield "metrics.class_matched_scores", Entry(scores)
    yield "metrics.chain_validity_index", Entry(lambda case: partial(coterie.metrics.chain_validity_index, case.X))
    yield "dask.cluster", Entry(on_dask)


def command(*arguments):
    from coterie._cli import run

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        if run(list(map(str, arguments))):
            raise ValueError(errors.getvalue().strip())


def file_entries(suffix):
    def polars(case):
        import polars as pl

        return partial({"parquet": pl.read_parquet, "xlsx": read_workbook}.get(suffix, pl.read_csv), case.file(suffix))

    def read_workbook(path):
        from python_calamine import CalamineWorkbook

        return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()

    def predict(case):
        return partial(command, "predict", case.file("coterie"), case.file(suffix), "-o", case.folder / f"out.{suffix}")

    reading = lambda case: partial(coterie.tables.read_table, case.file(suffix))  # noqa: E731
    yield f"read_table.{suffix}", Entry(reading, "calamine" if suffix == "xlsx" else "Polars", polars)
    yield f"command.predict.{suffix}", Entry(predict)


def command_entries():
    for name in "cluster", "compare":
        yield f"command.{name}", Entry(lambda case, name=name: partial(command, name, case.file("csv")))


ENTRIES = dict(
    itertools.chain(
        geometry_entries(),
        *map(estimator_entries, ESTIMATORS),
        other_entries(),
        *map(file_entries, FORMATS),
        command_entries(),
    )
)
last_case = lru_cache(1)(Case)


class Result(NamedTuple):
    seconds: float = math.nan
    megabytes: float = math.nan
    deaf_seconds: float = math.nan  # The longest that Ctrl-C would have waited.
    remark: str = ""


def measure(name, side, *case):
    warnings.simplefilter("ignore")
    call = getattr(ENTRIES[name], side)(last_case(*case))
    first = watch(call)  # Compiles, and touches the memory. Beside a long call, compiling counts for little.
    seconds = best_time(call, 20, budget=0.05)[0]
    return Result(seconds) if side == "theirs" else Result(seconds, *(first if seconds > 1 else watch(call)))


def watch(call):
    """The peak megabytes of a call, and the longest time for which it handled no signal."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6, np.diff([*heard, time.perf_counter()]).max()
    finally:
        tracemalloc.stop()
        signal.setitimer(signal.ITIMER_REAL, 0)


class Worker:
    """Measures in another process, which can be stopped when it takes too long."""

    def __init__(self, limit):
        self.limit, self.pool = limit, None

    def measure(self, *task):
        self.pool = self.pool or multiprocessing.get_context("spawn").Pool(1)
        try:
            return self.pool.apply_async(measure, task).get(self.limit)
        except multiprocessing.TimeoutError:
            self.close()
            return Result(math.inf, remark="out of time")
        except Exception as error:
            return Result(remark=f"{type(error).__name__}: {error}"[:60])

    def close(self):
        if self.pool:
            self.pool.terminate()
        self.pool = None


def run_case(worker, names, case, earlier, rivals):
    """Yield a line of the table for each entry. `earlier` holds the rows and the result of each at the size before."""
    _, kind, n_rows, n_columns = case
    for name in names:
        entry, (rows_before, before) = ENTRIES[name], earlier.get(name, (math.nan, Result()))
        if before.seconds * n_rows / rows_before > worker.limit:
            ours = Result(remark="would run out of time")
        else:
            ours = worker.measure(name, "ours", *case)
            earlier[name] = n_rows, ours
        theirs = worker.measure(name, "theirs", *case) if rivals and entry.rival and not ours.remark else Result()
        tenfolds = math.log10(n_rows / rows_before)
        time_growth = (ours.seconds / before.seconds) ** (1 / tenfolds)
        memory_growth = (ours.megabytes / before.megabytes) ** (1 / tenfolds)
        misses = {
            ours.remark: ours.remark,
            "behind": theirs.seconds < ours.seconds,
            "time grows": time_growth > MOST_TIME_GROWTH,
            "memory grows": memory_growth > MOST_MEMORY_GROWTH,
            "over 1 ms": name.endswith("one_row") and ours.seconds > ONE_ROW_SECONDS,
            f"Ctrl-C waits {ours.deaf_seconds:.1f} s": ours.deaf_seconds > MOST_DEAF_SECONDS,
        }
        rival = f"{entry.rival} fails" if theirs.remark else "" if math.isnan(theirs.seconds) else entry.rival
        figures = *ours[:2], time_growth, memory_growth, rival, theirs.seconds, theirs.seconds / ours.seconds
        cells = ("" if cell != cell else cell for cell in figures)
        yield name, kind, f"{n_rows:,} x {n_columns}", *cells, ", ".join(miss for miss in misses if misses[miss])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--entries", nargs="+", default=["*"], help="names, with * for any text")
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--rows", nargs="+", type=int, default=[300, 30_000, 3_000_000])
    parser.add_argument("--columns", nargs="+", type=int, default=[1, 2, 8, 30, 384])
    parser.add_argument("--limit", type=float, default=120, help="seconds for one side of one line, warming included")
    parser.add_argument("--gigabytes", type=float, default=1, help="leave out larger arrays")
    parser.add_argument("--no-rivals", dest="rivals", action="store_false")
    parser.add_argument("--list", action="store_true")
    options = parser.parse_args()
    names = [name for name in ENTRIES if any(fnmatchcase(name, pattern) for pattern in options.entries)]
    if not names:
        parser.error("no entry has such a name; --list shows them")
    if options.list:
        return print(*names, sep="\n")

    header = [
        "entry",
        "data",
        "shape",
        "s",
        "MB",
        "time growth",
        "memory growth",
        "rival",
        "its s",
        "speed-up",
        "misses",
    ]
    missed = []
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Worker(options.limit)) as worker:
        for kind, n_columns in itertools.product(options.kinds, options.columns):
            earlier, lines = {}, []
            for n_rows in sorted(set(options.rows)):
                if 8 * n_rows * n_columns <= options.gigabytes * 1e9:
                    lines += run_case(worker, names, (Path(folder), kind, n_rows, n_columns), earlier, options.rivals)
            print_table(header, lines)
            missed += [line for line in lines if line[-1]]
    print(f"{len(missed)} lines miss a target.")
    print_table(header, missed)


if __name__ == "__main__":
    main()
