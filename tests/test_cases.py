"""Kinds of input that have broken other clustering tools, for every estimator."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import coterie

ESTIMATORS = [
    "ASCA",
    "AutoCluster",
    "ChainClustering",
    "OICCKMeans",
    "TDMST",
]
# The published methods stay faithful to their papers, whatever number of clusters that gives.
FAITHFUL = {"ASCA", "ChainClustering", "OICCKMeans", "TDMST"}


def blobs(sizes):
    return make_blobs(sizes, centers=[(0, 0), (30, 4), (10, 30)][: len(sizes)], random_state=0)[0]


BLOBS = blobs([150, 100, 50])
GRID = np.indices((15, 15)).reshape(2, -1).T.astype(float)
BURSTS = 1.7e9 + (60 * np.arange(5).repeat(100) + np.random.default_rng(0).normal(0, 1, 500))[:, None]
CASES = {
    "three repeated points": (np.repeat([[0.0, 0], [5, 1], [2, 7]], 50, axis=0), 3),
    "one row repeated in a blob": (np.vstack([blobs([200, 200]), [[0.1, 0.2]] * 30]), 2),
    "identical rows": (np.full((600, 3), 0.1), 1),
    "one grid": (GRID, 1),
    "two grids": (np.vstack([GRID, GRID + 100]), 2),
    "timestamps": (BURSTS, 5),
    "one normal": (np.random.default_rng(0).normal(size=(1024, 1)), 1),
    "uneven blobs": (blobs([1000, 100, 100]), 3),
}


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return getattr(coterie, request.param)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_awkward_data(estimator, case):
    X, n_clusters = CASES[case]
    model = estimator().fit(X)
    sizes = np.bincount(model.labels_)
    assert len(sizes) == model.n_clusters_
    assert sizes.all()
    assert (np.diff(sizes) <= 0).all()
    assert len(np.unique(np.column_stack([X, model.labels_]), axis=0)) == len(np.unique(X, axis=0))
    assert np.array_equal(model.predict(X), model.labels_)
    for name, value in vars(model).items():
        if name.endswith("_") and isinstance(value, np.ndarray | float):
            assert np.isfinite(value).all(), name
    if case == "identical rows" or estimator.__name__ not in FAITHFUL:
        assert model.n_clusters_ == n_clusters


@pytest.mark.parametrize("case", CASES)
def test_row_order_does_not_matter(estimator, case):
    X, _ = CASES[case]
    order = np.random.default_rng(1).permutation(len(X))
    assert np.array_equal(estimator().fit_predict(X[order]), estimator().fit_predict(X)[order])


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_the_first_bad_value_is_named(estimator, value, word):
    X = BLOBS.copy()
    X[7, 1] = X[20, 0] = value
    for call in (estimator().fit, estimator().fit(BLOBS).predict):
        with pytest.raises(ValueError, match=f"{word} at row 7, column 1"):
            call(X)


def test_an_offset_loses_no_precision(estimator):
    assert np.array_equal(estimator().fit_predict(BURSTS), estimator().fit_predict(BURSTS - 1.7e9))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_extreme_scales_change_nothing(estimator, scale):
    assert np.array_equal(estimator().fit_predict(BLOBS * scale), estimator().fit_predict(BLOBS))


def test_no_rows_is_an_error(estimator):
    with pytest.raises(ValueError, match="0 sample"):
        estimator().fit(BLOBS[:0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [1, 2, 3, 4])
def test_very_few_rows(estimator, n_rows):
    model = estimator().fit(BLOBS[:n_rows])
    assert model.labels_.shape == (n_rows,)
    assert set(model.labels_) == set(range(model.n_clusters_))
    assert np.array_equal(model.predict(BLOBS[:n_rows]), model.labels_)


@pytest.mark.parametrize("X", [BLOBS, BLOBS.round(1), GRID], ids=["blobs", "rounded", "grid"])
@pytest.mark.parametrize(("place", "value"), [(0, 0.3), (2, -1e9)])
def test_a_constant_column_changes_nothing(estimator, X, place, value):
    assert np.array_equal(estimator().fit_predict(np.insert(X, place, value, axis=1)), estimator().fit_predict(X))


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, bool, np.float16, np.float32])
def test_any_dtype_gives_the_result_of_float64(estimator, dtype):
    X = BLOBS > 5 if dtype is bool else (6 * BLOBS + 30).astype(dtype)
    assert np.array_equal(estimator().fit_predict(X), estimator().fit_predict(X.astype(np.float64)))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_read_only_memory_map(estimator, order, tmp_path):
    np.save(tmp_path / "X.npy", np.asarray(BLOBS, order=order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = estimator().fit(mapped)
    assert np.array_equal(model.labels_, estimator().fit_predict(BLOBS))
    assert np.array_equal(model.predict(mapped), model.labels_)


def test_input_is_neither_written_to_nor_relied_on_later(estimator):
    X = BLOBS.copy()
    model = estimator().fit(X)
    model.predict(X)
    assert np.array_equal(X, BLOBS)
    X[:] = 0
    assert np.array_equal(model.predict(BLOBS), model.labels_)


@pytest.mark.parametrize("columns", [["a", "b"], [0, 1]])
def test_reordered_columns_are_refused(estimator, columns):
    frame = pd.DataFrame(BLOBS, columns=columns)
    with pytest.raises(ValueError, match="order"):
        estimator().fit(frame).predict(frame[columns[::-1]])


def fit_many_rows(estimator, n_jobs):
    return estimator(n_jobs=n_jobs).fit_predict(blobs([40_000, 20_000, 10_000]).round(2))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_concurrent_fits_and_forks_agree(estimator):
    expected = fit_many_rows(estimator, 1)
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(fit_many_rows, [estimator] * 2, [2, 5]))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as workers:
            results.append(workers.apply_async(fit_many_rows, (estimator, 2)).get(120))
    assert all(np.array_equal(result, expected) for result in results)
