"""AutoCluster on many columns, sparse rows and given distances."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import kneighbors_graph

import coterie
from benchmarks.embeddings import embeddings
from coterie import AutoCluster


def documents(n, topics=5, words=100_000):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % topics
    ranks = rng.zipf(1.3, (n, 40))
    columns = (ranks + (rng.random((n, 40)) < 0.6) * (labels[:, None] + 1) * 9973) % words
    counts = sparse.csr_array((np.ones(n * 40), (np.repeat(np.arange(n), 40), columns.ravel())), shape=(n, words))
    return sparse.csr_matrix(TfidfTransformer(sublinear_tf=True).fit_transform(counts)), labels


def graph_of(X, k=15):
    return kneighbors_graph(X, k, mode="distance")


@pytest.fixture(scope="module", params=["float32", "float16", "cosine", "sparse", "sparse cosine", "matrix", "graph"])
def case(request):
    kind = request.param
    X, labels = documents(1200) if "sparse" in kind else embeddings(1500, columns=64, topics=5)
    if "cosine" in kind:
        X = sparse.diags_array(np.geomspace(0.01, 100, len(labels))) @ X
    X = {"float16": lambda: X.astype(np.float16), "matrix": lambda: cdist(X, X), "graph": lambda: graph_of(X)}.get(
        kind, lambda: X
    )()
    metric = "cosine" if "cosine" in kind else "precomputed" if kind in ("matrix", "graph") else "euclidean"
    return AutoCluster(metric=metric).fit(X), X, labels


def test_finds_the_topics(case):
    model, _, labels = case
    assert (model.n_clusters_, model.method_) == (5, "communities")
    assert ari(labels, model.labels_) > 0.97


def test_fitted_rows_get_their_own_answers(case):
    model, X, _ = case
    assert_array_equal(model.predict(X), model.labels_)
    probabilities = model.predict_proba(X)
    assert_array_equal(probabilities.argmax(axis=1), model.labels_)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(model.outlier_scores(X), model.outlier_scores_, atol=0.05)


@pytest.mark.parametrize("k", [1, 3, 12])
def test_recutting_gives_nested_levels(case, k):
    model = case[0]
    labels = model.recut(n_clusters=k).labels_
    assert len(set(labels)) == k
    assert len(set(zip(labels, model.labels_, strict=True))) == max(k, 5)


def test_row_order_and_threads_do_not_matter(case):
    model, X, labels = case
    order = np.random.default_rng(0).permutation(len(labels))
    shuffled = X[order][:, order] if model.metric == "precomputed" else X[order]
    other = AutoCluster(metric=model.metric, n_jobs=1).fit(shuffled)
    assert_array_equal(other.labels_, model.labels_[order])
    assert_array_equal(other.recut(n_clusters=9).labels_, model.recut(n_clusters=9).labels_[order])


def test_saved_models_predict_and_explain(case, tmp_path):
    model, X, _ = case
    coterie.save(model, tmp_path / "model")
    for other in (coterie.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.predict(X), model.labels_)
        assert other.explain().to_dict()["n_clusters"] == 5


def test_rows_of_no_weight_are_labelled_and_shape_nothing(case):
    model, X, labels = case
    weights = np.arange(len(labels)) % 7 > 0
    kept = np.flatnonzero(weights)
    weighted = AutoCluster(metric=model.metric).fit(X, sample_weight=weights)
    plain = AutoCluster(metric=model.metric).fit(X[kept][:, kept] if model.metric == "precomputed" else X[kept])
    assert_array_equal(weighted.labels_[kept], plain.labels_)
    assert_array_equal(weighted.predict(X), weighted.labels_)
    assert ari(labels, weighted.labels_) > 0.95


@pytest.mark.parametrize("structured", [False, True])
def test_a_few_hundred_rows_predict_after_pickling(structured):
    X = embeddings(600, 30, 4)[0] if structured else np.random.default_rng(0).normal(size=(600, 30))
    model = AutoCluster(n_clusters=4).fit(X)
    assert model.search_ == "exact"
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)


def test_digits():
    X, labels = load_digits(return_X_y=True)
    model = AutoCluster().fit(X)
    assert (model.method_, model.search_) == ("communities", "approximate")
    assert ari(labels, model.labels_) > 0.8
    for dtype in (np.uint8, np.float16, np.float32):
        assert_array_equal(AutoCluster().fit(X.astype(dtype)).labels_, model.labels_)
    assert_array_equal(AutoCluster().fit(X * 4 + 1024).labels_, model.labels_)
    assert_array_equal(model.predict(sparse.csr_array(X)), model.labels_)


def test_a_weight_equals_copies():
    X, _ = embeddings(1200, columns=48, topics=4)
    weights = np.random.default_rng(0).integers(1, 4, 1200)
    copied = AutoCluster(n_clusters=7).fit(np.repeat(X, weights, axis=0))
    assert_array_equal(
        np.repeat(AutoCluster(n_clusters=7).fit(X, sample_weight=weights).labels_, weights), copied.labels_
    )


def test_read_only_input_is_not_copied_to_float64():
    X, _ = embeddings(1200, columns=48, topics=4)
    X.flags.writeable = False
    assert AutoCluster(metric="cosine").fit(X)._structure.points.dtype == np.float32
    assert AutoCluster().fit(X)._structure.points.dtype == np.float32


@pytest.mark.parametrize("shape", [(300, 4096), (2000, 300), (4000, 30)])
@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal", "stretched"])
def test_structureless_data_is_one_cluster(kind, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) / np.arange(1, shape[1] + 1) if kind == "stretched" else getattr(rng, kind)(size=shape)
    model = AutoCluster().fit(X)
    assert (model.n_clusters_, model.verdict_) == (1, "no natural groups")


@pytest.mark.parametrize(("rows", "columns", "count"), [(400, 10, 20), (10_000, 20, 20), (12_000, 4, 2), (60, 2, 3)])
def test_more_rows_never_shatter_blobs(rows, columns, count):
    X, labels = make_blobs(rows, columns, centers=count, center_box=(-30, 30), random_state=0)
    assert ari(labels, AutoCluster(metric="precomputed").fit_predict(graph_of(X))) == 1


@pytest.mark.parametrize("columns", [10, 50, 300])
def test_rotating_into_more_columns_changes_nothing(columns):
    rng = np.random.default_rng(0)
    X, _ = make_circles(1500, noise=0.04, factor=0.5, random_state=0)
    wide = X @ np.linalg.qr(rng.normal(size=(columns, 2)))[0].T + rng.normal(size=(1500, columns)) * 0.01
    model = AutoCluster().fit(wide)
    assert model.method_ == "density"
    assert ari(AutoCluster().fit_predict(X), model.labels_) > 0.99
    assert_array_equal(model.predict(wide), model.labels_)
    assert model.outlier_scores(wide[:1] + np.linalg.svd(wide[:columns])[2][-1] * 3) > 0.8


def test_small_groups_in_the_weak_directions_are_not_taken_for_noise():
    X, labels = make_blobs(4000, 40, centers=200, random_state=0)
    X[:, 0] += 60 * (labels % 2)
    assert ari(labels, AutoCluster().fit_predict(X)) > 0.99


def survey(rows, questions, levels, groups, noise):
    rng = np.random.default_rng(0)
    labels = rng.integers(groups, size=rows)
    usual = np.array([np.resize(rng.permutation(levels), groups) for _ in range(questions)]).T
    answers = np.where(
        rng.random((rows, questions)) < noise, rng.integers(levels, size=(rows, questions)), usual[labels]
    )
    return np.eye(levels)[answers].reshape(rows, -1), labels


@pytest.mark.parametrize(
    "design", [(300, 8, 3, 3, 0.15), (400, 16, 2, 2, 0.4), (60, 8, 3, 2, 0.15), (3000, 6, 4, 1, 1), (2000, 11, 2, 1, 1)]
)
def test_repeated_answers_to_a_survey_are_no_groups_of_their_own(design):
    X, labels = survey(*design)
    assert ari(labels, AutoCluster().fit_predict(X)) > 0.95


def test_planted_outliers_score_highest():
    X, _ = embeddings(2000, columns=64, topics=6)
    X[:20] = np.random.default_rng(0).normal(size=(20, 64)) / 8
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 6
    assert roc_auc_score(np.arange(2000) < 20, model.outlier_scores_) > 0.99


@pytest.mark.parametrize("as_distances", [np.asarray, sparse.csr_array, lambda X: cdist(X, X)])
def test_far_groups_merge_nearest_first(as_distances):
    X, labels = embeddings(1600, columns=48, topics=4)
    X = as_distances(X + 3 * np.eye(48)[labels] + 30 * np.eye(48)[10 + labels % 2])
    model = AutoCluster(2, metric="precomputed" if X.shape[1] > 48 else "euclidean").fit(X)
    assert ari(labels % 2, model.labels_) == 1


def test_moons_from_a_graph_in_unconnected_parts():
    X, labels = make_moons(1000, noise=0.05, random_state=0)
    model = AutoCluster(metric="precomputed").fit(graph_of(X, 10))
    assert ari(labels, model.labels_) == 1
    assert model.verdict_ == "separated"


def test_new_rows_come_as_distances_to_the_fitted_rows():
    X, labels = embeddings(700, columns=48, topics=3)
    model = AutoCluster(metric="precomputed").fit(cosine_distances(X[:600]))
    assert ari(labels[600:], model.predict(cosine_distances(X[600:], X[:600]))) == 1
    with pytest.raises(ValueError, match="600 features"):
        model.predict(X[600:])
    with pytest.raises(ValueError, match="smallest groups"):
        model.recut(n_clusters=600)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_empty_documents_do_not_tie_the_topics_together(metric):
    X, labels = documents(1000)
    model = AutoCluster(metric=metric).fit(sparse.vstack([X, sparse.csr_matrix((3, X.shape[1]))]))
    assert ari(labels, model.labels_[:1000]) > 0.97
    assert np.isfinite(model.outlier_scores_).all()


def test_a_dense_row_of_zeros_has_a_finite_cosine_result():
    X, labels = embeddings(1200, columns=48, topics=4)
    X[0] = 0
    model = AutoCluster(metric="cosine").fit(X)
    assert ari(labels[1:], model.labels_[1:]) > 0.99
    assert np.isfinite(model.outlier_scores_).all()
    assert np.isfinite(model.predict_proba(X[:1])).all()


GRID = np.indices((20, 20)).reshape(2, -1).T
BLOBS = make_blobs([200, 200], centers=[[0, 0], [20, 0]], random_state=0)[0]
CASES = {
    "three repeated points": (np.repeat(np.eye(3), 50, axis=0), 3),
    "a repeated row in a blob": (np.vstack([BLOBS, np.repeat(BLOBS[:1], 30, axis=0)]), 2),
    "identical rows": (np.ones((600, 2)), 1),
    "zeros": (np.zeros((5, 2)), 1),
    "a grid": (GRID, 1),
    "two grids": (np.vstack([GRID, GRID + 100]), 2),
    "one row": (np.eye(2)[:1], 1),
    "two rows": (np.eye(2), 1),
    "three rows": (np.eye(3), 1),
    "one normal column": (np.random.default_rng(0).normal(size=(1024, 1)), 1),
    "unequal blobs": (make_blobs([1000, 100, 100], centers=[[0, 0], [12, 0], [0, 12]], random_state=0)[0], 3),
    "timestamps": (1.7e9 + (60 * (np.arange(300) % 5) + np.random.default_rng(0).normal(size=300))[:, None], 5),
}


@pytest.mark.parametrize("form", ["padded", "sparse", "precomputed"])
@pytest.mark.parametrize("name", CASES)
def test_inputs_that_broke_other_tools(name, form):
    X, count = CASES[name]
    X = {"padded": np.pad(X, ((0, 0), (0, 60))), "sparse": sparse.csr_array(X), "precomputed": cdist(X, X)}[form]
    model = AutoCluster(metric="precomputed" if form == "precomputed" else "euclidean").fit(X)
    assert model.n_clusters_ == count
    assert_array_equal(model.predict(X), model.labels_)
    assert np.isfinite(model.outlier_scores_).all()
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.n_clusters_ not in model.alternatives_


@pytest.mark.parametrize("n_parts", [10, 13])
def test_evenly_spread_proportions_are_one_cluster(n_parts):
    assert AutoCluster().fit(np.random.default_rng(5).dirichlet(np.ones(n_parts), 8000)).n_clusters_ == 1
