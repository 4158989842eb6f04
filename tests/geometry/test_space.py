import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from coterie.geometry import Space
from coterie.geometry._tree_search import TreeSearch
from tests.naive import geometry as naive


def make_inputs():
    rng = np.random.default_rng(0)

    def blobs(n, d):
        return rng.normal(size=(n, d)) + 12 * rng.normal(size=(9, d))[rng.integers(9, size=n)]

    return {
        **{f"blobs in {d}": blobs(400, d) for d in (1, 2, 3, 7, 32)},
        "two rows": blobs(2, 2),
        "one full leaf": blobs(32, 2),
        "just over a leaf": blobs(33, 2),
        "duplicates": blobs(150, 2)[rng.integers(150, size=900)],
        "grid": np.indices((20, 20)).reshape(2, -1).T,
        "largest grid that keys rank": rng.integers(4, size=(500, 4)) * 490_000 + rng.integers(2, size=(500, 4)),
        "grid too large for keys": rng.integers(4, size=(500, 4)) * 2**25 + rng.integers(2, size=(500, 4)),
        "decimal grid": np.indices((7, 7, 7)).reshape(3, -1).T * 0.1,
        "rounded": blobs(500, 2).round(),
        "binary": rng.integers(2, size=(400, 12)),
        "collinear": np.outer(rng.normal(size=300), [1, 2, -3]),
        "geometric": 2.0 ** np.arange(-450, 450, 2)[:, None] * [1, 1],
        "heavy tails": rng.standard_cauchy((400, 3)) ** 5,
        "offset": blobs(300, 2) + 1e9,
        "tiny": blobs(300, 2) * 1e-150,
        "huge": blobs(300, 2) * 1e150,
        "extreme": blobs(100, 2) * 1e297,
        "adjacent floats": np.column_stack([rng.choice([0.3, 0.1 + 0.2], 300), rng.integers(99, size=300) * 1e-18]),
        "far layers": np.column_stack([rng.integers(3, size=500) * 1e12, rng.normal(size=(500, 2))]),
        "nearly tied layers": np.column_stack([rng.integers(3, size=500) * 1e7, rng.normal(size=(500, 2))]),
        "nearly a grid": np.indices((20, 20)).reshape(2, -1).T + rng.normal(size=(400, 2)) * 1e-13,
        "lone outliers": np.vstack([blobs(300, 2), np.diag([1e14, 1e30]), -np.diag([1e17, 1e60])]),
        "subnormal": rng.integers(60, size=(300, 2)) * 5e-324,
        "many clusters": rng.uniform(0, 1000, (40, 2)).repeat(12, axis=0) + rng.normal(0, 0.1, (480, 2)),
        "thin curve": np.sin(np.outer(rng.uniform(0, 7, 400), [3, 4, 5])),
        "sorted": np.sort(blobs(300, 2), axis=0),
        "wide": blobs(300, 45),
        "wide float32": blobs(300, 40).astype(np.float32),
        "wide binary": rng.random((300, 50)) < 0.05,
        "wide far groups": blobs(200, 40) + 1e9 * rng.integers(2, size=(200, 1)),
        "wide outlier": np.vstack([blobs(200, 40), np.full(40, 1e60)]),
        "wide tiny": blobs(200, 40) * 1e-150,
        "wide huge": blobs(200, 40) * 1e150,
    }


INPUTS = make_inputs()


@pytest.fixture(params=INPUTS)
def X(request):
    return INPUTS[request.param]


def assert_same(found, expected):
    assert_allclose(found[0], expected[0], rtol=1e-14)
    assert_array_equal(found[1], expected[1])


def test_points_are_the_distinct_rows(X):
    space = Space(X)
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    assert_array_equal(space.points[space.inverse], X)
    assert_array_equal(space.points, distinct[space.lexicographic_rank])
    assert_array_equal(space.weights, counts[space.lexicographic_rank])


def test_order_depends_only_on_the_distinct_rows(X):
    points = Space(X).points
    assert_array_equal(Space(np.random.default_rng(1).permutation(X)).points, points)
    assert_array_equal(Space(points).points, points)
    assert_array_equal(Space(np.vstack([X, X[::3]])).points, points)
    if np.abs(points).max() > 1e-300:  # Cuts between subnormal numbers round differently at each scale.
        assert_array_equal(Space(X / 8).points, points / 8)


@pytest.mark.parametrize("k", [1, 8, 21, 70])
def test_neighbors(X, k):
    space = Space(X)
    k = min(k, len(space.points) - 1)
    assert_same(space.neighbors(k), naive.nearest_neighbors(space.points, k))


@pytest.mark.parametrize("k", [1, 5])
def test_query(X, k):
    space = Space(X)
    points = space.points
    Q = np.vstack([points[:40], (points[:60] + points[::-1][:60]) / 2, np.repeat(points[:1], 70, axis=0)])
    k = min(k, len(points))
    if X.shape[1] > 32:  # Midpoints tie only up to rounding, and wide sums are added in another order.
        Q = np.vstack([points[:40], points[:60] * 2])
        assert_allclose(space.query(Q, k)[0], naive.nearest_neighbors(points, k, Q)[0], rtol=1e-14)
    else:
        assert_same(space.query(Q, k), naive.nearest_neighbors(points, k, Q))
    assert_same(space.query(Q[-1:], k), [part[-1:] for part in space.query(Q, k)])


def test_spanning_tree(X):
    space = Space(X)
    assert_same(space.spanning_tree(), naive.spanning_tree(space.points))


@pytest.mark.parametrize("k", [2, 5, 12])
def test_mutual_reachability(X, k):
    space = Space(X)
    cores = space.neighbors(min(k, len(space.points) - 1))[0][:, -1]
    if X.shape[1] > 32:
        cores = cores * (1 + 1e-12)
    assert_same(space.spanning_tree(cores), naive.spanning_tree(space.points, cores))


@pytest.mark.parametrize("levels", [1, 4, 10**9])
def test_nearest_denser(X, levels):
    space = Space(X)
    density = np.random.default_rng(2).integers(levels, size=len(space.points))
    assert_same(space.nearest_denser(density), naive.nearest_denser(space.points, density))


def test_core_distances_that_tie_every_edge(X):
    space = Space(X)
    cores = np.full(len(space.points), space.spanning_tree()[0][-1] * 1.37)
    assert_same(space.spanning_tree(cores), naive.spanning_tree(space.points, cores))


@pytest.mark.parametrize("distance", [1e4, 1e13, 1e16, 1e100])
@pytest.mark.parametrize("n_queries", [1, 90])
@pytest.mark.parametrize("k", [1, 6])
def test_distant_queries(distance, n_queries, k):
    space = Space(INPUTS["blobs in 3"])
    Q = np.vstack([np.random.default_rng(3).normal(size=(n_queries, 3)) * distance, space.points[:1]])
    assert_same(space.query(Q, k), naive.nearest_neighbors(space.points, k, Q))


@pytest.mark.parametrize("max_points", [1, 20, 100, 10_000])
def test_cells_cover_the_points_in_short_runs(X, max_points):
    space = Space(X)
    borders = space.cells(max_points)
    assert (borders[0], borders[-1]) == (0, len(space.points))
    assert 0 < np.diff(borders).min() <= np.diff(borders).max() <= max_points


def test_weights_do_not_depend_on_the_order_of_the_rows():
    rng = np.random.default_rng(4)
    X, weights, order = rng.integers(5, size=(500, 1)), rng.lognormal(0, 5, 500), rng.permutation(500)
    totals = Space(X, weights=weights).weights
    assert_allclose(totals, np.bincount(X[:, 0], weights))
    assert_array_equal(Space(X[order], weights=weights[order]).weights, totals)


@pytest.mark.parametrize("name", [name for name, X in INPUTS.items() if X.shape[1] <= 32])
def test_blocks_give_what_the_tree_gives(monkeypatch, name):
    def everything():
        space = Space(INPUTS[name])
        distances, indices = space.neighbors(min(6, len(space.points) - 1))
        trees = *space.spanning_tree(), *space.spanning_tree(distances[:, -1])
        queries = space.query(space.points / 2 + space.points[::-1] / 2, 2)
        return distances, indices, *trees, *queries, *space.nearest_denser(-distances[:, -1])

    expected = everything()
    monkeypatch.setattr(TreeSearch, "_blocks_pay", lambda *_: True)
    for found, wanted in zip(everything(), expected, strict=True):
        assert_array_equal(found, wanted)


def test_blocks_take_over_only_where_the_tree_prunes_little_and_estimates_are_sharp():
    def in_blocks(X):
        space = Space(X)
        space.neighbors(10)
        return space._search._links_in_blocks

    rng = np.random.default_rng(0)
    noise = rng.random((20_000, 30))
    assert in_blocks(noise)
    assert not in_blocks(noise + rng.integers(20, size=(20_000, 1)))
    assert not in_blocks(noise + 1e6 * (rng.random((20_000, 1)) < 0.3))
