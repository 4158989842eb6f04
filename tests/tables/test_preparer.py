import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from coterie.tables import TablePreparer, read_table

N = 200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def notes(table, **settings):
    return {use.name: use.note for use in TablePreparer(**settings).fit(table).decisions_}


@parametrize_with_checks([TablePreparer()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_each_kind_of_column(rng):
    columns = {
        "standardised": ("spend", rng.permutation(10_000)[:N]),
        "long tail compressed, standardised": ("sales", rng.lognormal(0, 1.5, N)),
        "constant": ("site", ["A"] * N),
        "empty": ("blank", [None] * N),
        "mostly empty": ("rare", [1.5, None, None, 2.5, None] * 40),
        "an ID": ("BookID", rng.permutation(10_000)[:N]),
        "a code": ("area", [f"{x:05}" for x in rng.integers(900, 1100, N)]),
        "a year": ("built", rng.integers(1990, 2020, N)),
        "a date": ("when", [f"{1 + i % 28}/{1 + i % 12}/2024" for i in range(N)]),
        "text": ("colour", ["red", "blue"] * 100),
        "few values": ("coin", rng.integers(0, 2, N)),
        "an earlier result": ("outlier_score", rng.random(N)),
    }
    assert notes(dict(columns.values())) == {name: note for note, (name, _) in columns.items()}


@pytest.mark.parametrize(
    ("name", "values", "note"),
    [
        ("n", np.arange(N), "an ID"),
        ("n", np.arange(N) % 70, "a counter"),
        ("n", np.arange(N) // 13, "a counter"),
        ("n", np.sort(np.random.default_rng(0).geometric(0.2, N)), "standardised"),
        ("n", np.arange(N) * 7 % N, "an ID"),
        ("amount_paid", np.arange(N) ** 2, "standardised"),
        ("store_id", np.arange(N) * 7 % 31, "a code"),
        ("order date", 45000 + np.arange(N) * 7 % 31, "a date"),
        ("n", [datetime.date(2020, 1, 1 + i % 20) for i in range(N)], "a date"),
        ("years_employed", np.arange(N) * 7 % 31, "standardised"),
    ],
)
def test_ids_and_their_lookalikes(name, values, note, rng):
    assert notes({name: values, "b": rng.normal(size=N)})[name] == note


def test_padded_digits_are_numbers_on_request():
    assert TablePreparer(columns="a", scale="none").fit_transform({"a": ["007", "120"]}).tolist() == [[7], [120]]


def test_a_grid_is_not_two_counters():
    assert TablePreparer().fit({"a": np.arange(900) // 30, "b": np.arange(900) % 30}).columns_used_ == ["a", "b"]


def test_standardising_matches_scikit_learn(rng):
    X = rng.normal([0, 50, 1e9], [1, 20, 3], (N, 3))
    np.testing.assert_allclose(TablePreparer().fit_transform(X), StandardScaler().fit_transform(X), atol=1e-6)


def test_a_long_column_is_summarised_closely(rng):
    prepared = TablePreparer(scale="standard").fit_transform(rng.standard_t(2, (200_000, 1)))
    np.testing.assert_allclose([prepared.mean(), prepared.std()], [0, 1], atol=1e-3)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_extreme_scales(factor, rng):
    X = rng.normal(size=(N, 2))
    np.testing.assert_allclose(TablePreparer().fit_transform(X * factor), TablePreparer().fit_transform(X), atol=1e-9)


def test_columns_in_one_unit_are_not_scaled(rng):
    pixels = {f"p{i}": rng.integers(0, 17, N) for i in range(9)}
    embedding = {f"e{i}": rng.normal(0, 1 + i / 20, N) for i in range(20)}
    for table in pixels, embedding, {"x": rng.normal(0, 5, N), "Y": rng.normal(size=N)}:
        assert set(notes(table).values()) == {"unscaled"}
        assert set(notes(table, scale="standard").values()) == {"standardised"}
    assert set(notes(pixels | {"income": rng.normal(5e4, 1e4, N)}).values()) == {"standardised"}


def test_a_table_of_scores_keeps_them(rng):
    table = {f"q{i}": rng.integers(1, 6, N) for i in range(5)} | {"age": rng.integers(18, 80, N)}
    assert TablePreparer().fit(table).columns_used_ == list(table)


def test_categories_alone_are_used_whatever_their_case():
    table = {"who": list("abcdef"), "tea": ["yes", "Yes ", "no", "NO", "yes", "no"], "pet": ["cat", "cat", "none"] * 2}
    preparer = TablePreparer().fit(table)
    assert preparer.get_feature_names_out().tolist() == ["tea_no", "tea_yes", "pet_cat", "pet_none"]
    X = preparer.transform(table)
    assert np.linalg.norm(X - X[0], axis=1) ** 2 == pytest.approx([0, 0, 2, 1, 0, 2])
    assert preparer.transform({"tea": ["maybe"], "pet": ["cat"]})[0, :2].tolist() == [0, 0]


def test_places_across_the_date_line_are_close():
    X = TablePreparer().fit_transform({"Lat": [0.0, 0.0, 50.0], "Lon": [179.95, -179.95, 8.5]})
    assert np.linalg.norm(X[0] - X[1]) == pytest.approx(11.12, abs=0.01)


def test_a_place_weighs_as_two_columns(rng):
    table = {"home_lat": rng.normal(60, 0.1, N), "home_lng": rng.normal(10, 0.3, N), "age": rng.normal(40, 9, N)}
    assert TablePreparer().fit_transform(table)[:, :3].var(axis=0).sum() == pytest.approx(2, rel=0.02)


def test_vectors_are_used_alone_and_not_copied(rng):
    X = rng.normal(size=(N, 64)).astype(np.float32)
    assert np.shares_memory(TablePreparer().fit_transform(X), X)
    lists = [None, *X[1:].tolist()]
    for frame in pl.DataFrame({"v": lists, "n": X[:, 0]}), pd.DataFrame({"v": [None, *X[1:]], "n": X[:, 0]}):
        rows = TablePreparer()._fit_prepare(frame)
        np.testing.assert_array_equal(rows.X, X[1:])
    with pytest.raises(ValueError, match=r"'a', 'b'.*--columns"):
        TablePreparer().fit({"a": lists, "b": lists})


def test_a_code_for_missing_is_pointed_out_and_can_be_declared(rng):
    table = {"a": np.r_[-999, -999, rng.normal(size=N)], "b": rng.normal(size=N + 2)}
    assert "--missing=-999" in TablePreparer().fit(table).warnings_[0]
    preparer = TablePreparer(missing=[-999], scale="none").fit(table)
    assert preparer.warnings_ == []
    assert preparer.transform(table).min() > -5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": ["body_mas"]}, "no column 'body_mas'. Did you mean 'body_mass_g'"),
        ({"ignore": ["zzz"]}, "The columns are 'species'"),
        ({"scale": "z"}, "scale must be"),
        ({"columns": []}, "No column is left"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        TablePreparer(**settings).fit(pd.read_csv("examples/penguins.csv"))


def test_every_kind_of_frame_gives_one_result():
    path = "examples/penguins.csv"
    expected = TablePreparer().fit_transform(read_table(path).table)
    frames = [pd.read_csv(path), pd.read_csv(path).convert_dtypes(), pd.read_csv(path, dtype=object)]
    frames += [pl.read_csv(path), pl.scan_csv(path, null_values="NA"), pd.read_csv(path, dtype={"sex": "category"})]
    for frame in frames:
        np.testing.assert_array_equal(TablePreparer().fit_transform(frame), expected)


def test_rows_do_not_depend_on_their_order_or_on_their_chunk(rng):
    X = rng.lognormal(size=(20_000, 4)).round(2)
    X[rng.random(X.shape) < 0.05] = np.nan
    order = rng.permutation(len(X))
    preparer = TablePreparer().fit(X)
    whole = preparer.transform(X)
    np.testing.assert_array_equal(TablePreparer().fit_transform(X[order]), whole[order])
    np.testing.assert_array_equal(np.vstack([preparer.transform(X[i : i + 1]) for i in range(40)]), whole[:40])


def test_new_columns_match_by_name(rng):
    table = {"Body Mass": rng.normal(size=9), "b": rng.normal(size=9), "name": list("abcdefghi")}
    preparer = TablePreparer().fit(table)
    moved = {"extra": range(9), "b": table["b"], "body_mass": table["Body Mass"]}
    np.testing.assert_array_equal(preparer.transform(moved), preparer.transform(table))
    with pytest.raises(ValueError, match="no columns 'Body Mass', 'b'"):
        preparer.transform({"c": [1]})


def test_a_filtered_and_shuffled_index_is_an_id(rng):
    index, x = rng.permutation(500)[:200], rng.normal(size=200)
    for name in "", "Unnamed: 0", "__index_level_0__":
        assert TablePreparer().fit({name: index, "x": x}).columns_used_ == ["x"]
    assert TablePreparer().fit(np.column_stack([index, x])).columns_used_ == ["column_1", "column_2"]


def test_card_numbers_are_no_measurements(rng):
    table = {"card": rng.integers(4 * 10**15, 6 * 10**15, 50).astype(str), "x": rng.normal(size=50)}
    assert TablePreparer().fit(table).columns_used_ == ["x"]


def test_words_named_as_missing_do_not_make_a_column_text(rng):
    words = ["lost", "refused", "tbd", "n/k"]
    table = {"x": rng.normal(size=12), "y": [*words, *rng.normal(size=8).astype(str)]}
    assert "--missing" in TablePreparer().fit(table).warnings_[0]
    assert TablePreparer(missing=words).fit(table).columns_used_ == ["x", "y"]


@pytest.mark.parametrize("as_text", [False, True])
def test_a_few_broken_vectors_are_skipped(rng, as_text):
    vectors = rng.normal(size=(40, 12)).tolist()
    vectors[3], vectors[5] = None, vectors[5][:4]
    cells = [str(vector or "NA") for vector in vectors] if as_text else vectors
    rows = TablePreparer()._fit_prepare({"e": cells, "x": rng.normal(size=40)})
    assert np.flatnonzero(~rows.kept).tolist() == [3, 5]
    assert rows.X[0].tolist() == vectors[0]
