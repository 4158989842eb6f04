import json
import operator
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu
from sklearn.metrics import adjusted_rand_score

from coterie.explain import Neighbors
from coterie.explain._data import MAX_SAMPLE_ROWS, draw
from coterie.explain._rule import round_between
from tests.explain.given import blobs, explain, explain_table, penguins

OPERATORS = {">": operator.gt, "<=": operator.le, "is": operator.eq, "is not": operator.ne}


def follow(rule, row):
    """Apply a rule as its reader would."""
    for conditions, cluster in rule.steps:
        if all(row[name] is not None and OPERATORS[test](row[name], value) for name, test, value in conditions):
            return cluster


def test_penguins_in_their_own_units():
    facts = json.loads(json.dumps(penguins().to_dict(), allow_nan=False))
    assert (facts["n_rows"], facts["n_clusters"], facts["sizes"]) == (344, 3, [151, 123, 68])
    assert facts["skipped_rows"] == [3, 271]
    assert facts["columns_used"] == ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
    assert facts["clusters"][1]["medians"]["body_mass_g"] == 5000
    assert [tuple(cluster["traits"][0].values())[:3] for cluster in facts["clusters"]] == [
        ("bill_length_mm", "low", 38.8),
        ("flipper_length_mm", "high", 216),
        ("bill_length_mm", "high", pytest.approx(49.55)),
    ]
    relations = {found["column"]: found["relation"] for found in facts["comparisons"]}
    assert relations == {"species": "matches", "island": "partly", "sex": "unrelated", "year": "unrelated"}


@pytest.mark.parametrize("seed", range(8))
def test_medians_strengths_rules_and_agreement_match_their_definitions(seed):
    random = np.random.default_rng(seed)
    X, labels = blobs([90, 60, 40, 20][: 2 + seed % 3], 3, spread=2, seed=seed)
    X = X.round(seed % 2)
    X[:, 1:][random.random((len(X), 2)) < 0.1] = np.nan
    kind = np.where(random.random(len(X)) < 0.7, labels, random.integers(4, size=len(X))).astype(str)
    frame = (
        pl.DataFrame(X, list("abc"), nan_to_null=True)
        .fill_nan(None)
        .with_columns(kind=kind, guess=np.roll(kind, seed % 2))
    )
    explanation = explain_table(frame, ["a", "b", "c", "kind"], labels)

    for profile in explanation.clusters:
        own = labels == profile.cluster
        assert [profile.medians[name] for name in "abc"] == pytest.approx(np.nanmedian(X[own], axis=0))
        assert set(labels[profile.typical_rows]) == {profile.cluster}
        for trait in profile.traits:
            values = frame[trait.column].to_numpy()
            if trait.level == "mostly":
                expected = np.mean(values[own] == trait.value) - np.mean(values[~own] == trait.value)
                assert trait.strength == pytest.approx(expected, abs=1e-3)
            elif trait.level != "mid":
                inside, outside = (values[side & np.isfinite(values)] for side in (own, ~own))
                chance = mannwhitneyu(inside, outside).statistic / len(inside) / len(outside)
                assert (trait.level == "high") == (chance > 0.5)
                assert trait.strength >= abs(2 * chance - 1) - 1e-3

    answers = [follow(explanation.rule, row) for row in frame.iter_rows(named=True)]
    assert explanation.rule.accuracy == pytest.approx(np.mean(answers == labels), abs=1e-6)
    [comparison] = explanation.summary.comparisons
    assert comparison.ari == pytest.approx(adjusted_rand_score(labels, frame["guess"]), abs=1e-3)


def test_a_cluster_between_two_others_is_mid():
    labels = np.repeat([0, 1, 2], 100)
    X = np.random.default_rng(0).normal(size=(300, 5))
    X[:, 3] += 10 * labels
    explanation = explain(X, labels)
    assert [[trait[:2] for trait in profile.traits] for profile in explanation.clusters] == [
        [("x3", "low")],
        [("x3", "mid")],
        [("x3", "high")],
    ]
    assert (len(explanation.rule.steps), explanation.rule.accuracy) == (3, 1)


def test_large_data_is_sampled_but_sizes_and_small_clusters_are_exact():
    X, labels = blobs([150_000, 50_000, 7], 2, spread=3)
    explanation = explain(X, labels)
    assert explanation.summary.sizes == [150_000, 50_000, 7]
    assert explanation.summary.n_sampled <= MAX_SAMPLE_ROWS
    assert explanation.clusters[0].medians["x0"] == pytest.approx(np.median(X[labels == 0, 0]), abs=0.03)
    assert explanation.clusters[2].medians["x0"] == np.median(X[labels == 2, 0])
    answers = [follow(explanation.rule, {"x0": x0, "x1": x1}) for x0, x1 in X[::5]]
    assert explanation.rule.accuracy == pytest.approx(np.mean(answers == labels[::5]), abs=0.01)
    assert explain(X, labels).to_dict() == explanation.to_dict()


def test_drawing_is_not_fooled_by_sorted_or_periodic_rows():
    drawn = draw(np.zeros(100_000, dtype=int), np.array([1_000]))
    assert len(set(drawn)) == 1_000
    assert drawn.mean() == pytest.approx(50_000, rel=0.01)
    assert (drawn % 2).mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [(206, 207, 206.5), (3.6, 27, 20), (-3, 2, 0), (1.7e9 + 10, 1.7e9 + 50, 1.7e9 + 30), (1, np.nextafter(1, 2), 1)],
)
def test_cuts_are_round_and_inside_the_gap(low, high, cut):
    assert round_between(low, high) == cut


@pytest.mark.parametrize("form", ["euclidean", "cosine", "sparse", "precomputed", "graph"])
def test_typical_rows_and_neighbours_follow_the_metric(form):
    X, labels = blobs([40, 30], 40, spread=3)
    middles = [int(np.flatnonzero(labels == cluster)[5]) for cluster in (0, 1)]
    X[middles] = [X[labels == cluster].mean(axis=0) for cluster in (0, 1)]
    between = cdist(X, X)
    if form in ("cosine", "sparse"):
        X *= np.random.default_rng(0).lognormal(0, 2, (len(X), 1))
        between = cdist(X, X, "cosine")
    graph = sparse.csr_array(np.where(between <= np.sort(between)[:, [10]], between, 0))
    features = {"sparse": sparse.csr_array(X), "precomputed": between, "graph": graph}.get(form, X)
    explanation = explain(features, labels, metric={"sparse": "cosine", "graph": "precomputed"}.get(form, form))
    assert not explanation.summary.named_columns
    assert [profile.typical_rows[0] for profile in explanation.clusters] == middles
    assert explanation.row(0).neighbors == np.argsort(between[0])[1:11].tolist()


def test_neighbours_reach_across_the_180th_meridian():
    places = [[0, 179.9], [0, 175], [0, -179.9], [40, 10], [41, 10]]
    assert explain(places, [0, 0, 0, 1, 1], metric="haversine").row(0).neighbors[:2] == [2, 1]


def test_embeddings_in_a_table_are_told_by_their_texts():
    X, labels = blobs([30, 20], 48)
    texts = [f"about {'cats' if label else 'tax'}, no. {row}" for row, label in enumerate(labels)]
    explanation = explain_table(pl.DataFrame({"vector": X, "text": texts}), ["vector"], labels)
    profile = explanation.clusters[1]
    assert profile.examples == [texts[row] for row in profile.typical_rows]
    assert f'"{profile.examples[0]}"' in str(explanation)


def test_spellings_of_an_answer_are_one_category():
    frame = pl.DataFrame({"smokes": ["No"] * 6 + ["Yes", "Yes", "yes", "YES.", "YES"]})
    [trait] = explain_table(frame, ["smokes"], [0] * 6 + [1] * 5).clusters[1].traits
    assert trait == ("smokes", "mostly", "Yes", 1)


def test_sparse_columns_with_names_are_traits():
    labels = np.repeat([0, 1], 50)
    counts = (np.random.default_rng(0).random((100, 3_000)) < 0.01).astype(float)
    counts[:50, 7] = counts[50:, 2_500] = 1
    names = [f"word {chr(0x4E00 + j)}" for j in range(3_000)]
    explanation = explain(sparse.csr_array(counts), labels, names)
    assert (names[2_500], "high") in [trait[:2] for trait in explanation.clusters[1].traits]


def test_one_row():
    explanation = penguins()
    reason = explanation.row(73)  # An Adelie with a Chinstrap's bill.
    assert (reason.cluster, reason.rival) == (0, 2)
    assert reason.cells[0] == ("bill_length_mm", 45.8, 38.8, pytest.approx(49.55), 2)
    assert "Row 73 is in cluster 0" in str(reason)
    assert reason.to_dict()["cells"][0]["value"] == 45.8
    assert "skipped" in str(explanation.row(3))
    with pytest.raises(IndexError, match="0 to 343"):
        explanation.row(344)


def test_a_row_in_no_cluster_names_the_nearest():
    reason = explain([[0], [1], [2], [10], [11], [15]], [0, 0, 0, 1, 1, -1]).row(5)
    assert (reason.cluster, reason.rival, reason.cells[0][:4]) == (-1, 1, ("x0", 15, None, 10.5))
    assert "in no cluster" in str(reason)


def test_two_clusters():
    explanation = penguins(borders_=[Neighbors(0, 2, False)])
    reason = explanation.pair(2, 0)
    assert reason.differences[0][:4] == ("bill_length_mm", pytest.approx(49.55), 38.8, 2)
    assert [step.cluster for step in reason.rule.steps] == [2, 0]
    assert reason.rule.accuracy > 0.95
    assert "overlap" in str(reason)
    for first, second, message in [(0, 3, "cluster 3"), (-1, 0, "cluster -1"), (1, 1, "different")]:
        with pytest.raises(ValueError, match=message):
            explanation.pair(first, second)


def test_the_command_counts_rows_from_one():
    plain = penguins()
    command = plain.for_command("penguins.csv", "coterie cluster penguins.csv")
    assert command.summary.skipped_rows == [4, 272]
    assert command.clusters[0].typical_rows == [row + 1 for row in plain.clusters[0].typical_rows]
    assert command.row(301).neighbors == [row + 1 for row in plain.row(300).neighbors]


def test_names_must_fit_the_columns():
    with pytest.raises(ValueError, match="2 different names"):
        explain(np.eye(2), [0, 1], ["a", "a"])


def test_the_summary_needs_no_heavy_import():
    code = "import sys, coterie.explain; print({'jinja2', 'matplotlib', 'numba', 'polars', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_rule_that_hardly_beats_naming_the_largest_cluster_is_not_offered():
    X = np.random.default_rng(0).normal(size=(400, 2))
    X[370:372] += 9
    assert explain(X, np.repeat([0, 1], [370, 30])).rule is None
