"""Small versions of benchmarks/scale_out.py, on worker processes."""

import os
import signal
from functools import cache

import dask.array as da
import numpy as np
import psutil
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from coterie import AutoCluster
from coterie.dask import cluster, fit, predict

pytestmark = [pytest.mark.usefixtures("on_workers"), pytest.mark.filterwarnings("ignore:Sending large graph")]

N = 40_000
SETS = {
    "blobs": lambda: make_blobs(N, 3, centers=6, random_state=1)[0],
    "curves": lambda: make_moons(N, noise=0.06, random_state=1)[0],
    "wide": lambda: make_blobs(N, 64, centers=5, random_state=1)[0].astype(np.float32),
}
LENGTHS = {
    "shuffled": (N // 10,) * 10,
    "sorted": (N // 10,) * 10,
    "uneven": (1, 30_000, 7, 992, 9000),
    "partly empty": (0, N // 2, 0, 0, N // 2, 0),
}


@cache
def on_one_machine(name):
    X = SETS[name]()
    return X, AutoCluster().fit(X).labels_


@pytest.mark.parametrize("layout", LENGTHS)
@pytest.mark.parametrize("name", SETS)
def test_the_clusters_are_those_of_one_machine(name, layout):
    X, expected = on_one_machine(name)
    order = np.arange(N) if layout == "shuffled" else np.argsort(expected, kind="stable")
    labels = cluster(da.from_array(X[order], chunks=(LENGTHS[layout], -1), name=False), summary_size=4000)
    assert isinstance(labels, da.Array)
    assert expected.max() > 0
    assert adjusted_rand_score(labels.compute(), expected[order]) >= 0.98


def test_a_rare_group_is_found_and_nothing_else():
    plain = da.random.default_rng(0).normal(size=(2_000_000, 3), chunks=(250_000, 3))
    assert fit(plain, summary_size=5000).n_clusters_ == 1
    rare = da.arange(2_000_000, chunks=250_000) % 100_000 == 7
    labels = cluster(plain + 14 * rare[:, None] * np.array([1, 0, 0]), summary_size=5000)
    assert (labels == rare).all().compute()


def test_nothing_listens_beyond_the_loopback_address(on_workers):
    processes = [psutil.Process(), *map(psutil.Process, on_workers.run(os.getpid).values())]
    listening = [one for process in processes for one in process.net_connections() if one.status == "LISTEN"]
    assert {one.laddr.ip for one in listening} == {"127.0.0.1"}


def test_a_killed_worker_changes_no_label(tmp_path):
    X = da.from_array(on_one_machine("curves")[0], chunks=(2000, 2), name=False)

    def deadly(block, block_id=None):
        """Kills its worker once, in the second pass, when other partitions have been drawn from."""
        if block_id[0] == 12:
            with open(tmp_path / "reads", "ab") as reads:
                if reads.write(b".") and reads.tell() == 2:
                    reads.flush()
                    os.kill(os.getpid(), signal.SIGKILL)
        return block

    calm, troubled = fit(X, summary_size=4000), fit(X.map_blocks(deadly, meta=X._meta), summary_size=4000)
    assert len((tmp_path / "reads").read_bytes()) > 2
    assert np.array_equal(troubled.summary_rows_, calm.summary_rows_)
    assert np.array_equal(predict(troubled, X).compute(), predict(calm, X).compute())
