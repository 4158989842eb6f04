import numpy as np
import pytest

from coterie.tables import TablePreparer
from coterie.tables._filling import fill_gaps
from tests.naive import filling as naive


@pytest.mark.parametrize("n_donors", [1, 4, 5, 60])
@pytest.mark.parametrize("ties", [False, True])
def test_equals_the_naive_twin(n_donors, ties):
    rng = np.random.default_rng(n_donors)
    X, donors = (rng.normal(size=(n, 4)).round(0 if ties else 9) for n in (80, n_donors))
    X[rng.random(X.shape) < 0.3] = np.nan
    expected = naive.fill_gaps(X, donors)
    fill_gaps(X, np.arange(len(X)), donors)
    np.testing.assert_array_equal(X, expected)


def test_a_gap_is_filled_from_the_rows_own_group():
    rng = np.random.default_rng(0)
    side = np.repeat([-1, 1], 1500)
    X = rng.normal(size=(3000, 6)) + 10 * side[:, None]
    X[rng.random(X.shape) < 0.1] = np.nan
    assert (np.sign(TablePreparer().fit_transform(X)) == side[:, None]).all()
