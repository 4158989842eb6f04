import numpy as np
import pytest
from scipy.spatial.distance import cdist

from coterie import datasets


@pytest.mark.parametrize("name", datasets.__all__)
def test_a_seed_fixes_the_set(name):
    make = getattr(datasets, name)
    X, labels = make(random_state=1)
    assert X.shape == (len(labels), 2)
    assert np.array_equal(X, make(random_state=1)[0])
    assert not np.array_equal(X, make(random_state=2)[0])


@pytest.mark.parametrize("seed", range(10))
def test_the_dense_groups_are_closer_than_any_two_sparse_points(seed):
    X, labels = datasets.make_mixed_densities(seed)
    sparse = cdist(X[labels == 0], X[labels == 0])
    assert cdist(X[labels == 1], X[labels == 2]).min() < sparse[sparse > 0].min()
