import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from coterie import ASCA
from coterie._methods import asca
from coterie._methods import beta as beta_choice
from coterie._methods.anchor_tree import anchor_tree
from coterie.geometry._tree import as_columns
from tests.naive import asca as naive
from tests.samples import KINDS, sample


def assert_matches_twin(X, beta, revisit):
    model = ASCA(beta, revisit).fit(X)
    labels, anchors = naive.asca(X, beta, revisit)
    assert model.n_clusters_ == len(anchors)
    assert np.array_equal(model.anchors_[model.labels_], anchors[labels])
    assert np.array_equal(model.predict(X), model.labels_)

    new = X[:100] + np.random.default_rng(0).integers(-2, 3, X[:100].shape)
    found, expected = model.predict(new), naive.predict(new, anchors, beta, revisit)
    assert np.array_equal(found < 0, expected < 0)
    assert np.array_equal(model.anchors_[found[found >= 0]], anchors[expected[expected >= 0]])
    return model


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("revisit", [True, False])
def test_matches_the_literal_method(kind, seed, revisit):
    for beta in (1e-9, 1, 4, 12):
        assert_matches_twin(sample(kind, seed), beta, revisit)


@pytest.mark.parametrize(("n_columns", "total", "beta"), [(2, 3000, 4), (4, 40, 4), (6, 20, 5)])
@pytest.mark.parametrize("in_a_tree", [False, True])
def test_matches_when_many_keys_are_equal(monkeypatch, n_columns, total, beta, in_a_tree):
    monkeypatch.setattr(asca, "_WINDOW_CELLS", 100 if in_a_tree else 100_000)
    rng = np.random.default_rng(0)
    X = rng.multinomial(total, rng.dirichlet(np.ones(n_columns), 1500)).astype(float)
    _, tree = assert_matches_twin(X, beta, True)._search
    assert (tree is not None) == in_a_tree


@pytest.mark.parametrize(("n_columns", "levels", "beta"), [(2, 150, 5), (5, 7, 5), (40, 2, 15), (40, 10**6, 1e7)])
def test_matches_when_trees_are_built_merged_and_left_behind(monkeypatch, n_columns, levels, beta):
    built = []
    monkeypatch.setattr(asca, "_BATCH", 50)
    monkeypatch.setattr(asca, "_WIDEST_WINDOW", 5)
    monkeypatch.setattr(asca, "anchor_tree", lambda *given: built.append(given) or anchor_tree(*given))
    assert_matches_twin(np.random.default_rng(0).integers(levels, size=(1200, n_columns)).astype(float), beta, True)
    assert len(built) > 5


def test_ties_are_sorted_across_chunks():
    X = np.random.default_rng(0).integers(0, 12, (70_000, 3))
    distinct, inverse = np.unique(X, axis=0, return_inverse=True)
    labels, anchors = naive.asca(distinct, 5, True)
    model = ASCA(5).fit(X)
    assert np.array_equal(model.anchors_[model.labels_], anchors[labels[inverse]])


values = st.one_of(st.integers(-5, 5).map(float), st.floats(-1e3, 1e3), st.floats(1e15, 1e15 + 8))
tables = arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 4)), elements=values, fill=st.nothing())


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(tables, st.one_of(st.none(), st.floats(1e-6, 1e4)), st.booleans())
def test_guarantees(X, beta, revisit):
    model = ASCA(beta, revisit).fit(X)
    assert (np.abs(X - model.anchors_[model.labels_]).sum(axis=1) < model.beta_).all()
    for label in range(model.n_clusters_):
        members = X[model.labels_ == label]
        assert cdist(members, members, "cityblock").max() < model.beta_ * (1 if X.shape[1] == 1 else 2)
    if revisit:
        assert (pdist(model.anchors_, "cityblock") >= model.beta_).all()
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("n_columns", [1, 2, 5, 30])
@pytest.mark.parametrize(("n_blobs", "n_rows"), [(2, 60), (3, 300), (20, 20_000)])
def test_the_automatic_beta_recovers_blobs_at_any_scale(n_columns, n_blobs, n_rows):
    rng = np.random.default_rng(n_blobs)
    centers = np.column_stack([14.0 * rng.permutation(n_blobs) for _ in range(n_columns)])
    X, truth = make_blobs(n_rows, centers=centers, random_state=0)
    model = ASCA().fit(X)
    assert adjusted_rand_score(truth, model.labels_) >= 0.9
    assert ASCA().fit(1000 * X + 5).beta_ == pytest.approx(1000 * model.beta_)


@pytest.mark.parametrize(("n_rows", "n_columns", "n_clusters"), [(5, 1, 1), (70, 1, 4), (200, 3, 9), (64, 40, 3)])
def test_the_score_of_a_beta_matches_its_twin(n_rows, n_columns, n_clusters):
    rng = np.random.default_rng(0)
    labels = np.arange(n_rows) % n_clusters
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_clusters, n_columns))[labels] * 3 / n_columns
    assert beta_choice._score(as_columns(X), labels) == pytest.approx(naive.score(X, labels))
