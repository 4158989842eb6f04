"""The TDMST estimator."""

from coterie._estimators.base import Data
from coterie._estimators.nearest_point import NearestPointClusterer
from coterie._methods.numbering import number_by_size
from coterie._methods.tdmst import cut_tree
from coterie._validation import check_number


class TDMST(NearestPointClusterer):
    """Cut the minimum spanning tree wherever an edge is unusually long for its own subtree.

    Finds groups of any shape and of different densities, if gaps separate them. ``predict`` gives a new row the
    label of the nearest fitted row.

    Parameters
    ----------
    rho : float, default=3.0
        An edge is too long if it is more than ``rho`` standard deviations above its subtree's mean.
        Larger values give fewer clusters.
    min_cluster_size : int, default=1
        Pieces with fewer rows get the label -1.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, numbered from 0 by falling size.
    n_clusters_ : int
    points_ : ndarray of shape (n_points, n_columns)
        The distinct rows.
    point_labels_ : ndarray of shape (n_points,)
    edges_ : ndarray of shape (n_points - 1, 2)
        The tree, as indices into ``points_``, shortest edge first.
    edge_lengths_ : ndarray of shape (n_points - 1,)
    edge_classes_ : ndarray of shape (n_points - 1,)
        For how many of its ends an edge is the shortest: 2 (mutual), 1 (one-way) or 0 (neither).
    cut_edges_ : boolean ndarray of shape (n_points - 1,)
    thresholds_ : ndarray of shape (n_points - 1,)
        For each edge, the threshold of the subtree in which it was cut, or else of its final piece.

    References
    ----------
    Xu and Gao, "Improved adaptive hierarchical clustering algorithm based on minimum spanning tree", Computer
    Engineering and Applications 50(22), 2014, doi:10.3778/j.issn.1002-8331.1212-0253.

    Examples
    --------
    >>> from coterie import TDMST
    >>> model = TDMST().fit([[x] for x in [*range(20), *range(50, 60)]])
    >>> model.n_clusters_, model.edge_lengths_[model.cut_edges_]
    (2, array([31.]))
    """

    def __init__(self, rho: float = 3.0, min_cluster_size: int = 1, *, n_jobs: int | None = None) -> None:
        self.rho = rho
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_number("rho", self.rho, above=0)
        check_number("min_cluster_size", self.min_cluster_size, at_least=1, integer=True)

    def _fit(self, data: Data) -> None:
        space = data.space
        self.edge_lengths_, self.edges_ = space.spanning_tree()
        pieces, self.edge_classes_, self.cut_edges_, self.thresholds_ = cut_tree(*space.spanning_tree(), self.rho)
        self._set_labels(space, number_by_size(pieces, space.weights, self.min_cluster_size))
