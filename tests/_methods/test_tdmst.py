import numpy as np
import pytest

from coterie import TDMST
from coterie._methods.tdmst import cut_tree
from coterie.datasets import make_mixed_densities
from tests.naive.tdmst import tdmst
from tests.samples import KINDS, same_partition, sample


def assert_matches_twin(X, rho):
    model = TDMST(rho).fit(X)
    labels, working = tdmst(X, rho)
    assert same_partition(model.labels_, labels)
    kinds, cut, thresholds = zip(*(working[frozenset(map(tuple, model.points_[e]))] for e in model.edges_), strict=True)
    assert model.edge_classes_.tolist() == list(kinds)
    assert model.cut_edges_.tolist() == list(cut)
    np.testing.assert_allclose(model.thresholds_, thresholds, rtol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_matches_the_literal_method(kind, seed):
    for rho in (0.01, 1, 2, 3):
        assert_matches_twin(sample(kind, seed), rho)


def test_geometric_spacing_does_not_wear_out_the_running_sums():
    assert_matches_twin(3.0 ** np.arange(120)[:, None], 3)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_of_lengths_do_not_overflow(scale):
    lengths, edges = np.append(np.ones(20), 9.0), np.column_stack([np.arange(21), np.arange(1, 22)])
    assert np.flatnonzero(cut_tree(lengths * scale, edges, 3).cut).tolist() == [20]


def test_rounding_does_not_cut_an_even_line():
    assert TDMST(rho=0.01).fit(np.arange(500)[:, None] * 0.1).n_clusters_ == 1


def test_small_pieces_are_measured_in_rows():
    X, _ = make_mixed_densities(random_state=0)
    X = np.vstack([X, [[90, 90]] * 5])
    labels, kept = TDMST().fit_predict(X), TDMST(min_cluster_size=5).fit(X)
    assert np.array_equal(kept.labels_, np.where(np.bincount(labels)[labels] < 5, -1, labels))
    assert kept.n_clusters_ == 4
    assert np.array_equal(kept.predict(X), kept.labels_)
    assert TDMST(min_cluster_size=1000).fit(X).n_clusters_ == 0
