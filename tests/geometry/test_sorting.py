"""Sorting through packed integers, against NumPy's own."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from coterie.geometry._sorting import argsort, sort_rows

N = 40_000
KEYS = {
    "both signs": lambda rng: rng.normal(size=N),
    "float32": lambda rng: rng.normal(size=N).astype(np.float32),
    "ranks": lambda rng: rng.permutation(N).astype(np.int32),
    "offset": lambda rng: rng.normal(size=N) - 1e9,
    "last bits": lambda rng: rng.choice([-1e300, 1, 1e300], N) * (1 + rng.integers(500, size=N) * 2.0**-52),
    "extremes": lambda rng: rng.choice([-np.inf, -5e-324, -0.0, 0.0, 5e-324, np.inf], N),
    "constant": lambda rng: np.ones(N),
}


@pytest.mark.parametrize("kind", KEYS)
def test_orders_match_numpy(kind):
    rng = np.random.default_rng(0)
    keys = KEYS[kind](rng)
    order = argsort(keys)
    assert_array_equal(np.sort(order), np.arange(N))
    assert_array_equal(keys[order], np.sort(keys))
    X = np.column_stack([keys, KEYS[kind](rng), rng.permutation(N)])
    assert_array_equal(sort_rows(X)[0], np.lexsort(X.T[::-1]))
