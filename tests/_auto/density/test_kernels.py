"""The kernels of the density method against their slow twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from coterie._auto import forest
from coterie._auto.density import elementary, gaps, gaussians, merging, seeding, valleys
from coterie._auto.density.contacts import _flatness
from coterie._auto.density.levels import bar_at_a_break
from coterie._auto.density.mixture import Mixture, best_patches, cluster_probabilities
from coterie._auto.density.patches import _empty_backdrops, fit_patches
from coterie._runtime import kernel
from coterie.geometry._lanes import MEDIUM
from coterie.geometry._sorting import counting_sort
from coterie.geometry._tree import as_columns
from tests.naive import density as naive

N, COUNT = 120, 4


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def tree(rng):
    return rng.permutation([(rng.integers(node), node) for node in range(1, 30)]).astype(np.int32)


@pytest.fixture
def mixture(rng):
    """Rows, their weights, and Gaussians that each have all the rows as members."""
    d = rng.integers(1, 6)
    X, weights = rng.standard_t(4, (N, d)) @ rng.normal(size=(d, d)), rng.uniform(0.5, 2, N)
    fitted = gaussians.empty_gaussians(COUNT, d)
    members = gaussians.members_of(X.T.copy(), np.arange(COUNT + 1) * N, np.tile(np.arange(N), COUNT))
    members.shares[: COUNT * N] = rng.dirichlet([0.05] * COUNT, N).T.ravel()
    gaussians.take_moments(fitted, members, weights)
    gaussians.shrink(fitted, 3.0, np.empty((2, d, d)))
    log_totals, totals = np.full(N, fitted.heights.max() - 10), np.empty(N)
    gaussians.expect(fitted, members, log_totals, totals)
    return X, weights, fitted, members, log_totals - np.log(totals)


def slow_densities(X, fitted):
    return np.swapaxes([naive.log_density(X, *one, gaussians.TAIL) for one in zip(*fitted[:3], strict=True)], 0, 1)


def test_joining_small_groups(rng, tree):
    sizes = rng.integers(1, 4, 30).astype(float)
    for ours, slow in zip(forest.join_small(tree, sizes, 6), naive.join_small(tree, sizes, 6), strict=True):
        assert_array_equal(ours, slow)


def test_sums_over_branches(rng, tree):
    values, branches = rng.random((30, 2)), forest.merge_order(tree)
    slow = [[values[side].sum(axis=0) for side in naive.sides(tree, edge)] for edge in range(len(tree))]
    assert_allclose(forest.branch_sums(branches, values)[branches], slow)


def test_facing_points(rng, tree):
    inputs = rng.random(29), rng.random((30, 5)), rng.integers(30, size=(30, 5), dtype=np.int32), rng.random(30)
    assert_allclose(gaps._facing_points(forest.merge_order(tree), *inputs), naive.facing_points(tree, *inputs))


def test_choosing_cuts(rng, tree):
    evidence, cut = rng.lognormal(-0.5, 1.5, 29), np.zeros(29, bool)
    gaps._choose_cuts(forest.merge_order(tree), evidence.copy(), 0.3, 3.0, np.zeros(60), cut)
    assert_array_equal(cut, naive.choose_cuts(tree, evidence, 0.3, 3.0))


def test_exponential_and_logarithm():
    @kernel
    def both(x):
        return [elementary.fast_exp(value) for value in x], [elementary.fast_log(np.exp(value)) for value in x]

    x = np.linspace(-60, 60, 9999)
    powers, logs = both(x)
    assert_allclose(powers, np.exp(x), rtol=1e-5)
    assert_allclose(logs, x, atol=1e-5)
    assert_allclose(both(np.array([-80.0, 80.0]))[0], np.exp([-60, 60]), rtol=1e-5)


def test_densities_and_leaders(mixture):
    X, _, fitted, _, _ = mixture
    densities, leaders, tops = np.empty((COUNT, N + MEDIUM)), np.empty((2, N), np.int64), np.empty((3, N + MEDIUM))
    gaussians.all_log_densities(as_columns(X), fitted.means, fitted.whiteners, fitted.heights, densities, leaders, tops)
    densities = densities[:, :N].copy()
    assert_allclose(densities, slow_densities(X, fitted)[0], atol=1e-8)
    assert_array_equal(leaders, np.argsort(-densities, axis=0)[:2])
    starts, rows = np.empty(COUNT + 1, np.int64), np.empty(COUNT * N + 1, np.int64)
    gaussians.list_members(densities, densities.max(axis=0), starts, rows)
    assert_array_equal(rows[: starts[-1]], np.nonzero(densities - densities.max(axis=0) > gaussians.NEGLIGIBLE)[1])


def test_rows_choose_among_the_patches_of_their_piece(mixture, rng):
    _, _, fitted, _, _ = mixture
    choices, clusters = [[0, 1, 3], [2], [3, 1]], np.array([0, 0, 1, 2])
    owners, starts = np.array([0, 0, 1, 2]), np.array([0, 3, 4, 6])
    whole = Mixture(fitted.means, fitted.whiteners, fitted.heights, owners, starts, np.concatenate(choices))
    X, near = rng.normal(size=(1500, fitted.means.shape[1])) * 3, rng.integers(COUNT, size=1500)
    allowed = np.array([np.isin(range(COUNT), choices[piece]) for piece in owners[near]])
    posterior = softmax(np.where(allowed, slow_densities(X, fitted)[0].T, -np.inf), axis=1)
    assert_array_equal(best_patches(whole, X, owners[near], 1), posterior.argmax(axis=1))
    shares = cluster_probabilities(whole, X, near, clusters)
    assert_allclose(shares / shares.sum(axis=1, keepdims=True), posterior @ np.eye(3)[clusters], atol=1e-9)


def test_one_step_of_expectation_maximisation(mixture):
    X, weights, fitted, members, log_totals = mixture
    densities, pulls = slow_densities(X, fitted)
    shares = softmax(densities, axis=0)
    assert_allclose(members.shares[: COUNT * N], shares.ravel(), atol=1e-4)
    assert_allclose(log_totals, logsumexp(densities, axis=0), atol=1e-3)

    gaussians.take_moments(fitted, members, weights)
    for k in range(COUNT):
        for ours, slow in zip(fitted, naive.moments(X, weights * shares[k], pulls[k]), strict=False):
            assert_allclose(ours[k], slow, atol=1e-3)
    expected = naive.shrink(fitted.masses, fitted.covariances, 3.0, gaussians.THINNEST)
    gaussians.shrink(fitted, 3.0, np.empty((2, *expected.shape[1:])))
    assert_allclose(fitted.covariances, expected)


def test_the_loss_of_a_merge(mixture):
    X, weights, fitted, members, log_totals = mixture
    merged = gaussians.empty_gaussians(1, X.shape[1])
    gaussians.pool(fitted, 0, 1, merged, 0)
    masses, means = fitted.masses[:2], fitted.means[:2]
    between = np.cov(means.T, aweights=masses, ddof=0)
    assert_allclose(merged.covariances[0], np.average(fitted.covariances[:2], 0, masses) + between)
    after = logsumexp(np.vstack([slow_densities(X, merged)[0], slow_densities(X, fitted)[0][2:]]), axis=0)
    loss = merging.merge_loss(members, log_totals, weights, np.array([0, 1]), merged, np.zeros((4, N + MEDIUM)))
    assert loss == pytest.approx(weights @ (log_totals - after), abs=0.02)


def test_listing_pairs(rng):
    leaders = np.array([rng.choice(6, 2, replace=False, p=softmax(np.arange(6))) for _ in range(200)]).T.copy()
    rows = np.array([[np.sum(np.isin(leaders, (a, b)).all(axis=0)) for a in range(6)] for b in range(6)])
    most, pairs = rows.max(axis=0), np.empty((200, 2), np.int64)
    count = merging.list_pairs(leaders, 0.5, np.zeros((6, 6)), pairs)
    assert_array_equal(pairs[:count], np.argwhere(np.triu(rows > 0.5 * np.minimum.outer(most, most))))


@pytest.mark.parametrize(
    ("losses", "remaining"),
    [([0.3, 0.2, 0.4], [0, 1, 3]), ([0.1, 0.2, 0.4], [0, 2]), ([0.1, 0.2, 0.7], [0, 2, 3]), ([1, 2, 3], [0, 1, 2, 3])],
)
def test_only_cheap_disjoint_pairs_merge(mixture, losses, remaining):
    fitted, pairs = mixture[2], np.array([[0, 1], [1, 2], [2, 3]])
    total = fitted.masses.sum()
    merging.merge_cheap_pairs(fitted, pairs, np.array(losses, float), np.zeros(COUNT, np.int64))
    expected = [part[remaining] for part in fitted]
    for ours, slow in zip(gaussians.first_gaussians(fitted, gaussians.drop_empty(fitted)), expected, strict=True):
        assert_array_equal(ours, slow)
    assert expected[0].sum() == pytest.approx(total)


def test_seeds_are_listed_and_halved_across_their_length(rng):
    X, seeds = rng.normal(size=(N, 2)) * [9, 1], rng.choice(2, N, p=[0.8, 0.2])
    starts, rows, fitted = np.zeros(4, np.int64), np.empty(N, np.int64), gaussians.empty_gaussians(2, 2)
    counting_sort(seeds, starts, rows)
    assert_array_equal(rows, np.argsort(seeds, kind="stable"))
    members, large = gaussians.members_of(X.T.copy(), starts[:-1], rows), seeds == 0
    gaussians.take_moments(fitted, members, np.ones(N))
    assert seeding.halve_large_seeds(fitted, members, N / 2, seeds, np.empty((2, 2))) == 3
    along = (X[large] - X[large].mean(axis=0)) @ np.linalg.eigh(np.cov(X[large].T))[1][:, -1]
    assert np.mean((seeds[large] == 2) == (along > 0)) in (0, 1)


def test_backdrops(rng):
    fitted = gaussians.empty_gaussians(12, 2)
    fitted.masses[:], fitted.means[:] = 1, rng.normal(size=(12, 2))
    fitted.whiteners[:], fitted.heights[:] = rng.normal(size=(12, 2, 2)), rng.normal(size=12)
    distances = np.linalg.norm((fitted.means - fitted.means[:, None]) @ fitted.whiteners.mT, axis=2)
    expected = ((distances < 1.7) & (fitted.heights > fitted.heights[:, None] + np.log(2))).sum(axis=1) >= 2
    assert _empty_backdrops(fitted)
    assert_array_equal(fitted.masses == 0, expected)


@pytest.mark.parametrize(("draw", "flatness"), [("normal", 0), ("uniform", 1.2)])
def test_flatness_is_the_lack_of_kurtosis(rng, draw, flatness):
    columns, weights = getattr(rng, draw)(size=(2, 5000)) * [[5], [1]], np.ones(5000)
    patches = fit_patches(as_columns(columns.T), weights, np.zeros(5000, np.int32), np.int32(1), np.inf)
    assert _flatness(patches.gaussians, patches.members, weights, np.empty((2, 2))) == pytest.approx(flatness, abs=0.15)


@pytest.mark.parametrize("count", [1, 3])
def test_blobs_get_a_patch_each(rng, count):
    columns = rng.normal(size=(2, 900)) + 7.0 * (np.arange(900) % count)
    patches = fit_patches(as_columns(columns.T), np.ones(900), np.zeros(900, np.int32), np.int32(1), 45.0)
    assert_allclose(np.sort(patches.gaussians.means[:, 0]), 7.0 * np.arange(count), atol=0.25)


def test_the_histogram_between_two_patches_and_its_dip(mixture):
    X, weights, fitted, members, _ = mixture
    d, n_bins = X.shape[1], valleys.BINS + 2 * valleys.MARGIN
    step, direction, counts = fitted.means[1] - fitted.means[0], np.empty(d), np.empty(n_bins)
    fisher = np.linalg.solve(fitted.covariances[:2].mean(axis=0), step)
    assert valleys.discriminant(fitted, 0, 1, np.empty((2, d, d)), direction) ** 2 == pytest.approx(fisher @ step)
    assert_allclose(direction, fisher / (fisher @ step), rtol=1e-5)

    valleys.project(members, weights, np.arange(COUNT), 0, 1, fitted.means[0], direction, np.zeros(N), counts)
    places = (X - fitted.means[0]) @ direction * valleys.BINS + valleys.MARGIN
    masses = (
        weights * members.shares[: COUNT * N].reshape(COUNT, N)[:2].sum(axis=0) * ((places >= 0) & (places < n_bins))
    )
    assert_allclose(
        counts, np.histogram(places, n_bins, (0, n_bins), weights=masses)[0] * masses.sum() / (masses @ masses)
    )
    between = range(valleys.MARGIN, valleys.MARGIN + valleys.BINS)
    slow = naive.deepest_dip(counts, between, valleys.REACHES, valleys.MISFIT)
    assert valleys.deepest_dip(counts, np.empty((2, n_bins))) == pytest.approx(slow)


@pytest.mark.parametrize(
    ("evidence", "cuts"), [([3, 2.5, 0.1], 2), ([1.1, 1.05, 0.97, 0.2], 3), ([3, 1.02, 0.9, 0.8, 0.7, 0.6, 0.5], 1)]
)
def test_the_bar_falls_where_the_evidence_drops(evidence, cuts):
    assert np.count_nonzero(np.array(evidence) > bar_at_a_break(np.array(evidence))) == cuts
