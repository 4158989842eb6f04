"""What the estimators share that label a new row like the nearest fitted one."""

from functools import cached_property

import numpy as np

from coterie._estimators.base import Clusterer
from coterie.geometry import Space


class NearestPointClusterer(Clusterer):
    """Keeps the distinct rows and their labels."""

    def _set_labels(self, space: Space, point_labels: np.ndarray) -> None:
        self.points_, self.point_labels_ = space.points, point_labels
        self._space = space
        self.n_clusters_ = int(point_labels.max()) + 1
        self.labels_ = point_labels[space.inverse]

    @cached_property
    def _space(self) -> Space:
        return Space(self.points_, n_jobs=self.n_jobs)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.point_labels_[self._space.query(X, 1)[1][:, 0]]
