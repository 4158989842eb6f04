"""The AutoCluster estimator."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from coterie._auto import outliers
from coterie._auto.borders import Border, find_borders
from coterie._auto.fitting import allowed_cuts, choose_clusters, learn_structure
from coterie._auto.hierarchy import linkage_matrix, next_best_counts
from coterie._auto.probabilities import probabilities
from coterie._auto.routing import METRICS, open_rows
from coterie._auto.segments import best_segment_counts
from coterie._estimators.base import Clusterer, Data
from coterie._validation import check_choice, check_number, check_weights
from coterie.geometry._factory import open_space
from coterie.geometry._index import Index

_CHUNK = 1 << 17  # New rows are answered at least this many at a time,
_CHUNK_CELLS = 1 << 25  # unless they are dense and would hold more numbers than this,
_ANSWER_CELLS = 1 << 21  # or their probabilities more than this.


class AutoCluster(Clusterer):
    """Find the groups in data, and how many there are.

    Cuts the data at its clear gaps, covers each piece with Gaussian patches, and joins the patches unless a valley
    lies between them. Embeddings, images, sparse matrices and given distances are clustered by the communities of
    their neighbour graph instead. Every row gets a cluster, and data without groups get one.

    Parameters
    ----------
    n_clusters : int, optional
        Exactly this many clusters, whatever the evidence. Past the groups that the data have, the most scattered
        are cut into compact segments. It overrules `resolution` and `min_cluster_size`.
    resolution : float, default=1.0
        Above 1, weaker evidence is enough and the clusters are finer. Below 1 they are coarser.
    min_cluster_size : float, optional
        Groups with fewer rows, or less weight, join a neighbour.
    metric : {"euclidean", "cosine", "haversine", "precomputed"}, default="euclidean"
        With "cosine", rows are scaled to length 1, and rows of zeros stay at the origin. With "haversine", the two
        columns are latitude and longitude in degrees. With "precomputed", `X` is a square matrix of distances or a
        sparse graph of the distances to near neighbours, and new rows are given as distances to the fitted rows.
    n_jobs : int, optional
        The number of threads. By default, all usable cores. It never changes the result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster, numbered from 0 by falling size.
    n_clusters_ : int
    outlier_scores_ : ndarray of shape (n_rows,)
        From 0 to 1. A row at 0.5 is twice as far from its neighbours as is usual in its cluster; at 0.9, ten times.
    verdict_ : {"separated", "overlapping", "no natural groups"}
    borders_ : list of Border
        For each pair of neighbouring clusters: ``first``, ``second``, ``evidence`` and ``separated``.
    alternatives_ : list of int
        The next best numbers of clusters. Where there are no natural groups, the best numbers of segments.
    linkage_ : ndarray of shape (n_clusters - 1, 4)
        The hierarchy of the clusters as a SciPy linkage matrix, with the evidence as its heights.
    method_ : {"density", "communities"}
        Which method the data called for.
    search_ : {"exact", "approximate"}
        How the nearest neighbours were found.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from coterie import AutoCluster
    >>> X, _ = make_moons(1000, noise=0.05, random_state=0)
    >>> model = AutoCluster().fit(X)
    >>> model.n_clusters_, model.verdict_
    (2, 'separated')
    >>> model.recut(n_clusters=4).n_clusters_
    4
    """

    _dtypes = (np.float64, np.float32, np.float16)
    _accept_sparse = True

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        resolution: float = 1.0,
        min_cluster_size: float | None = None,
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.resolution = resolution
        self.min_cluster_size = min_cluster_size
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            Finite numbers.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of 3 equals three copies of the row. A row of weight 0 is labelled, and shapes nothing.

        Returns
        -------
        self
        """
        rows = self._check_rows(X)
        return self._fit_data(Data(rows, check_weights(sample_weight, rows.shape[0]), self.n_jobs), X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give each row a probability for each cluster. The largest is that of the cluster from `predict`.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_clusters)
        """

        def answer(rows: Any) -> np.ndarray:
            return probabilities(self._structure, self._clusters, self._index, rows)

        return self._in_chunks(answer, self._check_new_rows(X), self.n_clusters_)

    def outlier_scores(self, X: ArrayLike) -> np.ndarray:
        """Score new rows as `outlier_scores_` does the fitted ones.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)

        Returns
        -------
        scores : ndarray of shape (n_rows,)
        """
        return self._in_chunks(self._score, self._check_new_rows(X))

    def recut(self, n_clusters: int | None = None, resolution: float | None = None) -> Self:
        """Return a new model of the same rows at another level of detail, without fitting again.

        Parameters
        ----------
        n_clusters : int, optional
            By default, the evidence decides.
        resolution : float, optional
            By default, this model's.

        Returns
        -------
        model : AutoCluster
            Equal to one fitted with these parameters.
        """
        self._check_fitted()
        other = copy.copy(self)
        other.__dict__.pop("_summary", None)
        if "_index" in vars(self):
            other._index = self._index
        other.set_params(n_clusters=n_clusters, resolution=self.resolution if resolution is None else resolution)
        other._check_parameters()
        other._cut()
        return other

    @cached_property
    def borders_(self) -> list[Border]:
        self._check_fitted()
        clusters = self._clusters
        sizes = np.bincount(clusters.labels)
        return find_borders(self._structure.contacts, clusters.of_leaves, sizes, clusters.links, clusters.evidence)

    @cached_property
    def verdict_(self) -> str:
        self._check_fitted()
        if not (self._structure.hierarchy.evidence > 1).any():
            return "no natural groups"
        return "separated" if all(border.separated for border in self.borders_) else "overlapping"

    @cached_property
    def alternatives_(self) -> list[int]:
        if self.verdict_ == "no natural groups" and self._structure.has_coordinates:
            counts = best_segment_counts(self._structure.points, self._structure.weights)
            return [count for count in counts if count != self.n_clusters_]
        return next_best_counts(self._cut_evidence(), self.n_clusters_)

    @cached_property
    def linkage_(self) -> np.ndarray:
        self._check_fitted()
        return linkage_matrix(self._clusters.links, self._clusters.evidence)

    @property
    def method_(self) -> str:
        self._check_fitted()
        return "communities" if self._structure.mixture is None and len(self._structure.weights) > 1 else "density"

    @property
    def search_(self) -> str:
        self._check_fitted()
        return "approximate" if self._structure.approximate and not self._index.space.exact else "exact"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    @cached_property
    def _index(self) -> Index:
        structure = self._structure
        space = open_space(structure.points, approximate=structure.approximate, n_jobs=self.n_jobs)
        # The rows behind given distances are not their points, and keep the numbers that were saved.
        return Index(space, reopened=self._frame.metric != "precomputed")

    def _check_parameters(self) -> None:
        check_number("n_clusters", self.n_clusters, at_least=1, integer=True, optional=True)
        check_number("resolution", self.resolution, above=0)
        check_number("min_cluster_size", self.min_cluster_size, above=0, optional=True)
        check_choice("metric", self.metric, METRICS)

    def _fit(self, data: Data) -> None:
        space, points, self._frame = open_rows(data.X, data.weights, self.metric, self.n_jobs, lambda: data.space)
        self._structure, scores = learn_structure(space, self._frame.axes.step if self._frame.axes else 0.0)
        self._index = Index(copy.copy(space), reopened=False)
        self._index.space.forget()  # Other estimators may still want the neighbours that the original remembers.
        self._row_points, self.outlier_scores_ = points, scores[points]
        if data.weights is not None and not data.weights.all():
            counted, others = np.flatnonzero(data.weights), np.flatnonzero(data.weights == 0)
            order = np.argsort(np.concatenate((counted, others)))
            self._row_points = np.append(points, self._in_chunks(self._nearest_points, data.X[others]))[order]
            self.outlier_scores_ = np.append(scores[points], self._in_chunks(self._score, data.X[others]))[order]
        self._cut()

    def _cut(self) -> None:
        n_points = len(self._structure.weights)
        if self.n_clusters is not None and self.n_clusters > n_points:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the number of distinct rows in X (n_samples={n_points})."
            )
        self._clusters = choose_clusters(
            self._structure, self.n_clusters, self.resolution, self.min_cluster_size, self.n_jobs
        )
        self.n_clusters_ = len(self._clusters.links) + 1
        self.labels_ = self._clusters.labels[self._row_points]

    def _cut_evidence(self) -> np.ndarray:
        return self._structure.hierarchy.evidence[allowed_cuts(self._structure, self.min_cluster_size)]

    def _in_chunks(self, answer: Callable[[Any], np.ndarray], X: Any, answer_width: int = 1) -> np.ndarray:
        # Rows share their way down the tree only if there are several for each leaf.
        most = min(max(_CHUNK, len(self._structure.weights) // 2), _ANSWER_CELLS // answer_width + 1)
        step = most if issparse(X) and self._frame.sparse else min(most, _CHUNK_CELLS // X.shape[1] + 1)
        for start in range(0, X.shape[0], step):
            part = answer(self._frame.coordinates(X[start : start + step], self.n_jobs))
            if not start:
                answers = np.empty((X.shape[0], *part.shape[1:]), part.dtype)
            answers[start : start + step] = part
        return answers

    def _nearest_points(self, rows: Any) -> np.ndarray:
        return self._index.query(rows, 1)[1][:, 0]

    def _predict(self, X: Any) -> np.ndarray:
        return self._clusters.labels[self._in_chunks(self._nearest_points, X)]

    def _score(self, rows: Any) -> np.ndarray:
        structure = self._structure
        distances, indices = self._index.query(rows, min(outliers.N_NEIGHBORS + 1, len(structure.weights)))
        # A fitted row finds itself first.
        radii = np.where(distances[:, 0] == 0, outliers.radii_of(distances[:, 1:]), outliers.radii_of(distances))
        return outliers.outlier_scores(radii, structure.typical_radii[structure.hierarchy.leaves[indices[:, 0]]])
