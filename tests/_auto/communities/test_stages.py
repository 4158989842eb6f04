import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from coterie._auto.communities.graph import contract, neighbor_graph, renumber
from coterie._auto.communities.merging import merge_tree
from coterie._auto.communities.necks import Necks, local_scales, single_steps
from coterie._auto.communities.partition import partition, subdivide
from coterie._auto.communities.scale import _agreements
from tests.naive import communities as naive


def random_graph(n=120, seed=0):
    return neighbor_graph(*naive.neighbors(np.random.default_rng(seed).normal(size=(n, 3)), 8), np.ones(n))


@pytest.mark.parametrize("ties", [False, True])
def test_graph_matches_its_definition(ties):
    rng = np.random.default_rng(0)
    X = np.unique(rng.integers(9, size=(90, 3)), axis=0) if ties else rng.normal(size=(90, 3))
    distances, indices = naive.neighbors(X, 8)
    weights = rng.integers(1, 4, len(X)).astype(float)
    graph, expected = neighbor_graph(distances, indices, weights), naive.strengths(distances, indices, weights)
    assert_allclose(naive.as_matrix(graph), expected, rtol=1e-5)
    assert_allclose(graph.volumes, expected.sum(axis=1), rtol=1e-5)
    assert len(graph.targets) == np.count_nonzero(expected)


def test_contraction_adds_up_the_links_between_groups():
    graph = random_graph()
    labels = renumber(np.random.default_rng(1).integers(7, size=120))
    groups = np.eye(7)[labels]
    expected = groups.T @ naive.as_matrix(graph) @ groups
    coarse = contract(graph, labels)
    assert_allclose(coarse.volumes, expected.sum(axis=1), rtol=1e-5)
    assert_allclose(naive.as_matrix(coarse), expected * (1 - np.eye(7)), rtol=1e-5)


@pytest.mark.parametrize("price", [0.3, 1.0])
def test_no_single_move_improves_a_partition_much(price):
    graph = random_graph()
    matrix, labels = naive.as_matrix(graph), partition(graph, price)
    cost = naive.cost(matrix, labels, price)
    assert cost < naive.cost(matrix, np.zeros(120, int), price)
    for node, other in zip(*np.nonzero(matrix * (labels[:, None] != labels)), strict=True):
        moved = labels.copy()
        moved[node] = labels[other]
        assert naive.cost(matrix, moved, price) > cost - 1e-3


def test_agreement_is_the_adjusted_rand_index():
    rng = np.random.default_rng(0)
    first = rng.integers(5, size=3000, dtype=np.int32)
    partitions = np.array([first, first // 2, np.where(rng.random(3000) < 0.3, 0, first)])
    expected = [[adjusted_rand_score(a, b) for a in partitions] for b in partitions]
    assert_allclose(_agreements(partitions, np.full(3000, 1 / 3000)), expected, atol=2e-3)


def test_the_tree_passes_through_the_clusters():
    graph = random_graph()
    clusters = partition(graph, 0.5)
    merges, prices = merge_tree(graph, clusters)
    inner = 120 - clusters.max() - 1
    assert len(merges) == 119
    assert (clusters[merges[:inner, 0]] == clusters[merges[:inner, 1]]).all()
    assert (np.diff(prices[:inner]) <= 0).all()
    groups = np.arange(120)
    for first, second in merges:
        assert groups[first] != groups[second]
        groups[groups == groups[second]] = groups[first]


@pytest.mark.parametrize("dimension", [2, 5])
def test_flatness_is_one_over_the_dimension(dimension):
    distances, _ = naive.neighbors(np.random.default_rng(0).normal(size=(1500, dimension)), 20)
    assert 1 / local_scales(distances)[1].mean() == pytest.approx(dimension, rel=0.1)


def test_evidence_grows_with_the_gap():
    noise, sides = np.random.default_rng(0).normal(size=(1200, 6)), np.arange(1200) % 2
    evidence = []
    for gap in (0, 4, 5.5):
        X = noise + np.outer(sides - 0.5, np.eye(6)[0]) * gap
        distances, indices = naive.neighbors(X, 20)
        necks = Necks(neighbor_graph(distances, indices, np.ones(1200)), distances, single_steps(distances, indices), 1)
        evidence.append(necks.evidence((X[:, 0] > 0).astype(np.int32), np.array([[0, 1]]))[0])
    assert evidence[0] < 1 < evidence[1] < evidence[2]


def test_pieces_stay_within_their_groups():
    graph = random_graph()
    labels = np.arange(120, dtype=np.int32) % 3
    pieces, groups = subdivide(graph, labels, 0.5)
    assert (groups[pieces] == labels).all()
    assert 3 < len(groups) <= len(labels) / 2
