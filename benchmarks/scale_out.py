"""coterie on Dask worker processes on the loopback address: python -m benchmarks.scale_out WHAT [--rows N ...]

agreement  the clusters beside those of one machine, for each kind of data and of partitions
rare       a separate group of 200 rows, at several distances
speed      time and memory of coterie.dask.cluster on one and two workers, and the cost of each pass
rival      the same job beside dask-ml's KMeans
command    time and memory of coterie cluster and coterie predict
failure    the command's output after a worker, or the command itself, is killed while it writes
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
from distributed import Client
from sklearn.metrics import adjusted_rand_score

import coterie.dask
from benchmarks.timing import best_time, print_table
from coterie import AutoCluster
from coterie._cli.scheduler import local_cluster
from coterie._runtime import progress

FILE_ROWS = 1_000_000
N_GROUPS = 10


@contextmanager
def workers(count=2):
    with local_cluster(count, memory_limit="1.5 GiB") as cluster, Client(cluster) as client:
        yield client


def blobs(rng, n_rows, width=3):
    """Groups of unlike sizes and widths, whose fringes touch in three columns. Every call has the same groups."""
    fixed = np.random.default_rng(3)
    centres, widths = fixed.uniform(-12, 12, (N_GROUPS, width)), fixed.uniform(0.6, 1.4, (N_GROUPS, 1))
    groups = rng.choice(N_GROUPS, n_rows, p=fixed.dirichlet(np.full(N_GROUPS, 2)))
    X = rng.standard_normal((n_rows, width), np.float64 if width < 32 else np.float32)
    X *= widths[groups]
    X += centres.astype(X.dtype)[groups]
    return X, groups


def curves(rng, n_rows):
    """Two spiral arms inside a ring."""
    groups, along = rng.integers(3, size=n_rows), rng.random(n_rows)
    angles = np.where(groups == 2, 2 * along, 2.5 * along + groups) * np.pi
    radii = np.where(groups == 2, 4.6, 0.8 + 2.5 * along)
    return np.c_[radii * np.cos(angles), radii * np.sin(angles)] + rng.normal(0, 0.1, (n_rows, 2))


def sheets(rng, n_rows):
    """Twelve groups in 64 columns, each along six axes of its own, as embeddings are."""
    groups, X = rng.integers(12, size=n_rows), rng.standard_normal((n_rows, 64), np.float32)
    X *= 0.3
    for group in range(12):
        rows = np.flatnonzero(groups == group)
        X[rows] += rng.normal(size=64) + rng.normal(size=(len(rows), 6)) @ rng.normal(0, 0.3, (6, 64))
    return X


SETS = {
    "blobs": lambda rng, n: blobs(rng, n)[0],
    "curves": curves,
    "64-column blobs": lambda rng, n: blobs(rng, n, 64)[0],
    "64-column sheets": sheets,
}
STRUCTURELESS = {
    "normal": lambda rng, n: rng.normal(size=(n, 3)),
    "uniform": lambda rng, n: rng.random((n, 2)),
    "log-normal": lambda rng, n: rng.lognormal(size=(n, 3)),
    "64-column normal": lambda rng, n: rng.standard_normal((n, 64), np.float32),
}
LAYOUTS = {  # The partitions' relative lengths. All but the first hold the rows in order of their cluster.
    "shuffled": [1] * 20,
    "sorted": [1] * 20,
    "uneven": [1.5**i for i in range(20)] + [1000] * 10,
    "partly empty": [0, 1, 0] * 16,
}


def in_partitions(path, shares):
    array = np.load(path, mmap_mode="r")
    stops = np.rint(np.cumsum([0, *shares]) / sum(shares) * len(array)).astype(int)

    def read(block_id=None):
        return np.array(np.load(path, mmap_mode="r")[stops[block_id[0]] : stops[block_id[0] + 1]])

    return da.map_blocks(read, chunks=(tuple(np.diff(stops).tolist()), array.shape[1]), meta=np.array(array[:0]))


def agreement(folder, sizes=(2_000_000,)):
    for n_rows in sizes:
        lines = []
        with workers():
            for name, make in SETS.items():
                X = make(np.random.default_rng(0), n_rows)
                expected = AutoCluster().fit(X).labels_
                lines.append([name, expected.max() + 1])
                for layout, shares in LAYOUTS.items():
                    order = slice(None) if layout == "shuffled" else np.argsort(expected, kind="stable")
                    np.save(folder / "rows.npy", X[order])
                    labels = coterie.dask.cluster(in_partitions(folder / "rows.npy", shares)).compute()
                    lines[-1].append(f"{adjusted_rand_score(labels, expected[order]):.4f} ({labels.max() + 1})")
                print(*lines[-1], file=sys.stderr)
            print_table([f"{n_rows:,} rows: ARI (clusters)", "one machine", *LAYOUTS], lines)
            counts = []
            for make in STRUCTURELESS.values():
                np.save(folder / "rows.npy", make(np.random.default_rng(0), n_rows))
                counts.append(coterie.dask.fit(in_partitions(folder / "rows.npy", LAYOUTS["shuffled"])).n_clusters_)
            print_table(["structureless", *STRUCTURELESS], [["clusters", *counts]])
        (folder / "rows.npy").unlink()


def rare(folder, sizes=(20_000_000,)):
    """The rare rows are as spread out as the others, and scattered over all partitions."""
    for n_rows in sizes:
        lines, is_rare = [], da.arange(n_rows, chunks=FILE_ROWS) % (n_rows // 200) == 7
        with workers():
            for distance in (8, 10, 12, 20):
                X = da.random.default_rng(distance).normal(size=(n_rows, 3), chunks=(FILE_ROWS, 3))
                X += is_rare[:, None] * np.array([2, -1, 2]) * (distance / 3)
                model = coterie.dask.fit(X)
                apart = coterie.dask.predict(model, X) > 0
                found, wrong = dask.compute((apart & is_rare).sum(), (apart & ~is_rare).sum())
                drawn = np.count_nonzero(model.summary_rows_ % (n_rows // 200) == 7)
                lines.append((distance, model.n_clusters_, drawn, found, wrong))
        print_table([f"200 in {n_rows:,}: distance", "clusters", "in the summary", "found", "others with them"], lines)


def write_file(path, seed):
    if path.exists():
        path.read_bytes()  # Into the page cache, so that the disk is not timed.
    else:
        frame = pl.DataFrame(blobs(np.random.default_rng(seed), FILE_ROWS)[0], schema=list("xyz"), orient="row")
        frame.write_parquet(path.with_suffix(".draft"), compression="snappy")
        path.with_suffix(".draft").rename(path)


def parquet_files(folder, n_rows):
    """A folder of files, which the workers write so that this process's peak memory is that of a client."""
    paths = [folder / f"part.{seed:04}.parquet" for seed in range(n_rows // FILE_ROWS)]
    dask.compute([dask.delayed(write_file)(path, seed) for seed, path in enumerate(paths)])
    (links := folder / str(n_rows)).mkdir(exist_ok=True)
    for path in paths:
        with suppress(FileExistsError):
            os.link(path, links / path.name)
    return links


def accuracy(first_labels):
    return adjusted_rand_score(blobs(np.random.default_rng(0), FILE_ROWS)[1], first_labels)


def read(files):
    return dd.read_parquet(files, split_row_groups=False)


def count_labels(labels):
    return sum(dask.compute(*(dask.delayed(np.bincount)(part, minlength=99) for part in labels.to_delayed())))


def whole_job(files):
    """Fit, then label every row and count the labels."""
    labels = coterie.dask.cluster(read(files))
    progress.advance("Labelling", 0, 0)
    count_labels(labels)
    return labels


class Stopwatch(progress.Listener):
    STAGES = ("Sampling", "Summarising", "Clustering", "Labelling")

    def __init__(self, job):
        self.starts = {}
        with progress.listen(self):
            start, self.result = time.perf_counter(), job()
        self.stages = np.diff([start, *map(self.starts.get, self.STAGES[1:]), time.perf_counter()]).tolist()

    def advance(self, stage, done, total):
        self.starts.setdefault(stage, time.perf_counter())


def peak_gib():
    """On Linux. Unlike getrusage, this does not count the parent's memory."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20


def speed(folder, sizes=(20_000_000, 60_000_000, 200_000_000)):
    lines = []
    for count in (2, 1):
        with workers(count) as client:
            whole_job(parquet_files(folder, 4 * FILE_ROWS))
            for n_rows in sizes:
                files, used = parquet_files(folder, n_rows), time.process_time()
                watch = Stopwatch(partial(whole_job, files))
                used, memory = time.process_time() - used, (peak_gib(), max(client.run(peak_gib).values()))
                ari = f"{accuracy(watch.result.partitions[0].compute()):.4f}"
                lines.append((f"{n_rows:,}", count, sum(watch.stages), *watch.stages, used, *memory, ari))
                print(*lines[-1], file=sys.stderr)
    header = ["rows", "workers", "seconds", *Stopwatch.STAGES, "client CPU", "client GiB", "worker GiB", "ARI"]
    print_table(header, lines)


def k_means(files, n_rows):
    from dask_ml.cluster import KMeans

    X = read(files).to_dask_array(lengths=[FILE_ROWS] * (n_rows // FILE_ROWS))
    labels = KMeans(N_GROUPS, random_state=0).fit(X).labels_
    count_labels(labels)
    return labels


def rival(folder, sizes=(5_000_000, 200_000_000), patience=3):
    """The rival is stopped once it has taken `patience` times as long as coterie, or 70 seconds if that is more."""

    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    lines = []
    for n_rows in sizes:
        with workers() as client:
            whole_job(parquet_files(folder, 4 * FILE_ROWS))
            import_module("dask_ml.cluster"), client.run(lambda: import_module("dask_ml.cluster") and None)
            ours, labels = best_time(partial(whole_job, files := parquet_files(folder, n_rows)), 1)
            lines.append((f"{n_rows:,}", "coterie", ours, 1.0, accuracy(labels.partitions[0].compute())))
            signal.alarm(limit := int(max(patience * ours, 70)))
            try:
                theirs, labels = best_time(partial(k_means, files, n_rows), 1)
                signal.alarm(0)
                lines.append(("", "dask-ml KMeans", theirs, theirs / ours, accuracy(labels.blocks[0].compute())))
            except TimeoutError:
                lines.append(("", "dask-ml KMeans", f"stopped at {limit}", f"over {limit / ours:.1f}", ""))
    print_table(["rows", "", "seconds", "against coterie", "ARI"], lines)


def run_command(client, arguments, output, on_first_file=None):
    """The exit status, the seconds and the peak GiB of the command, which may be disturbed while it writes."""
    line = [sys.executable, "-m", "coterie", *arguments, "-o", output, "--scheduler", client.scheduler.address]
    start, process, peak = time.perf_counter(), psutil.Popen(line, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        if on_first_file and any(output.parent.glob(f".{output.name}.*/part*.parquet")):
            on_first_file = on_first_file(process)
        time.sleep(0.05)
    return process.returncode, time.perf_counter() - start, peak / 2**30


def command(folder, sizes=(20_000_000,)):
    lines = []
    with workers() as client, tempfile.TemporaryDirectory(dir=folder) as name:
        out, model = Path(name, "out"), Path(name, "model")
        run_command(client, ["cluster", parquet_files(folder, 2 * FILE_ROWS)], out)
        for n_rows in sizes:
            files = parquet_files(folder, n_rows)
            for arguments in ["cluster", files, "--save", model], ["predict", model, files]:
                shutil.rmtree(out)
                status, seconds, peak = run_command(client, arguments, out)
                ari = f"{accuracy(pl.scan_parquet(out).head(FILE_ROWS).collect()['cluster']):.4f}"
                lines.append(
                    (f"{n_rows:,}", arguments[0], status, seconds, peak, max(client.run(peak_gib).values()), ari)
                )
    print_table(["rows", "command", "status", "seconds", "client GiB", "worker GiB", "ARI"], lines)


def failure(folder, sizes=(20_000_000,)):
    for n_rows in sizes:
        with workers() as client, tempfile.TemporaryDirectory(dir=folder) as name:
            arguments, pids = ["cluster", parquet_files(folder, n_rows)], set(client.run(os.getpid).values())
            calm, troubled, killed = (Path(name, run) for run in ("calm", "troubled", "killed"))
            run_command(client, arguments, calm)
            run_command(
                client, arguments, troubled, lambda _: psutil.Process(min(client.run(os.getpid).values())).kill()
            )
            names = sorted(os.listdir(calm))
            same = names == sorted(os.listdir(troubled))
            same = same and all(pl.read_parquet(calm / file).equals(pl.read_parquet(troubled / file)) for file in names)
            lost = len(pids - set(client.run(os.getpid).values()))
            status = run_command(client, arguments, killed, lambda process: process.kill())[0]
            header = [f"{n_rows:,} rows: workers killed", "same output", "killed command's status", "it left output"]
            print_table(header, [(lost, same, status, killed.exists())])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (agreement, rare, speed, rival, command, failure)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=jobs)
    parser.add_argument("--rows", type=int, nargs="+", help="whole millions, except for agreement")
    parser.add_argument("--folder", type=Path, help="keep the data here for the next run: 24 MB a million rows")
    given = parser.parse_args()
    warnings.filterwarnings("ignore", "Sending large graph")
    with tempfile.TemporaryDirectory() as temporary:
        jobs[given.what]((given.folder or Path(temporary)).resolve(), *filter(None, [given.rows]))
