import pickle
from functools import cached_property

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

from coterie._estimators.base import Clusterer


class AboveMean(Clusterer):
    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def _check_parameters(self):
        pass

    def _fit(self, data):
        self.column_ = data.X[:, 0]
        self.labels_, self.n_clusters_ = self._predict(data.X), 2

    @cached_property
    def _mean(self):
        return self.column_.mean()

    def _predict(self, X):
        return (X[:, 0] > self._mean).astype(np.intp)


X = np.array([[0.0, 5], [1, 4], [8, 3]])


def test_cached_state_is_not_pickled_and_does_not_outlive_a_fit():
    model = AboveMean().fit(X)
    assert "_mean" not in vars(pickle.loads(pickle.dumps(model)))
    assert model.fit(X + 100).labels_.tolist() == [0, 0, 1]


@pytest.mark.parametrize("frame", [pd.DataFrame(X), pd.DataFrame(X, columns=["a", "b"]), pl.DataFrame(X)])
def test_reordered_columns_are_refused(frame):
    model = AboveMean().fit(frame)
    assert model.predict(frame).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="order"):
        model.predict(frame[list(frame.columns)[::-1]])


def test_predict_needs_a_fit_and_the_same_width():
    with pytest.raises(NotFittedError):
        AboveMean().predict(X)
    with pytest.raises(ValueError, match="1 features"):
        AboveMean().fit(X).predict(X[:, :1])


def test_sparse_input_is_refused_unless_the_class_takes_it():
    with pytest.raises(TypeError, match=r"[Ss]parse"):
        AboveMean().fit(sparse.csr_array(X))
