import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import coterie
from tests.explain.given import blobs

NAMES = ["AutoCluster", "TDMST", "OICCKMeans", "ASCA", "ChainClustering"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("as_table", [False, True])
def test_every_estimator_explains_in_the_units_and_names_of_its_input(name, as_table, tmp_path):
    frame = pd.DataFrame(blobs([60, 40, 30], 2)[0] * 100, columns=["income", "age"])
    model = getattr(coterie, name)()
    model = coterie.TableCluster(model) if as_table else model
    with pytest.raises(NotFittedError):
        model.explain()
    explanation = model.fit(frame).explain()
    assert explanation.summary.sizes == np.bincount(model.labels_).tolist()
    assert explanation.clusters[0].medians == pytest.approx(frame[model.labels_ == 0].median().to_dict())
    assert model.explain(frame[:7]).row(6).cluster == model.labels_[6]
    explanation.write_report(tmp_path / "report.html")
    assert name in (tmp_path / "report.html").read_text()


def test_an_array_that_was_changed_in_place_is_not_explained_but_the_model_still_saves(tmp_path):
    X = blobs([60, 40], 2)[0]
    model = coterie.OICCKMeans().fit(X)
    original = X.copy()
    X /= X.std(axis=0)
    with pytest.raises(ValueError, match="changed in place"):
        model.explain()
    coterie.save(model, tmp_path / "model")
    assert coterie.load(tmp_path / "model").explain(original).summary.sizes == np.bincount(model.labels_).tolist()


def test_ignored_cells_are_never_shown_and_unused_ones_never_saved(tmp_path):
    X, labels = blobs([60, 40], 2)
    frame = pd.DataFrame(X, columns=["income", "age"])
    frame["name"] = [f"Known person {row}" for row in frame.index]
    frame["group"] = [f"Known group {label}" for label in labels]
    frame["note"] = [f"Secret and rather long remark {row}" for row in frame.index]
    model = coterie.TableCluster(ignore=["note"]).fit(frame)
    model.explain().write_report(tmp_path / "report")
    coterie.save(model, tmp_path / "model")
    for shown in ((tmp_path / "report").read_text(), str(model.explain().to_dict())):
        assert ("Known person" in shown, "Secret" in shown) == (True, False)
    saved = (tmp_path / "model").read_bytes()
    assert (b"Known" in saved, b"Secret" in saved) == (False, False)


def test_no_natural_groups_offers_segments(tmp_path):
    model = coterie.AutoCluster().fit(np.random.default_rng(0).uniform(size=(600, 2)))
    explanation = model.explain()
    assert str(explanation).startswith("No natural groups in 600 rows")
    assert 2 <= len(explanation.summary.alternatives) <= 3
    for count, sizes, _ in explanation.summary.alternatives:
        assert sizes == np.bincount(model.recut(n_clusters=count).labels_).tolist()
        assert f"n_clusters={count}" in str(explanation)
        assert f"-k {count}" in str(explanation.for_command("data.csv", "coterie cluster data.csv"))
    explanation.write_report(tmp_path / "report.html")
    assert "Ways to cut it into segments" in (tmp_path / "report.html").read_text()
    assert "cut into 3 segments" in str(model.recut(n_clusters=3).explain())


@pytest.mark.parametrize("as_table", [False, True])
def test_a_loaded_model_that_is_cut_again_does_not_keep_the_old_summary(as_table, tmp_path):
    X = blobs([60, 40, 30], 2)[0]
    coterie.save((coterie.TableCluster() if as_table else coterie.AutoCluster()).fit(X), tmp_path / "model")
    coterie.save(coterie.load(tmp_path / "model").recut(n_clusters=2), tmp_path / "model")
    model = coterie.load(tmp_path / "model")
    with pytest.raises(ValueError, match=r"explain\(X\)"):
        model.explain()
    assert model.explain(X).summary.sizes == np.bincount(model.labels_).tolist()
