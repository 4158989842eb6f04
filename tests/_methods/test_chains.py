import numpy as np
import pytest
from scipy.spatial.distance import cdist

from coterie import ChainClustering
from coterie.metrics import chain_validity_index
from tests.naive.chains import Chains
from tests.samples import KINDS, same_partition, sample


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_matches_the_literal_method(kind, seed):
    X, n_neighbors = sample(kind, seed), (10, 3, 200, 5)[seed]
    twin = Chains(X, n_neighbors)
    c_op, curvature = twin.curves()
    for rule in ("vote", "curvature"):
        model = ChainClustering(None, n_neighbors, rule).fit(X)
        assert same_partition(model.labels_, twin.labels(rule))
    assert dict(zip(model.K_, model.c_op_, strict=True)) == c_op
    np.testing.assert_allclose(model.curvature_, list(curvature.values()))

    index = chain_validity_index(X, n_neighbors)
    for K in index.K:
        np.testing.assert_allclose(index.cvi[K - 2, : K - 1], twin.cvi(K))
    for n_clusters in (1, 4, len(twin.points)):
        labels = ChainClustering(n_clusters, n_neighbors).fit_predict(X)
        assert same_partition(labels, twin.key_of_each(n_clusters)[twin.inverse])


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_coordinates_keep_the_chain_distance_of_flat_data(seed):
    X = sample("blobs", seed)
    model, twin = ChainClustering(6).fit(X), Chains(X, 10)
    positions = model.chain_coordinates_[model.labels_]
    expected = twin.chain_distance(6)[np.ix_(twin.inverse, twin.inverse)]
    np.testing.assert_allclose(cdist(positions, positions), expected, atol=1e-9)
    assert not model.chain_coordinates_[model.point_labels_[model.density_.argmax()]].any()


def test_chains_end_at_their_own_key_points():
    model = ChainClustering(5).fit(sample("blobs", 2))
    linked = model.links_ >= 0
    assert model.point_labels_[model.key_points_].tolist() == [0, 1, 2, 3, 4]
    assert sorted(model.key_points_) == np.flatnonzero(~linked).tolist()
    assert np.array_equal(model.point_labels_[model.links_[linked]], model.point_labels_[linked])


def test_three_distinct_rows_are_one_cluster_unless_more_are_asked_for():
    X = np.repeat([[0], [5], [90]], 10, axis=0)
    assert ChainClustering().fit(X).n_clusters_ == 1
    assert ChainClustering(3).fit(X).n_clusters_ == 3
    with pytest.raises(ValueError, match="n_clusters is 4, but X has only 3 distinct rows"):
        ChainClustering(4).fit(X)
