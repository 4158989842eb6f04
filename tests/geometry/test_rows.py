"""The public functions, which speak of rows: copies included, at any size, and refusing what they cannot search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import Delaunay, KDTree

from coterie._runtime import progress
from coterie.geometry import Space, nearest_denser, nearest_neighbors, spanning_tree
from tests.naive import geometry as naive

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@st.composite
def tables(draw):
    """Rows on a lattice, from all copies to all distinct, in columns of very different scales."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, 150)), draw(st.sampled_from([1, 2, 3, 6, 32]))
    X = rng.integers(draw(st.sampled_from([1, 2, 5, 30, 10**9])), size=shape) * draw(st.sampled_from([1, 0.1]))
    X = X * 10.0 ** rng.integers(draw(st.sampled_from([1, 20])), size=shape[1]) + draw(st.sampled_from([0, 1e9]))
    return X * draw(st.sampled_from([1, -1e-150, 1e150]))


def is_spanning(edges, n):
    return len(edges) == n - 1 and connected_components(coo_array((np.ones(n - 1), edges.T), (n, n)))[0] == 1


@quick
@given(tables(), st.integers(1, 40))
def test_nearest_neighbors(X, k):
    k = min(k, len(X) - 1)
    for queries in None, (X + X[::-1]) / 2:
        assert_array_equal(nearest_neighbors(X, k, queries=queries), naive.nearest_neighbors(X, k, queries))


@quick
@given(tables(), st.integers(0, 9))
def test_spanning_tree(X, core_neighbors):
    core_neighbors = min(core_neighbors, len(X) - 1)
    cores = naive.nearest_neighbors(X, core_neighbors)[0].max(axis=1, initial=0)
    lengths, edges = spanning_tree(X, core_neighbors=core_neighbors)
    assert_array_equal(lengths, naive.spanning_tree(X, cores)[0])
    assert_array_equal(lengths, np.maximum(naive.distances(X, X)[*edges.T], cores[edges].max(axis=1)))
    assert is_spanning(edges, len(X))


@quick
@given(tables(), st.sampled_from([1, 3, 1000]))
def test_nearest_denser(X, levels):
    density = np.random.default_rng(0).integers(levels, size=len(X))
    distances, indices = nearest_denser(X, density)
    assert_array_equal(distances, naive.nearest_denser(X, density)[0])
    linked = np.flatnonzero(indices >= 0)
    assert_array_equal(naive.distances(X, X)[linked, indices[linked]], distances[linked])
    assert (density[indices[linked]] >= density[linked]).all()
    assert is_spanning(np.column_stack([linked, indices[linked]]), len(X))


LARGE = {  # Enough rows for several subtrees and many chunks, and for a quadratic search to hang.
    "normal": lambda rng, n: rng.normal(size=(n, 2)),
    "rounded": lambda rng, n: rng.normal(size=(n, 2)).round(2),
    "geometric": lambda rng, n: 2.0 ** rng.uniform(-200, 200, (n, 1)),
    "far layers": lambda rng, n: np.column_stack([rng.integers(3, size=n) * 1e12, rng.normal(size=n)]),
    "one row repeated": lambda rng, n: np.vstack([np.zeros((n - 500, 2)), rng.normal(size=(500, 2))]),
    "wide": lambda rng, n: rng.normal(size=(n // 100, 40)).astype(np.float32),
}


def everything(X, n_jobs):
    space = Space(X, n_jobs=n_jobs)
    distances, indices = space.neighbors(10)
    trees = *space.spanning_tree(), *space.spanning_tree(distances[:, 3])
    return space.points, distances, indices, *trees, *space.nearest_denser(-distances[:, -1])


@pytest.mark.parametrize("kind", LARGE)
def test_threads_and_row_order_change_nothing(kind):
    rng = np.random.default_rng(0)
    X = LARGE[kind](rng, 140_000)
    alone = everything(X, 1)
    for one, other in zip(alone, everything(rng.permutation(X), 5), strict=True):
        assert_array_equal(one, other)
    points, distances = alone[:2]
    sample = slice(None, None, 50)
    assert_allclose(distances[sample], KDTree(points).query(points[sample], 11)[0][:, 1:], rtol=1e-14)


def test_a_large_tree_is_that_of_the_delaunay_graph():
    X = np.random.default_rng(0).random((70_000, 2))
    borders, ends = Delaunay(X).vertex_neighbor_vertices
    graph = csr_array((np.linalg.norm(X.repeat(np.diff(borders), axis=0) - X[ends], axis=1), ends, borders))
    lengths, edges = spanning_tree(X)
    assert_allclose(lengths, np.sort(minimum_spanning_tree(graph).data), rtol=1e-14)
    assert is_spanning(edges, len(X))


def test_one_row():
    assert nearest_neighbors([[1, 2]], 0)[0].shape == (1, 0)
    assert nearest_neighbors([[1, 2]], 1, queries=np.empty((0, 2)))[0].shape == (0, 1)
    assert spanning_tree([[1, 2]])[1].shape == (0, 2)
    assert_array_equal(nearest_denser([[1, 2]], [0]), [[np.inf], [-1]])


def test_no_dtype_layout_or_width_compiles_again():
    class Refuser(progress.Listener):
        def compiling(self):
            pytest.fail("A kernel was compiled.")

    def search(X):
        return *nearest_neighbors(X, 3, queries=X), *spanning_tree(X, core_neighbors=2), *nearest_denser(X, X[:, 0])

    X = np.random.default_rng(0).integers(100, size=(80, 32)).astype(float)
    expected = search(X)
    read_only = np.broadcast_to(X, X.shape)
    with progress.listen(Refuser()):
        for twin in X.astype("f4"), X.astype("u1"), X.astype(">f8"), X.astype(object), np.asfortranarray(X), read_only:
            for found, wanted in zip(search(twin), expected, strict=True):
                assert_array_equal(found, wanted)
        for width in 1, 2, 9:
            search(X[:, :width])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spanning_tree([[0, 1], [2, np.nan]]), "NaN at row 1, column 1"),
        (lambda: spanning_tree([[0], [-np.inf]]), "-inf at row 1"),
        (lambda: spanning_tree([[0], [1e301]]), "within"),
        (lambda: spanning_tree([1, 2, 3]), "2-D"),
        (lambda: spanning_tree(np.empty((0, 2))), "no rows"),
        (lambda: spanning_tree([["a"], ["b"]]), "real numbers"),
        (lambda: spanning_tree([[1j], [2]]), "real numbers"),
        (lambda: spanning_tree(np.ma.masked_equal([[1], [2]], 2)), "masked"),
        (lambda: spanning_tree(np.broadcast_to(0.0, (2**30 + 1, 1))), "the limit is"),
        (lambda: spanning_tree([[0], [1]], core_neighbors=2), "core_neighbors must be an integer from 0 to 1"),
        (lambda: spanning_tree([[0], [1]], n_jobs=0), "n_jobs"),
        (lambda: nearest_neighbors([[0], [1]], 2), "from 0 to 1"),
        (lambda: nearest_neighbors([[0], [1]], 1.0), "integer"),
        (lambda: nearest_neighbors([[0], [1]], 1, queries=[[0, 1]]), "2 columns, but X has 1"),
        (lambda: nearest_neighbors([[0], [1]], 1, queries=[[np.nan]]), "queries holds NaN"),
        (lambda: nearest_denser([[0], [1]], [1]), "density must have shape"),
        (lambda: nearest_denser([[0], [1]], [1, np.nan]), "NaN at position 1"),
        (lambda: Space([[0], [1]]).spanning_tree([1, -1]), "not negative"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_sparse_input_is_refused():
    with pytest.raises(TypeError, match="sparse"):
        spanning_tree(csr_array(np.eye(3)))
