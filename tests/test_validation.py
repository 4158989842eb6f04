import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from coterie._validation import check_choice, check_number, check_rows, check_weights


@pytest.mark.parametrize("value", [np.nan, np.inf, 0, -1, 1.5, "1", None, True, [1]])
def test_a_bad_number_is_named(value):
    with pytest.raises(ValueError, match="share must be a finite number > 0 and <= 1, got"):
        check_number("share", value, above=0, at_most=1)


def test_a_bad_choice_is_named():
    with pytest.raises(ValueError, match="rule must be one of 'a', 'b'"):
        check_choice("rule", ["a"], ("a", "b"))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, np.nan], [np.inf, 0]], "NaN at row 1, column 1"),
        (np.array([[1, -np.inf]], dtype=np.float16), "infinity at row 0, column 1"),
        (np.array([[1e305]]), "the limit is 1e"),
        (np.ma.masked_equal([[1, 2], [-999, 4]], -999), "NaN at row 1, column 0"),
        (sparse.csr_array([[0, 0], [0, 1], [0, np.nan]]), "NaN at row 2, column 1"),
        (pd.DataFrame({"a": [1.5, 2], "b": pd.array([1, None], dtype="Int64")}), r"row 1, column 1 \('b'\)"),
        (pl.DataFrame({"a": [1, None]}), r"row 1, column 0 \('a'\)"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "Column 'b' of X is not numeric"),
        (pl.DataFrame({"a": [1], "b": ["x"]}), "Column 'b' of X is not numeric"),
        (pd.DataFrame({"a": [1], "b": pd.to_datetime(["2020-01-01"])}), "Column 'b' of X is not numeric"),
        (np.array([["2020-01-01"]], dtype="M8[D]"), "dates"),
        (np.empty((0, 2)), "0 sample"),
        (np.arange(3), "2D array"),
        (np.broadcast_to(0.0, (2**31, 1)), "the limit is"),
    ],
)
def test_bad_rows_get_an_error_that_names_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        check_rows(X, dtypes=(np.float64, np.float16), accept_sparse=True)


def test_listed_dtypes_are_kept_without_a_copy():
    X = np.ones((3, 2), dtype=np.float32)
    assert np.shares_memory(check_rows(X, dtypes=(np.float64, np.float32)), X)
    assert check_rows(X).dtype == np.float64


@pytest.mark.parametrize("weights", [[1, np.nan], [1, -1], [0, 0], [1], [[1, 1]]])
def test_bad_weights_are_named(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        check_weights(weights, 2)
