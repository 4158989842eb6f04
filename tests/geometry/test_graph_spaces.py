import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from coterie.geometry._approximate import ApproximateSpace
from coterie.geometry._cosine import unit_rows
from coterie.geometry._precomputed import PrecomputedSpace
from coterie.geometry._sparse import SparseSpace
from tests.naive.communities import neighbors


def sheets(n, seed=0):
    rng = np.random.default_rng(seed)
    bases, which = rng.normal(size=(6, 8, 50)), rng.integers(6, size=n)
    return (np.einsum("ij,ijk->ik", rng.normal(size=(n, 8)), bases[which]) + bases[which, 0]).astype(np.float32)


def sparse_rows(n=200):
    X = sparse.random_array((n, 60), density=0.1, random_state=0, format="csr")
    return sparse.vstack([X, X[:5], sparse.csr_array((2, 60))], format="csr")


def test_approximate_neighbours_are_nearly_all_right_with_true_distances():
    space = ApproximateSpace(sheets(4000))
    distances, indices = space.neighbors(15)
    assert (indices[:, :, None] == neighbors(space.points, 15)[1][:, None]).any(axis=2).mean() > 0.97
    assert_allclose(distances, np.linalg.norm(space.points[indices] - space.points[:, None], axis=2), rtol=1e-5)
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(np.column_stack((indices, np.arange(4000))))) > 0).all()


def test_approximate_results_ignore_row_order_threads_and_type():
    X = sheets(3000).astype(np.float16)
    order = np.random.default_rng(0).permutation(3000)
    first = ApproximateSpace(X, n_jobs=1)
    second = ApproximateSpace(X[order].astype(np.float64), n_jobs=3)
    third = ApproximateSpace(X[order].astype(np.float32), overwrite=True)
    for other in (second, third):
        assert other.points.dtype == first.points.dtype == np.float32
        assert_array_equal(other.inverse, first.inverse[order])
        assert_array_equal(other.neighbors(10), first.neighbors(10))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [1, 3, 15, 16, 17, 64, 101])
def test_a_pair_has_one_distance_at_any_width_and_in_any_company(dtype, columns):
    space = ApproximateSpace(np.random.default_rng(columns).normal(size=(1100, columns)).astype(dtype))
    distances, indices = space.neighbors(8)
    points = space.points.astype(np.float64)
    assert_allclose(distances, np.linalg.norm(points[indices] - points[:, None], axis=2), rtol=8 * np.finfo(dtype).eps)
    asked, found = space.query(space.points, 9)
    same = found[:, 1:] == indices
    assert same.mean() > 0.2
    assert_array_equal(asked[:, 1:][same], distances[same])


def test_fitted_rows_find_themselves_through_two_levels_of_cells():
    X = sheets(34_000)
    space = ApproximateSpace(X)
    distances, indices = space.query(X, 2)
    assert space._cells.centres.centres is not None
    assert_array_equal(indices[:, 0], space.inverse)
    assert not distances[:, 0].any()
    assert_array_equal(space.query(X[7:8], 2)[0], distances[7:8])


def test_a_query_may_ask_for_every_point():
    space = ApproximateSpace(sheets(2500))
    assert_array_equal(np.sort(space.query(sheets(3, seed=1), 2500)[1]), np.tile(np.arange(2500), (3, 1)))


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [(np.float32, 1e30, 0), (np.float32, 1e-30, 0), (float, 1e250, 0), (float, 1e-250, 0), (float, 1, 1e9)],
)
def test_approximate_search_keeps_its_precision(dtype, scale, offset):
    X = sheets(100).astype(dtype)
    space = ApproximateSpace(X * dtype(scale) + dtype(offset))
    assert_allclose(space.neighbors(3)[0][space.inverse] / scale, neighbors(X, 3)[0], rtol=1e-5)
    assert np.isfinite(space.query(np.full((1, 50), 1e290), 3)[0]).all()


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_sparse_search_is_exact(scale):
    X = sparse_rows()
    space = SparseSpace(X * scale)
    points = space.points.toarray() / scale
    assert len(points) == len(np.unique(X.toarray(), axis=0))
    assert_allclose(points[space.inverse], X.toarray())
    assert_allclose(space.neighbors(6)[0] / scale, neighbors(points, 6)[0])
    distances, indices = space.query(X * scale, 1)
    assert not distances.any()
    assert_array_equal(indices[:, 0], space.inverse)


def test_sparse_queries_may_use_new_columns_among_billions():
    def spread(rows):
        rows = sparse.coo_array(rows)
        return sparse.csr_array((rows.data, (rows.row, rows.col.astype(np.int64) * 10**8)), (rows.shape[0], 10**10))

    X = sparse_rows().toarray()
    fitted = X * (np.arange(60) % 3 > 0)
    expected = np.sort(cdist(X, np.unique(fitted, axis=0)))[:, :4]
    assert_allclose(SparseSpace(spread(fitted)).query(spread(X), 4)[0], expected, atol=1e-7)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_unit_rows_turn_cosine_into_euclidean_distance(store):
    X = np.random.default_rng(0).normal(size=(20, 5))
    units = unit_rows(store(np.vstack([X * np.geomspace(1e-200, 1e200, 20)[:, None], np.zeros(5)])))
    units = units.toarray() if sparse.issparse(units) else units
    assert_allclose(cdist(units[:20], units[:20]) ** 2 / 2, cdist(X, X, "cosine"), atol=1e-6)
    assert not units[20].any()


@pytest.mark.parametrize("as_graph", [False, True])
def test_precomputed_distances_give_the_same_neighbours_in_any_order(as_graph):
    X = sheets(150).astype(float)
    X = np.vstack([X, X[:3]])
    spaces = []
    for rows in (X, X[::-1]):
        matrix = cdist(rows, rows)
        if as_graph:
            matrix = kneighbors_graph(matrix, 15, mode="distance", metric="precomputed")
        spaces.append(space := PrecomputedSpace(matrix))
        distances, indices = PrecomputedSpace(space.points).query(matrix, 3)
        assert_array_equal(indices[:, 0], space.inverse)
        assert not distances[:, 0].any()
    assert_array_equal(spaces[0].inverse, spaces[1].inverse[::-1])
    assert_array_equal(spaces[0].weights[spaces[0].inverse[:4]], [2, 2, 2, 1])
    assert_allclose(spaces[0].neighbors(9)[0][spaces[0].inverse[:150]], neighbors(X[:150], 9)[0])


def test_a_graph_may_give_each_link_once_and_leave_rows_alone():
    space = PrecomputedSpace(sparse.csr_array(([1.0, 2.0], ([0, 1], [1, 2])), shape=(4, 4)))
    assert_array_equal(space.neighbors(2)[0][space.inverse], [[1, np.inf], [1, 2], [2, np.inf], [np.inf, np.inf]])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [(np.ones((3, 2)), "square"), (np.eye(3), "similarities"), (np.eye(3) - 1, "Negative values")],
)
def test_what_is_not_distances_is_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        PrecomputedSpace(matrix)


def test_heavy_tails_crowd_no_cell():
    X = np.random.default_rng(0).standard_cauchy((6000, 128))
    space = ApproximateSpace(X)
    assert np.diff(space._cells.borders).max() < len(X) / 8
    assert_array_equal(space.query(X, 1)[1][:, 0], space.inverse)
