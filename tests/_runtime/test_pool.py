import builtins
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from coterie import AutoCluster
from coterie._runtime import map_chunks, pool, progress, serial_blas, thread_count

PATIENCE = 60  # Seconds after which a deadlock is a failure.


@pytest.mark.parametrize("n_jobs", [1, 3, 50])
def test_chunks_come_back_in_order(n_jobs):
    assert map_chunks(lambda *chunk: chunk, 10, n_jobs, 4) == [(0, 4), (4, 8), (8, 10)]
    assert map_chunks(lambda *chunk: chunk, 0, n_jobs) == []


def test_threads_work_at_the_same_time():
    barrier = threading.Barrier(3, timeout=PATIENCE)
    assert sorted(map_chunks(lambda *_: barrier.wait(), 3, 3, 1)) == [0, 1, 2]


def test_nested_calls_that_fill_the_pool():
    def inner(start, _):
        return sum(map_chunks(lambda at, _: at * start, 100, 50, 1))

    assert sum(map_chunks(inner, 100, 50, 1)) == 4950**2


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_an_error_stops_the_remaining_chunks(error):
    started = []

    def work(start, _):
        started.append(start)
        if start == 3:
            raise error

    with pytest.raises(error):
        map_chunks(work, 10**7, 2, 1)
    assert len(started) < 10**6


def test_progress_from_all_threads_reaches_the_listener():
    seen = []

    class Recorder(progress.Listener):
        def advance(self, *report):
            seen.append(report)

    with progress.listen(Recorder()):
        map_chunks(lambda *_: None, 95, 3, 10, "Counting")
    assert len(seen) == 10
    assert seen == sorted(seen)
    assert seen[-1] == ("Counting", 95, 95)


@pytest.fixture
def large_host(monkeypatch):
    """A host of 64 cores. Returns its files about control groups, to be filled in."""
    files, real_open, real_exists = {}, open, os.path.exists

    def fake_open(path, *args, **options):
        return io.StringIO(files[path]) if path in files else real_open(path, *args, **options)

    monkeypatch.setattr(builtins, "open", fake_open)
    monkeypatch.setattr(os.path, "exists", lambda path: path in files if "cgroup" in str(path) else real_exists(path))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    pool._usable_cores.cache_clear()
    yield files
    pool._usable_cores.cache_clear()


@pytest.mark.parametrize(("quota", "cores"), [("max", 64), ("400000", 4), ("50000", 1)])
def test_a_container_quota_limits_the_threads(large_host, quota, cores):
    large_host["/sys/fs/cgroup/cpu.max"] = f"{quota} 100000"
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 7)] == [cores, cores, max(cores - 1, 1), 7]


def test_affinity_limits_the_threads(large_host, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 9, 11})
    assert thread_count(None) == 3


def test_blas_is_serial_until_its_last_user_leaves():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), serial_blas(), serial_blas()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() <= {1}
        assert blas_threads() == before


def test_fits_at_once_equal_fits_in_turn():
    rng = np.random.default_rng(0)
    tables = [rng.normal(size=(20_000, 2)) + 9 * rng.integers(groups, size=(20_000, 1)) for groups in (2, 3, 4)]
    with ThreadPoolExecutor() as threads:
        together = list(threads.map(lambda X: AutoCluster(n_jobs=2).fit_predict(X), tables))
    assert_array_equal(together, [AutoCluster(n_jobs=1).fit_predict(X) for X in tables])
