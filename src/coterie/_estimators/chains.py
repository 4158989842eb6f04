"""The chain distance estimator."""

import numpy as np

from coterie._estimators.base import Data
from coterie._estimators.nearest_point import NearestPointClusterer
from coterie._methods.chains import RULES, chain_coordinates, decision_graph, follow_links, key_points, scan_validity
from coterie._methods.numbering import number_by_size
from coterie._validation import check_choice, check_number


class ChainClustering(NearestPointClusterer):
    """Link each row to its nearest denser row, and count the resulting chains with the chain validity index.

    Finds groups that each have one density peak. ``predict`` gives a new row the label of the nearest fitted row.

    Parameters
    ----------
    n_clusters : int, optional
        The number of chains. By default the index chooses it, and never chooses 1 for four or more distinct rows.
    n_neighbors : int, default=10
        How many neighbours measure a row's density.
    rule : {"vote", "curvature"}, default="vote"
        How the number is read off the curve ``c_op_``: its most frequent value, or the patent's sharpest bend.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's chain, numbered from 0 by falling size.
    n_clusters_ : int
    points_ : ndarray of shape (n_points, n_columns)
        The distinct rows.
    point_labels_ : ndarray of shape (n_points,)
    density_, separation_ : ndarray of shape (n_points,)
        The decision graph: rho and sigma.
    links_ : ndarray of shape (n_points,)
        The chains: the index of each point's nearest denser point, and -1 for a key point.
    key_points_ : ndarray of shape (n_clusters_,)
        The index in ``points_`` of each cluster's key point.
    chain_coordinates_ : ndarray of shape (n_clusters_, 2)
        Where the chain distance puts each cluster's rows. Index it with ``labels_`` for a position for each row.
    K_, c_op_, curvature_ : ndarray of shape (n_steps,)
        The numbers of key points that were tried, and the curves c_op(K) and F(K).

    See Also
    --------
    coterie.metrics.chain_validity_index : The index alone.

    References
    ----------
    Li, Yue, Gao and Ding, patent application CN110674851A, Tianjin University, 2020. Its legal status is not known
    to us.

    Examples
    --------
    >>> from coterie import ChainClustering
    >>> from coterie.datasets import make_three_shapes
    >>> X, _ = make_three_shapes(random_state=0)
    >>> ChainClustering().fit(X).n_clusters_
    3
    """

    def __init__(
        self, n_clusters: int | None = None, n_neighbors: int = 10, rule: str = "vote", *, n_jobs: int | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.rule = rule
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_number("n_clusters", self.n_clusters, at_least=1, integer=True, optional=True)
        check_number("n_neighbors", self.n_neighbors, at_least=1, integer=True)
        check_choice("rule", self.rule, RULES)

    def _fit(self, data: Data) -> None:
        space = data.space
        points = space.points
        if (self.n_clusters or 1) > len(points):
            raise ValueError(f"n_clusters is {self.n_clusters}, but X has only {len(points)} distinct rows.")
        graph = decision_graph(space, int(self.n_neighbors))
        validity = scan_validity(points, graph)
        keys = key_points(points, graph, int(self.n_clusters or validity.n_clusters(self.rule)))
        labels = number_by_size(follow_links(graph.links, keys), space.weights)

        self.density_, self.separation_, self.links_ = graph
        self.links_[keys] = -1
        self.K_, self.c_op_, self.curvature_ = validity.K, validity.c_op, validity.curvature
        self.key_points_ = keys[np.argsort(labels[keys])]
        self.chain_coordinates_ = chain_coordinates(points[self.key_points_], labels[keys[0]])
        self._set_labels(space, labels)
