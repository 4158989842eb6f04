import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from coterie import ASCA, TDMST, ChainClustering, OICCKMeans, plot
from coterie.datasets import make_spirals

ESTIMATOR_OF = {"asca_anchors": ASCA, "oicc_seeds": OICCKMeans, "tdmst_thresholds": TDMST, "tdmst_tree": TDMST}
X = make_spirals(0)[0]


def draw(name, X):
    model = ESTIMATOR_OF.get(name, ChainClustering)().fit(X)
    rows = [X] if name in ("asca_anchors", "oicc_seeds") else []
    return model, getattr(plot, name)(model, *rows, ax=Figure(dpi=30).subplots())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", plot.__all__)
@pytest.mark.parametrize("shape", [(1, 3), (60, 1), (60, 2), (60, 5)])
def test_draws_any_shape(name, shape):
    _, ax = draw(name, np.random.default_rng(0).normal(size=shape))
    ax.figure.savefig(io.BytesIO())
    assert ax.has_data()


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("tdmst_tree", "cut", lambda model: model.points_[model.edges_[model.cut_edges_]].reshape(-1, 2)),
        ("oicc_seeds", "seed", lambda model: model.seeds_),
        ("asca_anchors", "anchor", lambda model: model.anchors_),
        ("chains", "key point", lambda model: model.points_[model.key_points_]),
        ("chain_curves", "F(K)", lambda model: np.column_stack([model.K_, model.curvature_])),
    ],
)
def test_draws_the_working(name, label, expected):
    model, ax = draw(name, X)
    (marks,) = (line.get_xydata() for line in ax.lines if line.get_label() == label)
    assert set(map(tuple, marks[~np.isnan(marks[:, 0])])) == set(map(tuple, expected(model)))


def test_column_names_stay_text():
    _, ax = draw("chains", pd.DataFrame(X, columns=[r"$\nonsense$", "b"]))
    ax.figure.savefig(io.BytesIO())
    assert ax.get_xlabel() == r"$\nonsense$"


def test_needs_the_right_fitted_estimator():
    with pytest.raises(TypeError, match="needs a fitted TDMST, got ASCA"):
        plot.tdmst_tree(ASCA().fit(X))
    with pytest.raises(NotFittedError):
        plot.tdmst_tree(TDMST())
