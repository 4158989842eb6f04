import numpy as np
import polars as pl
import pytest

from coterie.tables import TablePreparer


def parsed(cells, **settings):
    preparer = TablePreparer(columns=["a"], **settings)
    rows = preparer._fit_prepare({"a": cells})
    return rows.typed["a"].to_list(), rows.warnings


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " 2 ", "+3e2", ".5", "\u22124"], [1.5, 2, 300, 0.5, -4]),
        (["1,5", "2", "-0,25", "1,5E3"], [1.5, 2, -0.25, 1500]),
        (["1,234.5", "12,000", "1,000,000"], [1234.5, 12000, 1e6]),
        (["1.234,5", "12.000", "1.000.000"], [1234.5, 12000, 1e6]),
        (["1\xa0234,5", "12\u202f000", "7"], [1234.5, 12000, 7]),
        (["1'234.5", "12\u2019000"], [1234.5, 12000]),
        (["1,23,456", "12"], [123456, 12]),
        (["950", "1,200"], [950, 1200]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$1,200.50", "($40)", "-$3", "$-4", "5"], [1200.5, -40, -3, -4, 5]),
        (["24.5-", "3", "1,200.25 -"], [-24.5, 3, -1200.25]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["39.1 mm", "40mm", "41"], [39.1, 40, 41]),
        (["\uff13\uff19\uff0e\uff11", "2.5"], [39.1, 2.5]),
        (["1.5", "2.5", "3,5"], [1.5, 2.5, 3.5]),
        (["1.5", "NA", "n/a", "", "-", "?", "NaN", "None", "#N/A", "2"], [1.5, *[None] * 8, 2]),
    ],
)
def test_spellings(cells, expected):
    assert parsed(cells) == (expected, [])


@pytest.mark.parametrize("stray", ["about 3", "5k", "#DIV/0!", "inf", "1e999", "1-2", "<0.1", "1,2,3", "40%"])
def test_a_stray_word_is_missing_and_named(stray):
    values, [warning] = parsed(["1.5", "2", stray, "4", "5"])
    assert values == [1.5, 2, None, 4, 5]
    assert f"'{stray}' in row 3" in warning


def test_a_minority_unit_is_not_read_as_the_usual_one():
    values, [warning] = parsed(["1 kg", "2 kg", "300 g", "4 kg", "5 kg"])
    assert values == [1, 2, None, 4, 5]
    assert "300 g" in warning


@pytest.mark.parametrize(
    ("cells", "point", "comma"), [(["1,234", "5,678"], 1234, 1.234), (["1.234", "950"], 1.234, 1234)]
)
def test_doubt_about_the_mark_is_refused_until_it_is_settled(cells, point, comma):
    with pytest.raises(ValueError, match=f"'{cells[0]}'.*--decimal"):
        parsed(cells)
    assert parsed(cells, decimal=".")[0][0] == point
    assert parsed(cells, decimal=",")[0][0] == comma


def test_another_column_settles_the_mark():
    table = {"a": ["3.750", "950", "4.100"], "b": ["39,1", "40,25", "7"]}
    assert TablePreparer(scale="none").fit_transform(table).tolist() == [[3750, 39.1], [950, 40.25], [4100, 7]]


def test_doubt_in_an_ignored_column_does_not_matter():
    assert TablePreparer(ignore="a").fit({"a": ["1,234", "5,678"], "b": [1.5, 2.5]}).columns_used_ == ["b"]


def test_a_half_numeric_column_is_not_dropped_silently():
    table = {"a": ["1", "2", "3", "4", "5", "w", "x", "y", "z"], "b": np.linspace(0, 1, 9)}
    assert "'a' is taken for text" in TablePreparer().fit(table).warnings_[0]


def test_new_rows_keep_the_fitted_mark_unless_they_prove_another():
    preparer = TablePreparer(scale="none").fit({"a": ["1,5", "2.000,5"]})
    assert preparer.transform({"a": ["1.250"]}).tolist() == [[1250]]
    assert preparer.transform({"a": ["1.250", "0.5"]}).tolist() == [[1.25], [0.5]]


@pytest.mark.parametrize("name", ["*", "^a$", "^.*$", "", "a.b"])
def test_names_are_never_patterns(name):
    table = pl.DataFrame([pl.Series(name, ["1.5", "x", "2", "3", "4"]), pl.Series("b", [5.0, 9.5, 7, 1, 2])])
    assert TablePreparer(scale="none").fit_transform(table)[0].tolist() == [1.5, 5]
