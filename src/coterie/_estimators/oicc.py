"""The OICC k-means estimator."""

import numpy as np

from coterie._estimators.base import Clusterer, Data
from coterie._methods.lloyd import lloyd, nearest_center
from coterie._methods.numbering import number_by_size
from coterie._methods.oicc import choose_seeds, coordinate_order, find_candidates
from coterie._methods.scaling import Frame, frame_of
from coterie._validation import check_number


class OICCKMeans(Clusterer):
    """K-means that finds its own k and its own starting centres, among the dense regions of the data.

    Nothing is random. Many clusters need both a smaller ``m`` and a smaller ``theta``: for 20, try 0.02 and 0.1.
    The dense regions are found exactly in up to 10,000 distinct rows, and in an even sample of more.

    Parameters
    ----------
    m : float, default=0.08
        A region is complete once it holds more than this share of the rows.
    q : float, default=0.8
        The share of the regions, densest first, whose centroids are candidates.
    theta : float, default=0.5
        A candidate becomes a seed if it is farther from every seed than ``theta`` times the distance between the
        first two. Smaller values give more clusters.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, numbered from 0 by falling size.
    n_clusters_ : int
    candidates_ : ndarray of shape (n_candidates, n_columns)
        The centroids of the dense regions, densest first.
    seeds_ : ndarray of shape (n_seeds, n_columns)
        The candidates from which k-means started, in the order in which they were chosen.
    cluster_centers_ : ndarray of shape (n_clusters_, n_columns)
    n_iter_ : int
        The number of Lloyd's iterations.

    References
    ----------
    Zhang Rui et al., "K-means with initial centres optimised by UPGMA" (title translated), Nanjing University of
    Science and Technology.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from coterie import OICCKMeans
    >>> np.bincount(OICCKMeans().fit_predict(load_iris().data))
    array([61, 50, 39])
    """

    def __init__(self, m: float = 0.08, q: float = 0.8, theta: float = 0.5, *, n_jobs: int | None = None) -> None:
        self.m = m
        self.q = q
        self.theta = theta
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_number("m", self.m, above=0, at_most=1)
        check_number("q", self.q, above=0, at_most=1)
        check_number("theta", self.theta, above=0, at_most=1)

    def _fit(self, data: Data) -> None:
        space = data.space
        frame = frame_of(space.points)
        points = frame.enter(space.points)
        candidates = find_candidates(points, space.weights, float(self.m), float(self.q), self.n_jobs)
        seeds = candidates[choose_seeds(candidates, float(self.theta))]
        starts = seeds[coordinate_order(seeds)] if len(seeds) else points[:1].copy()
        centers, nearest, self.n_iter_ = lloyd(points, space.weights, starts, self.n_jobs)
        labels = number_by_size(nearest, space.weights)

        # predict repeats the last assignment to the bit, so it keeps the centres in their own frame and order.
        (self._origin, self._unit), self._centers = frame, centers
        self._center_labels = np.empty(len(centers), dtype=np.intp)
        self._center_labels[nearest] = labels
        self.candidates_, self.seeds_ = frame.leave(candidates), frame.leave(seeds)
        self.cluster_centers_ = frame.leave(centers[np.argsort(self._center_labels)])
        self.labels_, self.n_clusters_ = labels[space.inverse], len(centers)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        nearest = nearest_center(X, self._centers, self.n_jobs, Frame(self._origin, self._unit))
        return self._center_labels.take(nearest)
