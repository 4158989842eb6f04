"""A fitted model as the workers use it."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from coterie._estimators.auto import AutoCluster
from coterie.dask._balls import Balls, split_evenly
from coterie.dask._fitting import table_of
from coterie.geometry import Space
from coterie.tables import TableCluster
from coterie.tables._cluster import ask

_WORTH_BALLS = 20_000  # Rows in a call. Fewer do not repay the making of the balls.


class Labeller:
    """Gives exactly an estimator's own answers, on one thread, and settles most rows without a search."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = copy.copy(estimator)
        vars(self.estimator).pop("_fitted_rows", None)
        self.estimator.n_jobs = 1
        self.n_clusters_ = estimator.n_clusters_

    def predict(self, X: Any) -> np.ndarray:
        model = self.estimator
        if isinstance(model, AutoCluster) and model.n_clusters_ == 1:
            return np.zeros(model._check_new_rows(X).shape[0], np.intp)
        if len(X) < _WORTH_BALLS or not isinstance(model, AutoCluster) or not isinstance(model._index.space, Space):
            return model.predict(X)
        return model._in_chunks(self._label, model._check_new_rows(X))

    def outlier_scores(self, X: Any) -> np.ndarray:
        return self.estimator.outlier_scores(X)

    def _label(self, rows: np.ndarray) -> np.ndarray:
        (balls, of_balls), model = self._safe_balls, self.estimator
        leaves = balls.holding(rows)
        labels, doubtful = of_balls.take(leaves), np.flatnonzero(leaves < 0)
        labels[doubtful] = model._clusters.labels[model._nearest_points(rows.take(doubtful, axis=0))]
        return labels

    @cached_property
    def _safe_balls(self) -> tuple[Balls, np.ndarray]:
        """Balls about fitted points, reaching halfway to the nearest point of another cluster, and their labels."""
        points, labels = self.estimator._structure.points, self.estimator._clusters.labels
        axes, cuts, central = split_evenly(points)
        foreign = np.full(len(central), np.inf)
        for bit in range(int(labels.max()).bit_length()):  # Two different labels differ in some bit.
            for side in (labels >> bit & 1 == 0, labels >> bit & 1 == 1):
                asking = ~side[central]
                distances = Space(points[side], n_jobs=1).query(points[central[asking]], 1)[0]
                foreign[asking] = np.minimum(foreign[asking], distances[:, 0])
        return Balls(axes, cuts, points[central], foreign * 0.499), labels[central]


class Answer:
    """The work of calling `predict` or `outlier_scores` on a partition."""

    def __init__(self, model: Any, method: str) -> None:
        is_table = isinstance(model, TableCluster)
        self.preparer = model.preparer_ if is_table else None
        self.labeller = Labeller(model.estimator_ if is_table else model)
        self.method = method
        self.dtype = np.intp if method == "predict" else np.float64

    def __call__(self, partition: Any, index: int) -> np.ndarray:
        if not len(partition):
            return np.empty(0, self.dtype)
        if self.preparer is None:
            values = getattr(self.labeller, self.method)(partition)
        else:
            values = ask(self.labeller, self.method, self.preparer._prepare(table_of(partition)))
        return values.astype(self.dtype, copy=False)
