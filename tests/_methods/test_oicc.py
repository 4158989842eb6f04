import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

from coterie import OICCKMeans
from coterie._methods.lloyd import lloyd
from coterie._methods.oicc import EXACT_LIMIT
from tests.naive import oicc as naive
from tests.samples import KINDS, same_partition, sample


def assert_matches_twin(X, m, q, theta):
    model = OICCKMeans(m, q, theta).fit(X)
    labels, candidates, seeds = naive.oicc(X, m, q, theta)
    np.testing.assert_allclose(model.candidates_, candidates, atol=1e-9)
    np.testing.assert_allclose(model.seeds_, seeds, atol=1e-9)
    assert same_partition(model.labels_, labels)
    means = [X[model.labels_ == label].mean(axis=0) for label in range(model.n_clusters_)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_matches_the_literal_method(kind, seed):
    for parameters in [(0.08, 0.8, 0.5), (0.03, 1, 0.1), (0.001, 0.55, 0.3), (0.6, 0.8, 0.5), (1, 0.8, 0.5)]:
        assert_matches_twin(sample(kind, seed, n=60), *parameters)


def test_matches_across_blocks_of_the_matrix():
    assert_matches_twin(sample("tenths", 0, n=300), 0.05, 0.8, 0.3)


def test_iris():
    iris = load_iris()
    labels = OICCKMeans().fit_predict(iris.data)
    assert np.bincount(labels).tolist() == [61, 50, 39]
    assert adjusted_rand_score(iris.target, labels) == pytest.approx(0.716, abs=1e-3)


def test_a_summary_finds_the_groups_in_any_row_order():
    centers = 12 * np.indices((5, 4)).reshape(2, -1).T
    X, truth = make_blobs(4 * EXACT_LIMIT, centers=centers, random_state=0)
    model = OICCKMeans(m=0.02, theta=0.1).fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert np.array_equal(model.labels_, cdist(X, model.cluster_centers_).argmin(axis=1))
    assert np.array_equal(OICCKMeans(m=0.02, theta=0.1).fit(X[::-1]).candidates_, model.candidates_)


@pytest.mark.parametrize("seed", range(3))
def test_bounds_skip_no_change_and_an_empty_centre_is_dropped(seed):
    X = np.random.default_rng(seed).random((1500, 2))
    starts = np.vstack([[9, 9], X[:7]])
    centers, labels, _ = lloyd(X, np.ones(len(X)), starts, None)
    assert len(centers) == 7
    assert np.array_equal(labels, naive.lloyd(X, starts))
