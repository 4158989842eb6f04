"""What the estimators share that label a new row like the nearest fitted one."""

from functools import cached_property

import numpy as np

from coterie._estimators.base import Clusterer
from coterie.geometry import Space
from coterie.geometry._index import Index


class NearestPointClusterer(Clusterer):
    """Keeps the distinct rows and their labels."""

    def _set_labels(self, space: Space, point_labels: np.ndarray) -> None:
        self.points_, self.point_labels_ = space.points, point_labels
        self._index = Index(space, reopened=False)
        self.n_clusters_ = int(point_labels.max()) + 1
        self.labels_ = point_labels[space.inverse]

    @cached_property
    def _index(self) -> Index:
        return Index(Space(self.points_, n_jobs=self.n_jobs), reopened=True)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.point_labels_[self._index.query(X, 1)[1][:, 0]]
