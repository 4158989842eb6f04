import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import coterie
from coterie import ASCA, TDMST, AutoCluster, ChainClustering, OICCKMeans, TableCluster

PENGUINS = pd.read_csv("examples/penguins.csv")


@pytest.fixture(scope="module")
def model():
    return TableCluster().fit(PENGUINS)


@parametrize_with_checks([TableCluster()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_penguins(model):
    assert model.skipped_rows_.tolist() == np.flatnonzero(model.labels_ < 0).tolist() == [3, 271]
    assert np.flatnonzero(np.isnan(model.outlier_scores_)).tolist() == [3, 271]
    kept, gentoo = model.labels_ >= 0, PENGUINS.species == "Gentoo"
    assert not set(model.labels_[kept & gentoo]) & set(model.labels_[kept & ~gentoo])
    assert adjusted_rand_score(PENGUINS.species[kept], model.labels_[kept]) > 0.9
    assert 5000 in [cluster.medians["body_mass_g"] for cluster in model.explain().clusters]


@pytest.mark.parametrize("method", [AutoCluster, TDMST, OICCKMeans, ASCA, ChainClustering])
def test_a_saved_model_predicts_the_fitted_labels(method, tmp_path):
    table = PENGUINS.assign(bill_depth_mm=PENGUINS.bill_depth_mm.mask(PENGUINS.index % 9 == 0))
    model = TableCluster(method()).fit(table)
    coterie.save(model, tmp_path / "m")
    loaded = coterie.load(tmp_path / "m")
    np.testing.assert_array_equal(
        loaded.predict(pl.from_dicts(table.iloc[:, 5:1:-1].to_dict("records"))), model.labels_
    )
    assert loaded.explain().summary.sizes == loaded.explain(table).summary.sizes == model.explain().summary.sizes


def test_skipped_new_rows(model):
    for rows in PENGUINS[2:4], PENGUINS[3:4]:
        assert model.predict(rows)[-1] == -1
        assert np.isnan(model.outlier_scores(rows)[-1])
        assert model.predict_proba(rows).shape == (len(rows), model.n_clusters_)


def test_recut_leaves_the_model_alone(model):
    before = model.labels_.copy()
    finer = model.recut(n_clusters=5)
    assert (finer.n_clusters_, finer.labels_[3], finer.explain().summary.n_clusters) == (5, -1, 5)
    np.testing.assert_array_equal(model.labels_, before)
    assert not hasattr(TableCluster(TDMST()), "recut")


def test_a_survey():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=450)
    answers = np.array([rng.permutation(4)[:3] for _ in range(10)]).T[group]
    answers = np.where(rng.random(answers.shape) < 0.15, rng.integers(4, size=answers.shape), answers)
    survey = pd.DataFrame(np.array(["never", "rarely", "often", "always"])[answers]).add_prefix("q")
    assert adjusted_rand_score(group, TableCluster().fit(survey).labels_) > 0.9


def test_a_group_on_the_180th_meridian_stays_whole():
    rng = np.random.default_rng(0)
    longitude = (np.repeat([180, 150], 200) + rng.normal(size=400) + 180) % 360 - 180
    labels = TableCluster().fit({"latitude": rng.normal(-17, 1, 400), "longitude": longitude}).labels_
    assert adjusted_rand_score(np.repeat([0, 1], 200), labels) == 1


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_very_few_rows(n_rows):
    assert TableCluster().fit(PENGUINS[:n_rows]).labels_.tolist() == [0] * n_rows


@pytest.mark.parametrize("as_table", [lambda frame: frame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
@pytest.mark.parametrize("spoiled", [None, np.nan, np.inf])
def test_a_few_rows_are_prepared_as_they_are_among_many(as_table, spoiled):
    rng = np.random.default_rng(0)
    columns = {"long": rng.lognormal(0, 2, 300), "whole": rng.integers(900, size=300), "real": rng.normal(size=300)}
    table = pd.DataFrame(columns | {"note": "unused"})
    preparer = TableCluster().fit(table).preparer_
    if spoiled is not None:
        table.loc[1, "real"] = spoiled
    table = table[table.columns[::-1]]
    assert np.array_equal(preparer.transform(as_table(table[:3])), preparer.transform(as_table(table))[:3])
