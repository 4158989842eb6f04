"""The ASCA estimator."""

from functools import cached_property

import numpy as np

from coterie._estimators.base import Clusterer, Data
from coterie._methods.anchor_tree import AnchorTree
from coterie._methods.asca import Anchors, assign, index_anchors, scan
from coterie._methods.beta import choose_beta
from coterie._methods.numbering import rank_by_size
from coterie._methods.sorting import find_origin, sort_rows
from coterie._validation import check_choice, check_number


class ASCA(Clusterer):
    """Sort the rows by their sum and cut them, in one scan, into clusters of a bounded radius.

    Every row is at a Manhattan distance of less than ``beta_`` from its cluster's anchor.

    Parameters
    ----------
    beta : float, optional
        The radius, in the units of the data. By default it is chosen from the data.
    revisit : bool, default=True
        Whether a row may join any earlier anchor. With False it may join only the latest, as in the paper, which
        shatters groups whose sums overlap. In one dimension the two agree.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, numbered from 0 by falling size. ``predict`` gives -1 to a row that no anchor takes.
    n_clusters_ : int
    anchors_ : ndarray of shape (n_clusters_, n_columns)
        The row that opened each cluster.
    beta_ : float
        The radius that was used.

    References
    ----------
    Xiang, Tang, Zheng and Hu, "ASCA: A Fast and Self Adaptive Sort-Clustering Algorithm", Microcomputer Information
    25(6-3), 2009.

    Examples
    --------
    >>> from coterie import ASCA
    >>> model = ASCA(beta=10).fit([[3], [52], [1], [50], [2]])
    >>> model.labels_
    array([0, 1, 0, 1, 0])
    >>> model.predict([[55], [30]])
    array([ 1, -1])
    """

    def __init__(self, beta: float | None = None, revisit: bool = True, *, n_jobs: int | None = None) -> None:
        self.beta = beta
        self.revisit = revisit
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_number("beta", self.beta, above=0, optional=True)
        check_choice("revisit", self.revisit, (True, False))

    def _fit(self, data: Data) -> None:
        self._origin, self._revisit = find_origin(data.X), bool(self.revisit)
        rows, keys, order = sort_rows(data.X, self._origin, self.n_jobs)
        self.beta_ = choose_beta(rows, keys, self._revisit) if self.beta is None else float(self.beta)
        opened, places = scan(rows, keys, self.beta_, self._revisit, self.n_jobs)
        self._anchor_labels = rank_by_size(np.bincount(opened))
        self.anchors_ = np.empty((len(places), rows.shape[1]))
        self.anchors_[self._anchor_labels] = rows[places]
        self._search  # noqa: B018 (built now, because predict must not change the estimator)
        if order is None:
            labels = self._predict(data.X)
        else:
            labels = np.empty(len(rows), dtype=np.intp)
            labels[order] = self._anchor_labels[opened]
        self.labels_, self.n_clusters_ = labels, len(places)

    @cached_property
    def _search(self) -> tuple[Anchors, AnchorTree | None]:
        return index_anchors(self.anchors_[self._anchor_labels], self._origin, self.beta_, self._revisit, self.n_jobs)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        opened = assign(X, self._origin, *self._search, self.n_jobs)
        labels = self._anchor_labels.take(opened)
        labels[opened < 0] = -1
        return labels
