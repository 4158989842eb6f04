"""The parts, without a cluster."""

import dask.array as da
import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs, make_moons

from coterie import AutoCluster
from coterie.dask import fit
from coterie.dask._anchors import Anchors
from coterie.dask._balls import Balls, split_evenly
from coterie.dask._columns import describe, merge_columns
from coterie.dask._drawing import PER_STRATUM, Plan, draw, merge_draws, weigh
from coterie.dask._labelling import Labeller
from coterie.dask._partitions import Partitions
from coterie.dask._pilot import PILOT_SIZE, take_pilot
from coterie.tables._parsing import Field
from coterie.tables._summary import SKETCH_SIZE, moments, summarise
from tests.naive.balls import holding

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.mark.parametrize(("n_rows", "width"), [(1, 1), (9, 2), (700, 3), (300, 40)])
def test_balls_agree_with_their_twin(n_rows, width):
    rng = np.random.default_rng(n_rows)
    points, rows = rng.normal(size=(n_rows, width)), rng.normal(size=(600, width))
    axes, cuts, central = split_evenly(points)
    balls = Balls(axes, cuts, points[central], rng.random(len(central)) * 2 * width**0.5)
    assert balls.holding(rows).tolist() == holding(balls, rows)


@pytest.mark.parametrize("parameters", [{}, {"n_clusters": 7}, {"metric": "cosine"}, {"metric": "haversine"}])
@pytest.mark.parametrize("X", [make_moons(4000, noise=0.08, random_state=0)[0], make_blobs(4000, random_state=0)[0]])
def test_the_shortcut_gives_the_labels_of_predict(X, parameters):
    model, rng = AutoCluster(**parameters).fit(X), np.random.default_rng(0)
    rows = np.concatenate((np.tile(X, (5, 1)) + rng.normal(0, 0.1, (20_000, 2)), rng.uniform(-12, 12, (5000, 2))))
    assert np.array_equal(Labeller(model).predict(rows), model.predict(rows))


@pytest.mark.parametrize("lengths", [(25_000,) * 4, (0,) * 30 + (99_000,) + (50,) * 20])
def test_the_pilot_is_a_plain_sample(lengths):
    X = da.from_array(np.arange(100_000.0)[:, None], chunks=(lengths, 1))
    pilot = take_pilot(Partitions.of(X), np.asarray)
    assert pilot.counts == list(lengths)
    assert len(np.unique(pilot.rows)) == len(pilot.rows) > 0.99 * PILOT_SIZE
    counts = np.bincount(pilot.rows.ravel().astype(int) // 1000)
    assert np.abs(counts - counts.mean()).max() < 4.5 * counts.mean() ** 0.5


@pytest.mark.parametrize("budget", [100_000, 1500])
def test_draws_merge_exactly_and_their_weights_are_fair(budget):
    X = np.random.default_rng(0).standard_t(1.5, (200_000, 3))
    anchors, plan = Anchors(X[:8000], 4000), Plan(0.02, budget)

    def drawn(borders):
        parts = [
            draw(X[a:b], None, anchors.remote(X[a:b]), a, plan) for a, b in np.c_[borders[:-1], borders[1:]].tolist()
        ]
        whole = merge_draws(plan, [merge_draws(plan, parts[:2]), *parts[2:]])
        chosen, weights = weigh(whole, plan)
        assert np.array_equal(whole.rows, X[whole.positions])
        return whole.positions[chosen], weights

    (rows, weights), again = drawn([0, 200_000]), drawn([0, 5, 70_000, 190_000, 200_000])
    assert np.array_equal(rows, again[0])
    assert np.array_equal(weights, again[1])
    assert len(rows) < 4300 + budget
    for radius in (0, 10, 50):
        far = np.linalg.norm(X, axis=1) > radius
        error = np.sqrt(np.sum(weights[far[rows]] * (weights[far[rows]] - 1)))
        assert abs(weights[far[rows]].sum() - far.sum()) < 3 * error < far.sum() / 2


@pytest.mark.parametrize("size", [3, 10, 30, 100, 300, 1000])
@pytest.mark.parametrize("width", [2, 40])
def test_a_separate_group_of_any_size_is_well_drawn(size, width):
    X = np.random.default_rng(size).normal(size=(60_000, width))
    X[:size, 0] += 10 * width**0.25 + 5
    anchors, plan = Anchors(X[::4], 2000), Plan(2000 / len(X), 1000)
    drawn = draw(X, None, anchors.remote(X), 0, plan)
    assert np.count_nonzero(drawn.positions[weigh(drawn, plan)[0]] < size) >= min(size, 20)


def test_two_rare_groups_do_not_crowd_each_other_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600_000, 3))
    X[:25] += [14, 0, 0]
    X[25:325] += [14, 12, 0]
    model = fit(da.from_array(X, chunks=100_000, name=False), summary_size=3000)
    assert model.summary_rows_[:25].tolist() == list(range(25))
    assert np.count_nonzero(model.summary_rows_[25:] < 325) >= PER_STRATUM


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, n: rng.normal(size=(n, 3)),
        lambda rng, n: rng.random((n, 2)),
        lambda rng, n: rng.lognormal(size=(n, 2)),
        lambda rng, n: rng.standard_t(2, (n, 2)),
        lambda rng, n: np.rint(4 * rng.normal(size=(n, 2))),
        lambda rng, n: np.ones((n, 2)),
    ],
)
def test_enriched_tails_make_no_clusters(make):
    X = da.from_array(make(np.random.default_rng(0), 300_000), chunks=100_000, name=False)
    assert fit(X, summary_size=5000).n_clusters_ == 1


def _merged(cells, field, n_parts=7):
    parts = [describe(part.to_series(), field) for part in cells.to_frame().iter_slices(len(cells) // n_parts + 1)]
    return merge_columns([merge_columns(parts[:3], SKETCH_SIZE), *parts[3:]], SKETCH_SIZE).summary


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.arange(900.0), "number"),
        (np.arange(900.0) // 30, "number"),
        (np.arange(900.0) % 129, "number"),
        (np.random.default_rng(0).normal(size=900), "number"),
        ([None] * 400 + [2.5] * 499 + [1.0], "number"),
        (["a"] * 500 + ["B"] * 200 + ["b"] * 199 + ["c"], "text"),
        ([f"name {i}" for i in range(900)][::-1], "other"),
    ],
)
def test_short_columns_merge_exactly(values, kind):
    cells, field = pl.Series(values), Field("x", kind)
    np.testing.assert_equal(tuple(_merged(cells, field)), tuple(summarise(cells, field)))


def test_long_columns_merge_closely():
    rng, field = np.random.default_rng(0), Field("x", "number")
    values = np.sort(rng.lognormal(size=300_000).round(4))
    merged = _merged(pl.Series(rng.permutation(values)), field)
    assert np.array_equal(merged.values[[0, -1]], values[[0, -1]])
    assert moments(merged.values, merged.weights)[:2] == pytest.approx((values.mean(), values.std()), rel=1e-3)
    assert merged.n_distinct == pytest.approx(len(np.unique(values)), rel=0.06)
    assert _merged(pl.Series(rng.permutation(300_000).astype(float)), field).n_distinct == 300_000
