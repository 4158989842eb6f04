"""The scikit-learn contract of the four published methods."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from coterie import ASCA, TDMST, ChainClustering, OICCKMeans, load, save
from coterie._estimators.base import Data
from tests.samples import sample

ESTIMATORS = [TDMST, OICCKMeans, ASCA, ChainClustering]
X = sample("blobs", 0)


@parametrize_with_checks([estimator() for estimator in ESTIMATORS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "name"), [(estimator, name) for estimator in ESTIMATORS for name in estimator().get_params()]
)
def test_bad_parameters_are_named(estimator, name):
    for value in (np.nan, np.inf, "three", *([] if name == "revisit" else [0])):
        with pytest.raises(ValueError, match=f"^{name} must be"):
            estimator(**{name: value}).fit(X)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_takes_a_data_frame_in_a_pipeline(estimator):
    frame = pd.DataFrame(X, columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), estimator()).fit(frame)
    assert pipeline[-1].feature_names_in_.tolist() == ["a", "b"]
    assert np.array_equal(pipeline.predict(frame), estimator().fit_predict(StandardScaler().fit_transform(frame)))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_predicts_the_same_after_pickling_and_saving(estimator, tmp_path):
    model = estimator().fit(X)
    save(model, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), load(tmp_path / "model")):
        assert np.array_equal(copy.predict(X + 0.3), model.predict(X + 0.3))


def test_sharing_one_geometry_changes_nothing():
    data = Data(X)
    for estimator in [*ESTIMATORS, *ESTIMATORS]:
        assert np.array_equal(estimator()._fit_data(data).labels_, estimator().fit_predict(X))
