"""The functions, and the models that they give, without a cluster."""

import json
import pickle
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import coterie
from coterie import ASCA, AutoCluster, TableCluster
from coterie.dask import cluster, fit, outlier_scores, predict
from coterie.explain import DataUnavailableError

pytestmark = pytest.mark.usefixtures("in_process")

X, GROUPS = make_blobs([30_000, 20_000, 10_000, 30], centers=[[0, 0], [12, 0], [0, 14], [40, 40]], random_state=0)
LAZY = da.from_array(X, chunks=(7000, 1))


@pytest.fixture
def model():
    return fit(LAZY, summary_size=3000)


def test_small_data_are_fitted_whole():
    assert np.array_equal(cluster(LAZY[:2000]).compute(), AutoCluster().fit(X[:2000]).labels_)
    assert cluster(LAZY[:1]).compute().tolist() == [0]


def test_the_model_is_an_ordinary_one(model, tmp_path):
    assert type(model) is AutoCluster
    assert np.array_equal(model.labels_, GROUPS[model.summary_rows_])
    assert model.summary_weights_.sum() == pytest.approx(len(X), rel=0.06)
    assert np.array_equal(predict(model, LAZY).compute(), GROUPS)
    assert np.array_equal(outlier_scores(model, LAZY[:900]).compute(), model.outlier_scores(X[:900]))
    assert len(np.unique(predict(model.recut(n_clusters=6), LAZY).compute())) == 6

    coterie.save(model, tmp_path / "model")
    for again in coterie.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(predict(again, LAZY).compute(), GROUPS)
        assert again.explain().summary.sizes == model.explain().summary.sizes


def test_the_explanation_speaks_of_all_rows(model, tmp_path):
    explanation = model.explain()
    assert explanation.summary.n_rows == sum(explanation.summary.sizes) == len(X)
    assert explanation.summary.sizes == pytest.approx(np.bincount(GROUPS), rel=0.15)
    assert "Sizes are estimated" in explanation.text()
    for profile in explanation.clusters:
        assert set(GROUPS[profile.typical_rows]) == {profile.cluster}
    row = int(model.summary_rows_[100])
    assert set(GROUPS[explanation.row(row).neighbors]) == {GROUPS[row]}
    with pytest.raises(DataUnavailableError, match="summary_rows_"):
        explanation.row(int(np.setdiff1d(np.arange(100), model.summary_rows_)[0]))
    assert explanation.pair(0, 3).differences[0].strength == 1
    explanation.write_report(tmp_path / "report.html")
    assert "Sizes are exact" not in (tmp_path / "report.html").read_text()
    assert model.explain(X[:500]).summary.n_rows == 500


def test_remote_rows_do_not_shift_the_medians():
    skewed = np.random.default_rng(0).pareto(1, (200_000, 2))
    medians = fit(da.from_array(skewed, chunks=50_000), summary_size=2000).explain().clusters[0].medians
    assert list(medians.values()) == pytest.approx([1, 1], rel=0.15)


def test_fitting_again_in_memory_forgets_the_summary(model):
    assert model.fit(X[:300]).explain().summary.n_rows == 300
    assert not hasattr(model, "summary_rows_")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int32])
def test_other_types_of_number(dtype):
    labels = cluster((LAZY * 50).astype(dtype), summary_size=3000)
    assert adjusted_rand_score(labels.compute(), GROUPS) > 0.999


def test_parameters_count_all_rows():
    assert fit(LAZY, AutoCluster(min_cluster_size=15_000), summary_size=3000).n_clusters_ == 2


def test_cosine_finds_a_rare_direction_among_rows_of_any_length():
    rng = np.random.default_rng(0)
    rows = np.eye(3)[np.repeat([0, 1], [99_970, 30])] + rng.normal(0, 0.03, (100_000, 3))
    lazy = da.from_array(rows * rng.lognormal(size=(100_000, 1)), chunks=30_000)
    assert np.bincount(cluster(lazy, AutoCluster(metric="cosine"), summary_size=2000).compute()).tolist() == [
        99_970,
        30,
    ]


def test_a_frame_gets_a_series_with_its_index():
    frame = dd.from_pandas(pd.DataFrame(X, columns=["a", "b"], index=np.arange(len(X)) * 2), npartitions=5)
    frame = frame.map_partitions(lambda part: part[part.index > 30_000])  # The first partition is then empty.
    model = fit(frame, summary_size=3000)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert np.array_equal(frame.assign(group=predict(model, frame)).compute()["group"], GROUPS[15_001:])
    assert np.array_equal(cluster(frame.to_dask_array(), summary_size=3000).compute(), GROUPS[15_001:])
    with pytest.raises(ValueError, match="order"):
        predict(model, frame[["b", "a"]])


def test_a_table_is_prepared_from_all_partitions():
    order = np.argsort(GROUPS, kind="stable")
    table = pd.DataFrame({"n": np.arange(len(X)), "size": X[order, 0], "price": X[order, 1] * 1000})
    table["price"] = table["price"].map("${:.2f}".format)
    table["kind"] = np.array(list("abcd"))[GROUPS[order]]
    table.loc[[5, 50_000], ["size", "price"]] = None
    table.loc[59_000, "price"] = "ask us"
    frame, whole = dd.from_pandas(table, npartitions=9), TableCluster().fit(table)
    model = fit(frame, TableCluster(), summary_size=3000)
    assert model.preparer_.decisions_ == whole.preparer_.decisions_
    np.testing.assert_allclose(
        model.preparer_.transform(table[10:99]), whole.preparer_.transform(table[10:99]), 0, 1e-3
    )
    assert adjusted_rand_score(predict(model, frame).compute(), whole.labels_) > 0.999
    facts = json.loads(json.dumps(model.explain().to_dict()))
    assert (facts["n_rows"], facts["skipped_rows"]) == (len(X), [5, 50_000])
    assert facts["comparisons"][0]["relation"] == "matches"
    assert "Partition 8: 'price' has 'ask us'" in facts["warnings"][0]
    assert model.recut(n_clusters=2).explain().summary.n_rows == len(X)


def test_any_fitted_method_predicts():
    model = ASCA(beta=3).fit(X[:500])
    assert np.array_equal(predict(model, LAZY).compute(), model.predict(X))


def _with_nan():
    rows = X.copy()
    rows[30_007, 1] = np.nan
    return da.from_array(rows, chunks=(10_000, 2))


def _shrinking():
    lengths = iter([1500, 1400])
    return da.ones((1, 2)).map_blocks(lambda _: X[: next(lengths)], chunks=((np.nan,), (2,)), meta=X[:0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cluster(X), "Dask array or DataFrame, not a ndarray"),
        (lambda: cluster(LAZY[:, 0]), "1-dimensional"),
        (lambda: cluster(LAZY[:0]), "no rows"),
        (lambda: cluster(LAZY.map_blocks(sparse.csr_matrix)), "dense"),
        (lambda: cluster(_with_nan()), "Partition 3: X contains NaN at row 7, column 1"),
        (lambda: cluster(_shrinking()), "must not change"),
        (lambda: cluster(dd.from_dict({"a": [1.0, 2.0], "b": ["x", "y"]}, 1)), "'b' of X is not numeric"),
        (lambda: cluster(LAZY, ASCA()), "Only AutoCluster"),
        (lambda: cluster(LAZY, AutoCluster(metric="precomputed")), "precomputed"),
        (lambda: cluster(LAZY, AutoCluster(resolution=0)), "resolution"),
        (lambda: cluster(LAZY, summary_size=10), "summary_size"),
        (lambda: predict(AutoCluster(), LAZY), "not fitted"),
        (lambda: predict(LAZY, AutoCluster()), "first argument"),
        (lambda: predict(AutoCluster().fit(X[:50, :1]), LAZY), "expecting 1 features"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_the_rest_works_without_dask():
    script = """if True:
        import sys
        sys.modules.update(dask=None, distributed=None)
        import coterie, pydoc
        assert "AutoCluster" in pydoc.render_doc(coterie)
        from coterie._cli import run
        assert run(["cluster", "examples/penguins.csv"]) == 0
        sys.exit(run(["cluster", "examples/penguins.csv", "--scheduler", "local"]))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.endswith("pip install '.[dask]'\n")


def test_a_fresh_process_needs_no_client():
    script = "import coterie, dask.array; print(coterie.dask.cluster(dask.array.ones((9, 2))).sum().compute())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "0\n"
