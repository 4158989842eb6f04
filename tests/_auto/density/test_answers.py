"""The numbers of clusters that the density method must find."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from benchmarks.generated import regions
from coterie import AutoCluster


def with_one_label(X):
    return X, np.zeros(len(X), int)


SOURCES = {
    "normal": lambda rng, n: with_one_label(rng.normal(size=(n, 2))),
    "one column": lambda rng, n: with_one_label(rng.normal(size=(n, 1))),
    "uniform": lambda rng, n: with_one_label(rng.random((n, 2))),
    "skewed": lambda rng, n: with_one_label(rng.lognormal(size=(n, 2))),
    "heavy tails": lambda rng, n: with_one_label(rng.standard_t(3, (n, 3))),
    "rounded": lambda rng, n: with_one_label(rng.normal(0, 2, (n, 2)).round()),
    "touching blobs": lambda rng, n: make_blobs(n, centers=[[0, 0], [5, 0], [2, 5]], random_state=rng.integers(99)),
    "moons": lambda rng, n: make_moons(n, noise=0.07, random_state=rng.integers(99)),
    "rings": lambda rng, n: make_circles(n, noise=0.05, factor=0.5, random_state=rng.integers(99)),
}


@pytest.mark.parametrize("n_rows", [300, 3000, 30_000])
@pytest.mark.parametrize("source", SOURCES)
def test_more_rows_never_shatter_the_answer(source, n_rows):
    X, truth = SOURCES[source](np.random.default_rng(1), n_rows)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == truth.max() + 1
    assert adjusted_rand_score(truth, model.labels_) > 0.9


@pytest.mark.parametrize("n_columns", [5, 10])
def test_groups_of_ten_rows_are_found(n_columns):
    X, truth = make_blobs(200, n_columns, centers=20, center_box=(-20, 20), random_state=0)
    assert adjusted_rand_score(truth, AutoCluster().fit_predict(X)) == 1


@pytest.mark.parametrize("n_columns", [1, 2])
def test_one_light_row_does_not_turn_the_others_into_clumps(n_columns):
    X = np.random.default_rng(0).normal(0, 30, (3000, n_columns))
    weights = np.append(1, np.full(2999, 20))
    assert AutoCluster().fit(X.round() if n_columns > 1 else X, sample_weight=weights).n_clusters_ == 1


@pytest.mark.parametrize(("n_questions", "n_groups", "noise"), [(16, 2, 0.4), (8, 3, 0.15)])
def test_a_survey_keeps_its_groups_whole(n_questions, n_groups, noise):
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=400)
    typical = np.array([rng.permutation(n_groups) for _ in range(n_questions)]).T[groups]
    answers = np.where(rng.random(typical.shape) < noise, rng.integers(n_groups, size=typical.shape), typical)
    X = answers if n_groups == 2 else np.eye(n_groups)[answers].reshape(400, -1)
    assert adjusted_rand_score(groups, AutoCluster().fit_predict(X)) > 0.9


def test_a_distant_group_hides_no_border_and_is_the_next_best_answer():
    X, truth = make_blobs(2000, centers=[[0, 0], [5, 0], [0, 5], [5, 5], [200, 0]], random_state=0)
    model = AutoCluster().fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert model.alternatives_[0] == 2


@pytest.mark.parametrize(
    ("n_columns", "sizes", "offsets"),
    [(1, [49_800, 200], [0, 14]), (2, [49_980, 20], [0, 12]), (3, [3500, 25, 300], [0, 14, 60])],
)
def test_a_rare_group_far_from_the_rest_is_found(n_columns, sizes, offsets):
    truth = np.repeat(range(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(truth), n_columns))
    X[:, 0] += np.take(offsets, truth)
    assert adjusted_rand_score(truth, AutoCluster().fit_predict(X)) == 1


@pytest.mark.parametrize("n_columns", [6, 7, 8])
def test_the_corners_of_a_box_are_no_groups(n_columns):
    rng = np.random.default_rng(1)
    boxes = rng.random((4, 10_000, n_columns))
    assert [AutoCluster().fit(X).n_clusters_ for X in boxes] == [1] * 4


def test_the_graph_is_asked_where_density_sees_no_groups():
    X, truth = regions(np.random.default_rng([3, 3, 25]))
    model = AutoCluster().fit(X)
    assert model.method_ == "communities"
    assert adjusted_rand_score(truth, model.labels_) > 0.7
