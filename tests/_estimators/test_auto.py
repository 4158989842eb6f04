"""What AutoCluster promises its users, whichever method the data call for."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from scipy.special import expit
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.embeddings import embeddings
from coterie import AutoCluster
from coterie._estimators import auto

CENTRES = np.array([[0, 0], [9, 0], [40, 0], [40, 12]])
SIZES = [500, 400, 300, 60]


def blobs(seed=0):
    return make_blobs(SIZES, centers=CENTRES, random_state=seed)


def curved_sheets():
    return embeddings(1260, columns=48, topics=4)


def table():
    return make_blobs(SIZES, 12, center_box=(-4, 4), random_state=0)


def two_gaussians(gap, n=4000):
    return make_blobs(n, centers=[[-gap / 2, 0], [gap / 2, 0]], random_state=0)[0]


def nests_in(fine, coarse):
    return len(set(zip(fine, coarse, strict=True))) == len(set(fine))


@pytest.fixture(scope="module", params=[blobs, table, curved_sheets])
def fitted(request):
    X, labels = request.param()
    return AutoCluster().fit(X), X.astype(np.float64), labels


def checks_for_classifiers(_):
    reason = "It takes whatever has predict_proba for a classifier, and expects a column for each class of y."
    return dict.fromkeys(["check_estimator_sparse_array", "check_estimator_sparse_matrix"], reason)


@parametrize_with_checks([AutoCluster()], expected_failed_checks=checks_for_classifiers)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", AutoCluster().get_params())
@pytest.mark.parametrize("value", [np.nan, np.inf, "three", 0])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        AutoCluster(**{name: value}).fit(blobs()[0])


@pytest.mark.parametrize("name", ["borders_", "verdict_", "alternatives_", "linkage_", "method_", "search_"])
def test_results_need_a_fit(name):
    with pytest.raises(NotFittedError):
        getattr(AutoCluster(), name)


def test_every_row_gets_a_cluster_and_a_score(fitted):
    model, _, labels = fitted
    assert ari(labels, model.labels_) > 0.99
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert ((model.outlier_scores_ >= 0) & (model.outlier_scores_ <= 1)).all()


def test_answers_do_not_depend_on_the_chunks(fitted, monkeypatch):
    model, X, _ = fitted
    rows = np.vstack([X[:100], X[100:200] + 0.05])
    whole = model.predict(rows), model.predict_proba(rows), model.outlier_scores(rows)
    monkeypatch.setattr(auto, "_CHUNK", 7)
    assert_array_equal(whole[0][:100], model.labels_[:100])
    assert_array_equal(whole[1].argmax(axis=1), whole[0])
    assert_array_equal(model.predict(rows), whole[0])
    assert_allclose(model.predict_proba(rows), whole[1], atol=1e-9)
    assert_array_equal(model.outlier_scores(rows), whole[2])


def test_scoring_needs_little_more_memory_than_its_answer(monkeypatch):
    model, rows = AutoCluster().fit(blobs()[0]), np.random.default_rng(0).normal(size=(100_000, 2))
    monkeypatch.setattr(auto, "_CHUNK", 1000)
    model.outlier_scores(rows[:10])
    tracemalloc.start()
    scores = model.outlier_scores(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * scores.nbytes


@pytest.mark.parametrize("gap", [3.5, 4.5])
def test_probabilities_track_the_true_posterior(gap):
    model = AutoCluster().fit(two_gaussians(gap))
    line = np.column_stack((np.linspace(-2, 2, 41), np.zeros(41)))
    right = model.predict([[gap, 0]])[0]
    assert_allclose(model.predict_proba(line)[:, right], expit(gap * line[:, 0]), atol=0.1)


def test_rows_far_away_get_finite_answers(fitted):
    model, X, _ = fitted
    far = X[:2] + np.array([[1e4], [1e200]])
    assert (model.outlier_scores(far) > 0.99).all()
    assert_allclose(model.predict_proba(far).sum(axis=1), 1)
    assert_array_equal(model.predict_proba(far).argmax(axis=1), model.predict(far))


def test_scattered_noise_scores_high_and_neither_forms_nor_joins_clusters(fitted):
    _, X, labels = fitted
    noise = np.random.default_rng(0).uniform(X.min(axis=0) - X.std(), X.max(axis=0) + X.std(), (60, X.shape[1]))
    model = AutoCluster().fit(np.vstack([X, noise]))
    assert model.n_clusters_ == 4
    assert ari(labels, model.labels_[: len(X)]) > 0.98
    assert roc_auc_score(np.arange(len(X) + 60) >= len(X), model.outlier_scores_) > 0.95


def test_new_rows_are_scored_like_fitted_ones():
    model = AutoCluster().fit(blobs()[0])
    assert_allclose(model.outlier_scores(blobs()[0]), model.outlier_scores_)
    assert model.outlier_scores(blobs(seed=1)[0]).mean() == pytest.approx(model.outlier_scores_.mean(), abs=0.03)


@pytest.mark.parametrize(("gap", "verdict"), [(0, "no natural groups"), (3.5, "overlapping"), (12, "separated")])
def test_the_verdict(gap, verdict):
    assert AutoCluster().fit(two_gaussians(gap)).verdict_ == verdict


def test_evidence_grows_with_the_gap():
    evidence = [AutoCluster().fit(two_gaussians(gap)).borders_[0].evidence for gap in (3.5, 6, 20)]
    assert 1 < evidence[0] < evidence[1] < evidence[2]


def test_borders_join_all_clusters_and_alternatives_are_other_counts(fitted):
    model = fitted[0]
    assert {end for border in model.borders_ for end in border[:2]} == {0, 1, 2, 3}
    assert all(border.first < border.second and border.evidence > 1 for border in model.borders_)
    assert model.alternatives_
    assert 4 not in model.alternatives_


@pytest.mark.parametrize("k", [1, 2, 4, 5, 30])
def test_recutting_equals_a_fit_and_searches_nothing(fitted, k, monkeypatch):
    model, X, _ = fitted
    expected = AutoCluster(k).fit(X)
    monkeypatch.setattr(auto, "open_rows", None)
    monkeypatch.setattr(auto, "learn_structure", None)
    other = model.recut(n_clusters=k)
    assert other.n_clusters_ == len(set(other.labels_)) == k
    assert_array_equal(other.labels_, expected.labels_)
    assert_array_equal(other.predict(X), other.labels_)
    assert_array_equal(other.predict_proba(X).argmax(axis=1), other.labels_)
    assert (model.n_clusters, model.n_clusters_) == (None, 4)
    assert_array_equal(other.recut().labels_, model.labels_)


def test_recutting_forgets_the_old_results(fitted):
    model = fitted[0]
    assert len(model.linkage_) == 3
    assert len(model.borders_) >= 3
    other = model.recut(n_clusters=2)
    assert len(other.linkage_) == len(other.borders_) == 1


@pytest.mark.parametrize("columns", [2, 40])
def test_as_many_clusters_as_distinct_rows_and_no_more(columns):
    X = np.random.default_rng(0).normal(size=(25, columns)).repeat(3, axis=0)
    assert len(set(AutoCluster(25).fit_predict(X))) == 25
    with pytest.raises(ValueError, match="distinct rows"):
        AutoCluster(26).fit(X)


def test_segments_of_structureless_data_are_compact():
    X = np.random.default_rng(0).uniform(size=(3000, 2))
    model = AutoCluster(4).fit(X)
    assert model.verdict_ == "no natural groups"
    assert ari((X > 0.5) @ [1, 2], model.labels_) > 0.85
    assert not any(border.evidence or border.separated for border in model.borders_)


def test_resolution_gives_nested_levels(fitted):
    levels = [fitted[0].recut(resolution=resolution).labels_ for resolution in np.geomspace(1e-3, 1e3, 13)]
    assert all(map(nests_in, levels[1:], levels[:-1], strict=True))
    assert levels[0].max() == 0


def test_a_higher_resolution_accepts_a_shallower_valley():
    model = AutoCluster().fit(two_gaussians(2.6, n=600))
    assert (model.recut(resolution=0.2).n_clusters_, model.recut(resolution=5).n_clusters_) == (1, 2)


def test_small_groups_join_a_neighbour(fitted):
    model, X, _ = fitted
    least = np.bincount(model.labels_).min() + 1
    coarser = AutoCluster(min_cluster_size=least).fit(X)
    assert coarser.n_clusters_ == 3
    assert nests_in(model.labels_, coarser.labels_)
    assert AutoCluster(min_cluster_size=len(X) + 1).fit(X).n_clusters_ == 1


@pytest.mark.parametrize("k", [4, 9])
def test_scipy_reads_the_linkage(fitted, k):
    model = fitted[0].recut(n_clusters=k)
    assert is_valid_linkage(model.linkage_)
    assert is_monotonic(model.linkage_)
    for count in (2, 3):
        assert ari(fcluster(model.linkage_, count, "maxclust")[model.labels_], model.recut(count).labels_) == 1


def test_a_weight_of_three_equals_three_copies(fitted):
    _, X, _ = fitted
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weighted, copied = AutoCluster(6).fit(X, sample_weight=weights), AutoCluster(6).fit(X.repeat(weights, axis=0))
    assert_array_equal(weighted.labels_.repeat(weights), copied.labels_)
    assert_array_equal(weighted.outlier_scores_.repeat(weights), copied.outlier_scores_)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1000.3), (0.037, 0), (1e9, -3e10)])
def test_order_threads_shift_and_scale_change_nothing(fitted, scale, shift):
    model, X, _ = fitted
    order = np.random.default_rng(0).permutation(len(X))
    other = AutoCluster(n_jobs=3).fit(X[order] * scale + shift)
    assert_array_equal(other.labels_, model.labels_[order])
    assert_allclose(other.outlier_scores_, model.outlier_scores_[order], atol=1e-4)


def test_groups_on_the_180th_meridian_and_at_a_pole_stay_whole():
    rng = np.random.default_rng(0)
    X, labels = make_blobs(600, centers=[[-17, 180], [48, 2], [35, 139]], random_state=0)
    X[:, 1] = (X[:, 1] + 180) % 360 - 180
    polar = np.column_stack((90 - rng.rayleigh(size=200), rng.uniform(-180, 180, 200)))
    model = AutoCluster(metric="haversine").fit(np.vstack([X, polar]))
    assert ari(np.append(labels, [3] * 200), model.labels_) == 1
    assert len(set(model.predict([[-17, 179.9], [-17, -179.9], [-17, 180.1]]))) == 1


@pytest.mark.parametrize(("X", "message"), [([[139, 35]], "row 0 has latitude 139"), ([[1, 2, 3]], "two columns")])
def test_what_is_not_latitude_and_longitude_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        AutoCluster(metric="haversine").fit(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "haversine"])
def test_identical_rows_have_finite_answers(metric):
    X = np.full((600, 2), 0.1)
    model = AutoCluster(metric=metric).fit(X)
    assert not model.outlier_scores_.any()
    assert_array_equal(model.predict_proba([[0.1, 0.1], [5, 1]]), [[1], [1]])
    assert_array_equal(model.outlier_scores([[0.1, 0.1], [5, 1]]), [0, 1])
    assert (model.verdict_, model.borders_, model.alternatives_) == ("no natural groups", [], [])
